"""Where a bundle's per-cluster manifests come from, and which of its agents are being restarted."""

from dataclasses import dataclass
from datetime import datetime

from sync.bundles.agents.models import Restart
from sync.bundles.core.content import Content
from sync.bundles.models.bundles import Bundle
from sync.common.core.errors import FleetuiError

_SHOWN = 50


@dataclass(frozen=True)
class Restarting:
    cluster: str
    object: str
    phase: str
    replicas: int
    since: datetime
    reason: str


@dataclass(frozen=True)
class Agents:
    from_secret: str
    only: list[str]
    sentinel: str
    # The first few, those that are at zero before those that failed.
    restarts: list[Restarting]


def sourced(bundle: Bundle) -> Content | None:
    """The current content, if it names a source. Only then has it no objects, and is cheap to open."""
    try:
        return bundle.revision.content() if bundle.revision and not bundle.revision.size else None
    except FleetuiError:
        return None  # the secret key has changed; its deliveries say so, and the form must still open


def agents_of(bundle: Bundle) -> Agents:
    content = sourced(bundle) or Content([])
    rows = Restart.objects.filter(delivery__bundle=bundle).select_related("delivery").order_by("-phase", "since")
    restarts = [
        Restarting(row.delivery.cluster, str(row.ref), row.phase, row.replicas, row.since, row.failure or row.reason)
        for row in rows[:_SHOWN]
    ]
    return Agents(content.source, content.only, content.sentinel, restarts)
