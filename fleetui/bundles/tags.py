"""The states of bundles and certificates on any page: `{% load bundles %}`."""

from collections.abc import Mapping
from typing import Any

from django import template
from django.utils.safestring import SafeString

from fleetui.common.tags import ui

register = template.Library()

_TONES = {
    "ok": ["applied", "done"],
    "info": ["rolling out", "pending", "removing", "deleting", "other fields", "soaking"],
    "warn": ["paused", "incomplete", "held", "waiting", "unreachable", "departed", "not ready", "needs promotion"],
    "bad": ["stopped", "rejected", "conflict", "failed"],
    "plain": ["queued", "no clusters"],
}
_CERTIFICATE_TONES = {"expired": "bad", "overdue": "warn", "pending": "warn", "valid": "ok", "steady": "ok"}


@register.simple_tag
def phase(word: str, count: int | None = None) -> SafeString:
    return ui.badge(word, next((tone for tone, words in _TONES.items() if word in words), ""), count)


@register.simple_tag
def phase_bar(counts: Mapping[str, int]) -> SafeString:
    tones: dict[str, Any] = {tone: sum(counts.get(word, 0) for word in words) for tone, words in _TONES.items()}
    return ui.bar(**tones)


@register.simple_tag
def validity(word: str, count: int | None = None) -> SafeString:
    return ui.badge(word, _CERTIFICATE_TONES.get(word, "info"), count)
