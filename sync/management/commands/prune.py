from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from sync.actions import approvals
from sync.core.wording import stamp
from sync.management import base
from sync.queries.prune import Item, Preview, preview


class Command(base.Command):
    help = "Preview each pending or held removal and what it costs, or approve the held ones."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--approve", metavar="PLAN", help="release the held removals of this plan; needs --reason")
        base.add_reason(parser)
        base.add_output(parser)

    def handle(self, *args: Any, approve: str | None, reason: str, **options: Any) -> None:
        if approve is not None:
            count = approvals.approve(approve, base.actor(), reason)
            text = f"Approved plan {approve}. Removals that now go once Google confirms them: {count:,}."
            self.emit({"plan": approve, "approved": count}, text)
        elif self.as_json:
            self.emit(_as_data(preview()), "")
        else:
            self.emit(None, "\n".join(_describe(preview())))


def _as_data(plan: Preview) -> dict[str, Any]:
    removals = [
        vars(item)
        | {"access": [vars(ended) for ended in item.access]}
        | ({"applications": [loss._asdict() for loss in item.applications]} if item.applications else {})
        for item in plan.removals
    ]
    damage = {name: (value := getattr(plan, name)) and asdict(value) for name in ("damage", "held_damage")}
    return vars(plan) | damage | {"removals": removals}


def _describe(plan: Preview) -> Iterator[str]:
    if not plan.removals:
        yield "Nothing is pending or held."
        return
    for item in plan.removals:
        yield from _describe_item(item)
    if plan.damage:
        yield (
            f"In all, Applications deleted with their workloads: {plan.damage.workloads_deleted:,}; "
            f"deleted with workloads left running: {plan.damage.workloads_left:,}."
        )
    else:
        yield f"The Applications that would go are unknown: {plan.unknown}"
    if plan.held:
        yield f"Held: {plan.held:,}. Approve them with: fleetui prune --approve {plan.plan} --reason WHY"


def _describe_item(item: Item) -> Iterator[str]:
    yield f"{item.state}: {item.kind} {item.name} (fleet {item.project}), since {stamp(item.since)}"
    yield f"  Why: {item.reason}"
    yield f"  Evidence: {item.evidence}"
    sets = "unknown" if item.application_sets is None else ", ".join(item.application_sets) or "none"
    yield f"  ApplicationSets: {sets}"
    if not item.applications:
        yield f"  Applications: {'unknown' if item.applications is None else 'none'}"
    for loss in item.applications or ():
        yield f"  Application {loss.application}: {loss.fate}"
    for ended in [*map(str, item.access)] or ["none that fleetui knows of"]:
        yield f"  Access that ends: {ended}"
    if item.access_caveat:
        yield f"  {item.access_caveat}"
    yield ""
