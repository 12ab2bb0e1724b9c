"""How each fleet stands, and the installation's switches."""

from collections.abc import Callable, Iterator

from sync.common.core.modes import Mode
from sync.common.metrics import Metric, Value, gauge, gauges
from sync.fleet.models.fleet import Problem
from sync.guard.queries.status import FleetStatus, status

_PER_FLEET: dict[str, tuple[str, Callable[[FleetStatus], Value]]] = {
    "last_complete_poll_timestamp_seconds": (
        "When every list last arrived whole; 0 if never",
        lambda fleet: fleet.polled_at or 0,
    ),
    "last_pass_failed": ("1 if the last pass failed", lambda fleet: bool(fleet.error)),
    "clusters": ("Published clusters", lambda fleet: fleet.clusters),
    "scopes": ("Published scopes", lambda fleet: fleet.scopes),
    "bindings": ("Published bindings", lambda fleet: fleet.bindings),
    "removals": ("Changes that would lose something, and wait", lambda fleet: fleet.removals),
    "held_removals": ("Removals that wait for approval", lambda fleet: fleet.held),
    "unreachable_locations": ("Locations that Google cannot reach", lambda fleet: len(fleet.stale_locations)),
    "unverified_clusters": ("Clusters whose scopes are not known yet", lambda fleet: fleet.unverified),
}


def collect() -> Iterator[Metric]:
    now = status()
    yield gauges("mode", "1 for the mode in effect", "mode", {(mode.value,): mode is now.mode for mode in Mode})
    yield gauge("frozen", "1 while removals are frozen", now.frozen_at is not None)
    for name, (meaning, read) in _PER_FLEET.items():
        yield gauges(name, meaning, "fleet", {(fleet.project,): read(fleet) for fleet in now.fleets})
    yield gauges(
        "problems",
        "Standing problems with clusters, their Secrets and refreshes of ApplicationSets",
        "fleet kind",
        {(fleet.project, kind): fleet.problems.get(kind, 0) for fleet in now.fleets for kind in Problem.Kind.values},
    )
