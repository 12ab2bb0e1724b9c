"""Removes or releases the orphans of one cluster, where an operator asked for that."""

from collections.abc import Mapping

from django.db import transaction
from django.utils import timezone

from sync.bundles.core import holds
from sync.bundles.delivery.prune import next_owners
from sync.bundles.delivery.release import unmark
from sync.bundles.orphans.models import Decision, Orphan
from sync.fleet.models.history import Change
from sync.guard.models import current_controls
from sync.kube.apply import apply_steps
from sync.kube.core import kinds
from sync.kube.core.steps import Failure, Obj, Outcome, Step, StepResult, as_planned
from sync.kube.gateway import Member


def carry_out(member: Member, found: Mapping[str, Obj]) -> None:
    """`found` has the orphans as they were just listed, by UID. Nothing else is touched."""
    decided = Orphan.objects.filter(cluster=member.name, until=None).exclude(decision="")
    orphans = [each for each in decided if each.uid in found]
    for orphan in sorted(orphans, key=lambda each: kinds.order(each.ref), reverse=True):
        result = _result(member, orphan, found[orphan.uid])
        _record(orphan, result)
        if result.failure is Failure.UNREACHABLE:
            return


def _result(member: Member, orphan: Orphan, live: Obj) -> StepResult:
    # Nobody knows what an orphaned namespace, CRD or volume holds by now.
    if orphan.decision == Decision.KEEP or kinds.kind_of(orphan.ref) in kinds.PRECIOUS:
        orphan.decision = Decision.KEEP
        return unmark(member, Step(Outcome.UPDATED, orphan.ref, f"an orphan, kept by {orphan.decided_by}", live=live))
    step = Step(Outcome.DELETED, orphan.ref, f"an orphan, removed by {orphan.decided_by}", live=live)
    if owner := next_owners(orphan.cluster, "", [orphan.ref]).get(orphan.ref):
        return as_planned(step.waiting(f"bundle {owner.bundle} wants it on this cluster"))
    # As for a revocation, nothing holds back taking access away.
    if not orphan.role and (stop := holds.by_controls(current_controls(), orphan.cluster)[0]):
        return as_planned(step.waiting(stop))
    return apply_steps(member, [step])[0]


@transaction.atomic
def _record(orphan: Orphan, result: StepResult) -> None:
    row, now = Orphan.objects.filter(pk=orphan.pk), timezone.now()
    if result.failure:
        row.update(problem=result.reason)
        return
    # After a 404 too, as this cluster listed the object a moment ago.
    row.update(until=now, problem="", decision=orphan.decision)
    Change.objects.create(
        at=now,
        fleet_id=orphan.project,
        kind=orphan.kind,
        name="/".join(filter(None, (orphan.namespace, orphan.name))),
        cluster=orphan.cluster,
        bundle=orphan.bundle,
        outcome=result.outcome,
        reason=result.reason,
    )
