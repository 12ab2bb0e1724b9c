"""Access on any page: `{% load access %}`."""

from datetime import UTC, datetime, tzinfo

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from fleetui.common.tags import ui
from sync.common.core.wording import stamp

register = template.Library()
_TONES = {
    "ok": ["active", "present", "applied"],
    "info": ["granting", "pending", "removing", "keeping"],
    "warn": ["incomplete", "revoking", "unconfirmed", "abandoned", "unreachable", "waiting", "departed", "held"],
    "bad": ["rejected", "conflict", "orphan"],
}


@register.simple_tag
def access_state(word: str) -> SafeString:
    return ui.badge(word, next((tone for tone, words in _TONES.items() if word in words), "plain"))


@register.filter
def in_zone(moment: datetime, zone: tzinfo) -> SafeString:
    day, clock = stamp(moment, zone or UTC).split(" ", 1)
    return format_html('<span class="nowrap">{}</span><span class="sub nowrap">{}</span>', day, clock)
