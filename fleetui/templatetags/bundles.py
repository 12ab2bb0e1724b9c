"""Bundles on any page: `{% load bundles %}`."""

from collections.abc import Mapping
from typing import Any

from django import template
from django.utils.safestring import SafeString

from fleetui.templatetags import ui
from sync.bundles.queries import detail

register = template.Library()
register.simple_tag(detail.on_cluster, name="bundles_on")
register.simple_tag(detail.of_scope, name="bundles_of")
register.simple_tag(detail.in_trouble, name="bundles_in_trouble")

_TONES = {
    "ok": ["applied"],
    "info": ["rolling out", "pending", "removing", "deleting", "other fields"],
    "warn": ["paused", "incomplete", "held", "waiting", "unreachable", "departed", "not ready"],
    "bad": ["stopped", "rejected", "conflict"],
    "plain": ["queued", "no clusters"],
}


@register.simple_tag
def phase(word: str, count: int | None = None) -> SafeString:
    return ui.badge(word, next((tone for tone, words in _TONES.items() if word in words), ""), count)


@register.simple_tag
def phase_bar(counts: Mapping[str, int]) -> SafeString:
    tones: dict[str, Any] = {tone: sum(counts.get(word, 0) for word in words) for tone, words in _TONES.items()}
    return ui.bar(**tones)
