"""Whether what a run applied also works, and if not, why. The rollout waits for that."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from sync.bundles.core import pods, readiness
from sync.bundles.core.readiness import Health, Unready
from sync.bundles.core.schedule import DeliveryState
from sync.bundles.delivery.run import DeliveryRun
from sync.bundles.models.bundles import Delivery
from sync.common.core.durations import parse_duration
from sync.kube.client import KubeError
from sync.kube.core.steps import Obj, StepResult
from sync.kube.gateway import Member

# Each costs a request. The others are looked at once these are ready.
_MAX_DIAGNOSED = 5
_SOONEST_CHECK, _LATEST_CHECK = timedelta(seconds=2), timedelta(seconds=30)


def assess(run: DeliveryRun, results: Sequence[StepResult]) -> tuple[Health, str]:
    """The cluster's health, and the object that is furthest from ready, with the cause."""
    found, lives = list[Unready](), {each.ref: each.written or each.step.live for each in results}
    for ref, item in sorted(run.inventory.items.items()):
        # A claim may wait for a Pod that Argo CD has yet to deploy. A workload that needs it is unready itself.
        if item.unready and ref.kind != "PersistentVolumeClaim" and ref in lives:
            live, problem = lives[ref], None
            if live and len(found) < _MAX_DIAGNOSED and readiness.has_pods(live):
                problem = _pod_problem(run.reader.member, live)
            failure = readiness.why_failed(live) if live else ""
            cause = "; ".join(filter(None, (failure, problem and problem.cause))) or item.unready
            found.append(Unready(f"{ref}: {cause}", bool(failure or (problem and problem.failed))))
    if not found:
        return Health.READY, run.inventory.first_unready()
    worst = max(found, key=lambda each: each.failed)
    return Health.FAILED if worst.failed else Health.PROGRESSING, worst.cause


def _pod_problem(member: Member, live: Obj) -> Unready | None:
    namespace, selector = live["metadata"]["namespace"], pods.pod_selector(live)
    try:
        listed = member.list_by_name("v1", "Pod", namespace, selector=selector).values()
        troubled = [(pod, problem) for pod in listed if (problem := pods.pod_problem(pod))]
        needs_sets = troubled and live["kind"] == "Deployment"
        sets = member.list_by_name("apps/v1", "ReplicaSet", namespace, selector=selector) if needs_sets else {}
    except KubeError:
        return None  # without the right to list them, the workload's own status and the deadline decide
    current = [problem for pod, problem in troubled if pods.is_current(pod, live, sets.values())]
    return max(current, key=lambda each: each.failed, default=readiness.why_no_pods(live))


def changed_fields(
    delivery: Delivery, state: DeliveryState, found: Health | None, unready: str, now: datetime
) -> dict[str, object]:
    """`found` is None if the run learnt nothing. The deadline runs on, as the revision may have cut the cluster off."""
    if found is None and (delivery.health != Health.PROGRESSING or state is DeliveryState.QUEUED):
        return {}
    health, unready = (found, unready) if found else (Health.PROGRESSING, delivery.unready)
    since = delivery.health_since or now
    if (health is Health.READY) != (delivery.health == Health.READY):
        since = now
    deadline = delivery.bundle.target.rollout.deadline
    if health is Health.PROGRESSING and now >= since + parse_duration(deadline):
        health, unready = Health.FAILED, f"{unready}; not ready within {deadline}"
    elif health is Health.PROGRESSING and delivery.health == Health.FAILED:
        # A failing container passes through harmless states between its tries.
        health, unready = Health.FAILED, delivery.unready
    kept = {} if health is Health.READY else {"tolerated": delivery.tolerated}
    return {"health": health, "health_since": since, "unready": unready} | kept


def next_check(delivery: Delivery, changes: Mapping[str, Any], now: datetime) -> datetime | None:
    """When to read an unready cluster again, if a rollout may wait for it. The usual back-off is too slow for that."""
    policy = delivery.bundle.target.rollout
    if not policy.health_gate or changes.get("health") is not Health.PROGRESSING:
        return None
    since: datetime = changes["health_since"]
    deadline = since + parse_duration(policy.deadline)
    if changes["state"] is not DeliveryState.APPLIED:
        return deadline  # it is retried anyway
    return min(now + min(max((now - since) / 4, _SOONEST_CHECK), _LATEST_CHECK), deadline)
