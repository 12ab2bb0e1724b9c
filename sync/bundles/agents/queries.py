"""Where a bundle's per-cluster manifests come from, and which of its agents are being restarted."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from sync.bundles.agents.models import SOURCE_KIND, Restart
from sync.bundles.core.content import Content
from sync.bundles.models.bundles import Bundle
from sync.common.core.errors import FleetuiError
from sync.common.core.shapes import Choices, api_name
from sync.fleet.models.history import Change

_SHOWN = 50


@api_name("AgentRestart")
@dataclass(frozen=True)
class Restarting:
    cluster: str
    object: str
    phase: Annotated[str, Choices(Restart.Phase.values)]
    replicas: Annotated[int, "The count that it goes back to"]
    since: datetime
    reason: str


@api_name("AgentSourceChange")
@dataclass(frozen=True)
class SourceChange:
    at: datetime
    cluster: str
    secret: str
    reason: str


@api_name("BundleAgents")
@dataclass(frozen=True)
class Agents:
    from_secret: str
    only: list[str]
    sentinel: str
    restarts: Annotated[list[Restarting], f"The first {_SHOWN} that are under way or have failed"]
    source_changes: Annotated[list[SourceChange], f"The last {_SHOWN}, the newest first"]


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
    changes = source_changes(bundle) if content.source else []
    return Agents(content.source, content.only, content.sentinel, restarts, changes)


def source_changes(bundle: Bundle) -> list[SourceChange]:
    rows = Change.objects.filter(bundle=bundle.name, kind=SOURCE_KIND, at__gte=bundle.created_at).order_by("-pk")
    return [SourceChange(*row) for row in rows.values_list("at", "cluster", "name", "reason")[:_SHOWN]]
