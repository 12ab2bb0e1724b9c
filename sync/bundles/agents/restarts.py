"""The stop-first update: scale to zero, wait, delete the caches, apply, scale back. Every step can be repeated."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from sync import config
from sync.bundles.agents import scaling
from sync.bundles.agents.core import deployments as agents
from sync.bundles.agents.models import Restart
from sync.bundles.core import marks
from sync.bundles.core.annotations import caches_of, stops_first
from sync.bundles.core.planning import EDITED
from sync.bundles.core.schedule import DeliveryState, Priority
from sync.bundles.delivery.inventory import Interrupted
from sync.bundles.delivery.job import DeliveryRun
from sync.bundles.delivery.notes import note
from sync.bundles.delivery.plans import plan_writes
from sync.bundles.delivery.writes import carry_out, waiting
from sync.bundles.models.bundles import Delivery
from sync.kube.apply import apply_steps
from sync.kube.core import kinds
from sync.kube.core.steps import FIELD_MANAGER, WRITES, Failure, Obj, Outcome, Ref, Step
from sync.kube.gateway import Member

_PAUSES = (0.2, 0.5, 1, 0)
_SOONEST_LOOK, _LATEST_LOOK = timedelta(seconds=2), timedelta(seconds=15)
# Trying again at once would keep the agent down for most of the time.
_COOL_OFF = timedelta(hours=1)


def unfinished(job: DeliveryRun, desired: Mapping[Ref, Obj], begun: Iterable[Restart]) -> list[Restart]:
    """Those that are under way or have just failed. The others are brought to their end."""
    left = []
    for restart in begun:
        wanted = restart.ref in desired and stops_first(desired[restart.ref])
        if restart.phase == Restart.Phase.STARTING or (restart.phase == Restart.Phase.STOPPING and not wanted):
            scaling.start(job.reader.member, restart)
        cooled = restart.generation != job.delivery.generation or timezone.now() > restart.since + _COOL_OFF
        if restart.pk and restart.phase == Restart.Phase.FAILED and (cooled or not wanted):
            restart.delete()
        left += [restart] if restart.pk else []
    # Before anything is planned, so that a slow stop costs two requests a look.
    for restart in left:
        in_time = restart.phase == Restart.Phase.STOPPING and restart.deadline and restart.deadline > timezone.now()
        if in_time and (why := scaling.stop(job.reader.member, restart)):
            raise _look_later(job, restart, why)
    return left


def _writes_agent(step: Step) -> bool:
    return bool(step.desired and step.live and step.outcome in WRITES and stops_first(step.desired))


def cache_deletions(member: Member, deployments: Iterable[Obj]) -> list[Step]:
    """For those of their caches that exist."""
    caches = {cache: obj for obj in deployments for cache in caches_of(obj)}
    return [
        Step(Outcome.DELETED, ref, agents.why_reset(obj), live=live)
        for (version, ref), obj in caches.items()
        if (live := member.get(version, ref.kind, ref.namespace, ref.name))
    ]


def carry_out_stopped(
    job: DeliveryRun, desired: Mapping[Ref, Obj], steps: Sequence[Step], done: list[Step], restarts: list[Restart]
) -> list[Step]:
    """As `carry_out`, with the agents stopped if the steps call for that."""
    if failures := [_failed(steps, each) for each in restarts if each.failure]:
        return _give_up(job, steps, done, failures)
    stopped = {restart.ref for restart in restarts}
    if any(_writes_agent(step) and step.ref not in stopped for step in steps):
        done = carry_out(job, [step for step in steps if _is_groundwork(step)], done)
        steps = [step for step in steps if not _is_groundwork(step)]
        running, faults = _vet(job.reader.member, [step for step in steps if step.ref not in stopped])
        if faults or any(step.trouble for step in done):
            return _give_up(job, steps, done, faults)
        restarts = restarts + [scaling.begin(job, step) for step in running]
    return _update(job, desired, steps, done, restarts) if restarts else carry_out(job, steps, done)


def _is_groundwork(step: Step) -> bool:
    """New namespaces and roles disturb no agent, and the server cannot judge the rest without them."""
    return step.outcome is Outcome.CREATED and kinds.stage_of(step.ref) < kinds.Stage.SECRETS


def _vet(member: Member, steps: Sequence[Step]) -> tuple[list[Step], list[Step]]:
    """The agents to stop, and what the cluster would refuse. Nothing is stopped for an update that cannot work."""
    running, faults = [], []
    for planned, result in zip(steps, rehearsed(member, steps), strict=True):
        agent = _writes_agent(planned)
        if result.trouble not in (None, Failure.STALE) or (agent and result.outcome is Outcome.CONFLICT):
            faults.append(replace(result, written=None))
        elif planned.live and planned.desired and needs_restart(planned, result):
            running.append(planned)
            scaling.pods_of(member, planned.live)  # raises if that is forbidden
            refused = apply_steps(member, cache_deletions(member, [planned.desired]), dry_run=True)
            faults += [_refusal(planned, each) for each in refused if each.trouble not in (None, Failure.STALE)][:1]
    return running, faults


def rehearsed(member: Member, steps: Sequence[Step]) -> list[Step]:
    """The results of a dry run. An agent's is tied to no resourceVersion, which each change of status would outdate."""

    def unpinned(step: Step) -> Step:
        if not (step.live and _writes_agent(step)):
            return step
        return replace(step, live=step.live | {"metadata": step.live["metadata"] | {"resourceVersion": ""}})

    return apply_steps(member, [*map(unpinned, steps)], dry_run=True, read_back=True)


def needs_restart(planned: Step, result: Step) -> bool:
    """Not if it only repairs drift outside the pod template, such as a replica count."""
    if _writes_agent(planned) and planned.reason == EDITED and planned.live and result.written:
        return bool(result.written["spec"]["template"] != planned.live["spec"]["template"])
    return _writes_agent(planned)


def _update(
    job: DeliveryRun, desired: Mapping[Ref, Obj], steps: Sequence[Step], done: list[Step], restarts: list[Restart]
) -> list[Step]:
    if failure := _stop_and_reset(job, desired, restarts):
        for restart in restarts:
            _start(job, restart, failure)
        return _give_up(job, steps, done, [_failed(steps, each) for each in restarts])
    done = _apply_stopped(job, desired, done, {restart.ref for restart in restarts})
    rejected = next((f"{step.ref}: {step.reason}" for step in done if step.trouble is Failure.REJECTED), "")
    for restart in restarts:
        item, obj = job.inventory.items.get(restart.ref), desired[restart.ref]
        updated = item and item.hash == marks.mark(obj, marks.HASH)
        # Unless someone has scaled it, the earlier count was the manifest's, and follows that.
        if updated and restart.manager == FIELD_MANAGER and obj["spec"].get("replicas") is not None:
            restart.replicas = obj["spec"]["replicas"]
        live = _start(job, restart, "" if updated else rejected)
        if updated and live:
            job.inventory.record([Step(Outcome.UNCHANGED, restart.ref, "", obj, live)], job.planner)
    return done


def _apply_stopped(job: DeliveryRun, desired: Mapping[Ref, Obj], done: list[Step], stopped: set[Ref]) -> list[Step]:
    """Planned anew, as the Deployment has changed, and the agent may have written while it stopped."""
    finished = {step.ref for step in done}
    todo = {ref: agents.at_zero(obj) if ref in stopped else obj for ref, obj in desired.items() if ref not in finished}
    first, last = list[Step](), list[Step]()
    for step in plan_writes(job.reader, job.planner, todo):
        (last if step.ref in stopped or kinds.kind_of(step.ref) in kinds.WEBHOOKS else first).append(step)
    done = carry_out(job, first, done)
    # The old spec stays if the new credentials did not arrive, and so calls for another restart.
    return carry_out(job, [*map(waiting, last)] if any(step.trouble for step in done) else last, done)


def _stop_and_reset(job: DeliveryRun, desired: Mapping[Ref, Obj], restarts: list[Restart]) -> str:
    """Return why it failed, or "". A wait of more than a moment is left to a later run, to free the worker."""
    member = job.reader.member
    for pause in _PAUSES:
        job.before_writing([])
        reasons = [scaling.stop(member, restart) for restart in restarts]
        if not (why := next(filter(None, reasons), "")):
            results = apply_steps(member, cache_deletions(member, (desired[each.ref] for each in restarts)))
            for result in results:
                if result.trouble is Failure.REJECTED:
                    return f"{result.ref} cannot be reset: {result.reason}"
                if not result.trouble:
                    note(job.delivery, result.outcome, result.ref, result.reason)
            if not (why := next((f"{each.ref}: {each.reason}" for each in results if each.trouble), "")):
                return ""
        if any(restart.deadline and restart.deadline <= timezone.now() for restart in restarts):
            return f"it did not stop within {config.current().stop_timeout_seconds:g} s: {why}"
        time.sleep(pause)
    raise _look_later(job, restarts[0], why)


def _look_later(job: DeliveryRun, restart: Restart, why: str) -> Interrupted:
    """Pending, unlike waiting, holds back the rollout's next batch."""
    now = timezone.now()
    Delivery.objects.filter(pk=job.delivery.pk, generation=job.delivery.generation).update(
        state=DeliveryState.PENDING,
        reason=f"{restart.ref} is stopping: {why}",
        priority=Priority.REVOCATION_RETRY,
        due_at=now + min(max((now - restart.since) / 4, _SOONEST_LOOK), _LATEST_LOOK),
    )
    return Interrupted()


def _start(job: DeliveryRun, restart: Restart, failure: str) -> Obj | None:
    restart.failure, restart.generation, restart.since = failure, job.delivery.generation, timezone.now()
    return scaling.start(job.reader.member, restart)


def _give_up(job: DeliveryRun, steps: Sequence[Step], done: list[Step], faults: list[Step]) -> list[Step]:
    """Write nothing: a running agent must not find half of an update."""
    faulty = {step.ref: step for step in faults}
    held = [faulty.get(step.ref) or waiting(step, "waiting until the agent can be updated") for step in steps]
    return carry_out(job, held, done)


def _failed(steps: Sequence[Step], restart: Restart) -> Step:
    step = next(step for step in steps if step.ref == restart.ref)
    return replace(step, outcome=Outcome.FAILED, reason=restart.failure, trouble=Failure.REJECTED)


def _refusal(agent: Step, cache: Step) -> Step:
    reason = f"{cache.ref} cannot be reset: {cache.reason}"
    return replace(agent, outcome=Outcome.FAILED, reason=reason, trouble=cache.trouble)
