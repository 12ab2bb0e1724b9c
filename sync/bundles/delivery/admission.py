"""Lets a revision change or drop the bundle's own webhook or admission policy, when that blocks the rest of it."""

from collections.abc import Mapping, Sequence

from sync.bundles.delivery.live import Reader
from sync.bundles.delivery.plans import plan_writes
from sync.bundles.delivery.prune import prune
from sync.bundles.delivery.run import DeliveryRun
from sync.bundles.delivery.writes import carry_out
from sync.bundles.models.bundles import InventoryItem
from sync.common import threads
from sync.kube.core import kinds
from sync.kube.core.steps import WRITES, Obj, Ref, StepResult

# An API server learns of a changed webhook through a watch.
_TAKES_EFFECT_SECONDS = 1


def unblock(run: DeliveryRun, desired: Mapping[Ref, Obj], results: Sequence[StepResult]) -> bool:
    """Write ahead of their stage the objects that stopped these writes. Return whether to try the rest again."""
    if not (refs := blocking(run.reader, run.inventory.items, results)):
        return False
    done = carry_out(run, plan_writes(run.reader, run.planner, {r: desired[r] for r in refs if r in desired}), [])
    if dropped := refs.keys() - desired.keys():
        done += prune(run, run.inventory.items.keys() - dropped)
    if changed := any(result.outcome in WRITES for result in done):
        threads.sleep(_TAKES_EFFECT_SECONDS)
    return changed


def blocking(reader: Reader, items: Mapping[Ref, InventoryItem], results: Sequence[StepResult]) -> dict[Ref, set[str]]:
    """The bundle's own objects that stopped any of these writes, each with the names under which it did."""
    if not (names := {result.stopped_by for result in results} - {""}):
        return {}
    ours = {
        ref: each.api_version for ref, each in items.items() if each.claimed and kinds.kind_of(ref) in kinds.ADMISSION
    }
    found = {ref: names & _names(live) for ref, live in reader.read(ours, ours).items() if isinstance(live, dict)}
    return {ref: matched for ref, matched in found.items() if matched}


def _names(live: Obj) -> set[str]:
    """What the server's refusals call it."""
    return {each["name"] for each in live.get("webhooks") or [live["metadata"]]}
