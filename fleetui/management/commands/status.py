from argparse import ArgumentParser
from typing import Any

from fleetui.management import base
from sync import config
from sync.common.core.errors import FleetuiError
from sync.common.core.wording import stamp
from sync.guard.queries.status import FleetStatus, Status, status


class Command(base.Command):
    help = "Show each fleet's state and its age. Exits non-zero when the last pass failed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        base.add_output(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        now = status()
        if not now.fleets:
            config.current().require_projects()
        self.emit(now, _describe(now))
        if errors := [f"Fleet {fleet.project}: {fleet.error}" for fleet in now.fleets if fleet.error]:
            raise FleetuiError(" ".join(errors))


def _describe(now: Status) -> str:
    rows = [
        (f.project, f.health, _age(f), f.clusters, f.scopes, f.bindings, f.removals, f.held, sum(f.problems.values()))
        for f in now.fleets
    ]
    headings = [
        "fleet",
        "health",
        "last complete poll",
        "clusters",
        "scopes",
        "bindings",
        "removals",
        "held",
        "problems",
    ]
    lines = [base.table(headings, rows), f"Mode: {now.mode}"]
    if now.frozen_at:
        lines.append(f"Frozen by {now.frozen_by} since {stamp(now.frozen_at)}. {now.frozen_reason}".strip())
    for fleet in now.fleets:
        for location, since in fleet.stale_locations.items():
            lines.append(f"Fleet {fleet.project}: {location} is stale, unreachable since {stamp(since)}.")
        if fleet.unverified:
            lines.append(f"Fleet {fleet.project}: scopes answer 503. Clusters to verify: {fleet.unverified:,}.")
    return "\n".join(lines)


def _age(fleet: FleetStatus) -> str:
    return "never" if fleet.poll_age_seconds is None else f"{fleet.poll_age_seconds:,.0f} s ago"
