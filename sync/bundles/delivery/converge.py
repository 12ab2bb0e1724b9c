"""Brings a cluster's objects in step with the desired ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sync.bundles.agents import restarts, sentinel
from sync.bundles.certificates import issuing
from sync.bundles.core.content import Content
from sync.bundles.core.readiness import why_unready
from sync.bundles.delivery.job import DeliveryRun
from sync.bundles.delivery.plans import awaiting_roles, plan_writes
from sync.bundles.delivery.writes import carry_out
from sync.kube.core import kinds
from sync.kube.core.steps import Failure, Obj, Outcome, Ref, Step


def converge(job: DeliveryRun, content: Content, desired: Mapping[Ref, Obj], *, check: bool) -> list[Step]:
    """Without `check`, objects that were in step and have not changed since cost no request."""
    done = _written(job, content, desired, check)
    issuing.confirm(job.inventory, desired)
    return done


def _written(job: DeliveryRun, content: Content, desired: Mapping[Ref, Obj], check: bool) -> list[Step]:
    member, begun = job.reader.member, list(job.delivery.restarts.all())
    unfinished = restarts.unfinished(job, desired, begun)
    todo = {ref: obj for ref, obj in desired.items() if check or begun or not job.inventory.in_step(ref, obj)}
    done: list[Step] = []
    # What comes after a CRD can only be planned once the cluster serves its kind.
    if any(kinds.kind_of(ref) == kinds.CRD for ref in todo):
        first = {ref: todo.pop(ref) for ref in list(todo) if kinds.stage_of(ref) <= kinds.Stage.CRDS}
        done = carry_out(job, plan_writes(job.reader, job.planner, first, share=check), [])
        if any(step.trouble is Failure.UNREACHABLE for step in done):
            return done
        member.forget_discovery()
    steps = plan_writes(job.reader, job.planner, todo, share=check)
    if job.delivery.managed:
        steps = awaiting_roles(member, steps)
    if check:
        steps = sentinel.forced(member, content, steps, desired)
    return restarts.carry_out_stopped(job, desired, _excused(steps, done), done, unfinished)


def _excused(steps: Sequence[Step], earlier: Sequence[Step]) -> list[Step]:
    """An object of a kind that is not served waits, if the bundle's CRD for it is not established yet."""
    pending = kinds.defined_by([live for step in earlier if (live := step.written or step.live) and why_unready(live)])
    return [
        replace(step, outcome=Outcome.HELD, reason="waiting until its CRD is established", trouble=Failure.WAITING)
        if step.outcome is Outcome.FAILED and kinds.kind_of(step.ref) in pending
        else step
        for step in steps
    ]
