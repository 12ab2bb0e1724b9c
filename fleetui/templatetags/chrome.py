"""What surrounds every page: the navigation, and the installation's state."""

from typing import Any

from django import template
from django.template import Context

from fleetui.common import live
from sync import config
from sync.guard.queries.summary import page_status

register = template.Library()
register.simple_tag(page_status)
register.filter(live.is_poll)

_SECTIONS = {
    "Fleet": [
        ("Overview", "/", "overview"),
        ("Map", "/map/", "map"),
        ("Clusters", "/clusters/", "cluster"),
        ("Scopes", "/scopes/", "scope"),
    ],
    "Operate": [("Prune", "/prune/", "shield"), ("Runs", "/runs/", "runs"), ("History", "/history/", "clock")],
    "Deliver": [
        ("Bundles", "/bundles/", "bundle"),
        ("Access", "/access/", "key"),
        ("Certificates", "/certificates/", "lock"),
    ],
    "More": [("Admin", "/admin/", "admin"), ("API", "/api/v1/docs", "code")],
}


@register.simple_tag(takes_context=True)
def navigation(context: Context) -> dict[str, list[dict[str, Any]]]:
    section = "/".join(context["request"].path.split("/")[:2]).rstrip("/") + "/"
    demo = [("Demo", "/demo/", "play")] if config.current().demo_url else []
    return {
        heading: [{"title": title, "url": url, "icon": icon, "current": url == section} for title, url, icon in links]
        for heading, links in (_SECTIONS | {"More": _SECTIONS["More"] + demo}).items()
    }
