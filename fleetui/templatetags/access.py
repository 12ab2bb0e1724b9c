"""Access on any page: `{% load access %}`."""

from datetime import UTC, datetime, tzinfo
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from fleetui.common import links
from fleetui.templatetags import ui
from sync.access.queries import grants, report, team
from sync.access.queries.question import AccessFilter
from sync.common.core.errors import Refused
from sync.common.core.wording import counted, stamp
from sync.common.listing import paginate

register = template.Library()
_PANEL_ROWS = 12
_TONES = {
    "ok": ["active", "present", "applied"],
    "info": ["granting", "pending"],
    "warn": ["incomplete", "revoking", "unconfirmed", "abandoned", "unreachable", "waiting", "departed", "held"],
    "bad": ["rejected", "conflict"],
}


@register.simple_tag
def standing(word: str) -> SafeString:
    return ui.badge(word, next((tone for tone, words in _TONES.items() if word in words), "plain"))


@register.filter
def in_zone(moment: datetime, zone: tzinfo) -> SafeString:
    day, clock = stamp(moment, zone or UTC).split(" ", 1)
    return format_html('<span class="nowrap">{}</span><span class="sub nowrap">{}</span>', day, clock)


@register.simple_tag
def access_on(cluster: str, at: datetime | None) -> dict[str, Any]:
    asked = {"cluster": cluster, "on": links.iso(at) if at else ""}
    try:
        found = report.report(AccessFilter(**asked))
    except Refused:
        return {}
    url = links.with_query("/access/report/", None, **asked)
    return {"page": paginate(found.rows, size=_PANEL_ROWS), "gaps": found.gaps, "url": url}


@register.simple_tag
def access_to(project: str, scope: str) -> dict[str, Any]:
    page = paginate(grants.find_grants(grants.GrantFilter(scope=scope, project=project)), size=_PANEL_ROWS)
    rows = grants.progress(page.rows)
    roles = paginate(team.find_roles(team.TeamFilter(scope=scope, project=project)), size=_PANEL_ROWS)
    return {
        "page": page,
        "rows": rows,
        "busy": any(each.busy for each in rows),
        "team": roles.map_all(team.with_namespaces),
        "gaps": report.describe(team.blind_now(scope, project)),
    }


@register.simple_tag
def access_needs() -> dict[str, Any]:
    stuck = paginate(grants.unconfirmed(), size=1)
    refused = grants.progress(list(grants.refused()[:3]))
    return {"stuck": stuck, "clusters": counted(stuck.total, "cluster"), "refused": refused}
