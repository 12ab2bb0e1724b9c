"""Certificates and agents on any page: `{% load certificates %}`."""

from typing import Any

from django import template
from django.utils.safestring import SafeString

from fleetui.templatetags import ui
from sync.bundles.agents import queries as agents
from sync.bundles.certificates import queries as certificates

register = template.Library()
register.simple_tag(certificates.overview, name="certificates_of")
register.simple_tag(certificates.authority_of)
register.simple_tag(certificates.in_trouble, name="certificates_in_trouble")
register.simple_tag(agents.agents_of)

_TONES = {"expired": "bad", "overdue": "warn", "pending": "warn", "valid": "ok", "steady": "ok"}


@register.simple_tag
def certificates_on(cluster: str) -> list[Any]:
    return list(certificates.certificates(certificates.CertificateFilter(), cluster)[:50])


@register.simple_tag
def validity(word: str, count: int | None = None) -> SafeString:
    return ui.badge(word, _TONES.get(word, "info"), count)
