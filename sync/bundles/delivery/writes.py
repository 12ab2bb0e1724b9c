"""Writes a plan's steps to a cluster, stage by stage."""

import time
from collections.abc import Sequence
from dataclasses import replace

from sync.bundles.core.readiness import why_unready
from sync.bundles.delivery.job import DeliveryRun, chunks
from sync.bundles.delivery.plans import plan_writes
from sync.kube.apply import apply_steps
from sync.kube.core import kinds
from sync.kube.core.steps import WRITES, Failure, Outcome, Step

_ESTABLISH_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)


def carry_out(job: DeliveryRun, steps: Sequence[Step], done: list[Step]) -> list[Step]:
    """Write and record a plan's steps. `done` has the results so far, and is returned with the new ones."""
    for chunk in chunks(steps):
        troubles = {step.trouble for step in done}
        if Failure.UNREACHABLE in troubles:
            break
        if kinds.stage_of(chunk[0].ref) is kinds.Stage.WEBHOOKS and troubles - {None}:
            # A webhook without its server would block the cluster's API.
            chunk = [waiting(step) for step in chunk]
        results = _write(job, chunk)
        job.inventory.record(results, job.planner)
        done = done + results
        if any(step.outcome in WRITES for step in results):
            job.after_writing()
        elif job.overdue and any(step.trouble for step in results):
            break  # thousands of refusals would outlast the task, and the next one would start them over
    return done


def _write(job: DeliveryRun, steps: list[Step], replans: int = 2) -> list[Step]:
    writes = [step for step in steps if step.outcome in WRITES]
    if not writes:
        return steps
    job.before_writing(writes)
    results = {step.ref: step for step in apply_steps(job.reader.member, steps, read_back=True)}
    # A controller that updates a status between our read and our write is no reason to wait.
    stale = {ref: step.desired for ref, step in results.items() if step.trouble is Failure.STALE and step.desired}
    if stale and replans:
        results |= {step.ref: step for step in _write(job, plan_writes(job.reader, job.planner, stale), replans - 1)}
    return [_established(job, step) for step in results.values()]


def _established(job: DeliveryRun, step: Step) -> Step:
    if kinds.kind_of(step.ref) != kinds.CRD or not step.written:
        return step
    live = step.written
    for pause in _ESTABLISH_PAUSES:
        if not why_unready(live):
            break
        time.sleep(pause)
        live = job.reader.member.get(live["apiVersion"], step.ref.kind, "", step.ref.name) or live
    return replace(step, written=live)


def waiting(step: Step, reason: str = "waiting for the objects before it") -> Step:
    return (
        replace(step, outcome=Outcome.HELD, reason=reason, trouble=Failure.WAITING) if step.outcome in WRITES else step
    )
