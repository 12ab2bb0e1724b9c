"""One cluster's task: runs its due deliveries, and records how each ended and when it runs again."""

import logging
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models import Min
from django.utils import timezone
from opentelemetry import trace

from sync import config
from sync.bundles.agents.scaling import none_left_stopped
from sync.bundles.core import marks
from sync.bundles.core.content import Content
from sync.bundles.core.planning import Planner
from sync.bundles.core.schedule import DeliveryState, Priority, backoff, next_check, verdict
from sync.bundles.delivery.budget import Budget
from sync.bundles.delivery.context import Context
from sync.bundles.delivery.converge import converge
from sync.bundles.delivery.inventory import Interrupted, Inventory, claims_on, known_of
from sync.bundles.delivery.job import DeliveryRun
from sync.bundles.delivery.live import Reader, connect
from sync.bundles.delivery.plans import desired_on
from sync.bundles.delivery.prune import prune
from sync.bundles.delivery.render import render
from sync.bundles.models.bundles import Delivery, Revision
from sync.bundles.revisions import hash_key
from sync.bundles.rollout import advance
from sync.bundles.targets import ensure_targets_current, is_configured, targeting, why_unusable
from sync.common.core.errors import FleetuiError
from sync.common.models import Installation
from sync.fleet.models.topology import Membership
from sync.kube.client import KubeError

log = logging.getLogger(__name__)
_tracer = trace.get_tracer("fleetui")


@dataclass(frozen=True)
class _Result:
    state: DeliveryState
    reason: str = ""
    # Every object of the wanted revision was written, or is someone else's.
    applied: bool = False
    checked: bool = False
    unready: str = ""
    leftovers: str = ""
    again_at: datetime | None = None
    # Only a change of the topology can help.
    parked: bool = False


def deliver(cluster: str, managed: bool, up_to: Priority = Priority.CHECK) -> None:
    """The caller holds the lane's lock. Each due delivery runs once, the most urgent first."""
    lane = Delivery.objects.filter(cluster=cluster, managed=managed)

    def awaited() -> Priority:
        first = lane.filter(due_at__lte=timezone.now()).aggregate(first=Min("priority"))["first"]
        return Priority.CHECK if first is None else Priority(first)

    if up_to > Priority.REVOCATION:
        ensure_targets_current()
    signature = targeting().signature
    membership = Membership.objects.at().filter(name=cluster).first()
    if membership is None or why_unusable(membership.state, membership.cluster_missing):
        for delivery in lane.filter(due_at__lte=timezone.now()):
            _finish(delivery, _out_of_reach(membership))
        if targeting().signature != signature:
            # The change that would have woken them may just have passed.
            lane.filter(due_at=None).exclude(state=DeliveryState.QUEUED).wake()
        return
    installation = str(Installation.get().uid)
    with Budget(membership.fleet_id, up_to, awaited) as budget, connect(membership, budget) as member:
        reader, outage, seen = Reader(member, installation), None, list[int]()
        while not targeting().observing:
            due = lane.filter(due_at__lte=timezone.now(), priority__lte=up_to).exclude(pk__in=seen)
            if not (current := due.select_related("bundle").order_by("priority", "due_at").first()):
                return
            seen.append(current.pk)
            budget.priority, reader.doubted = Priority(current.priority), current.state == DeliveryState.UNREACHABLE
            answers = member.answers
            try:
                result = outage or _attempt(current, membership, reader, installation)
            except Interrupted:
                return
            _finish(current, result)
            if member.answers == answers:
                # One broken API of a cluster that does answer must not keep its other bundles waiting.
                outage = result if result.state is DeliveryState.UNREACHABLE else outage
            elif current.state == DeliveryState.UNREACHABLE and result.state is not DeliveryState.UNREACHABLE:
                _welcome_back(current)


def _out_of_reach(membership: Membership | None) -> _Result:
    if membership is None:
        return _Result(
            DeliveryState.DEPARTED, "The cluster left the fleet, so it cannot confirm the removal.", parked=True
        )
    return _Result(DeliveryState.UNREACHABLE, why_unusable(membership.state, membership.cluster_missing), parked=True)


def _attempt(delivery: Delivery, membership: Membership, reader: Reader, installation: str) -> _Result:
    if not is_configured(delivery.project) and not (delivery.managed and delivery.leaving_since):
        # Nothing polls that fleet, so what is known of it only gets older.
        return _Result(DeliveryState.DEPARTED, "Its fleet is no longer in FLEET_PROJECT_NUMBER.", parked=True)
    if delivery.leaving_since and not delivery.bundle.deleting_since:
        ensure_targets_current()  # the cluster may be back, or have joined a bundle with the same objects
    try:
        with (
            _tracer.start_as_current_span(
                "deliver", attributes={"cluster": delivery.cluster, "bundle": delivery.bundle.name}
            ),
            none_left_stopped(delivery, reader.member),
        ):
            return _run(delivery, membership, reader, installation)
    except KubeError as error:
        return _Result(DeliveryState.UNREACHABLE if error.outage else DeliveryState.REJECTED, str(error))
    except FleetuiError as error:
        return _Result(DeliveryState.WAITING, str(error))
    except (Interrupted, DatabaseError):
        raise
    except Exception as error:
        # Left due, it would be tried again at once, without end.
        log.exception("Delivering %s to %s failed", delivery.bundle.name, delivery.cluster)
        return _Result(
            DeliveryState.REJECTED, f"fleetui failed with {type(error).__name__}. The worker's log has the details."
        )


def _run(delivery: Delivery, membership: Membership, reader: Reader, installation: str) -> _Result:
    name, now, inventory = delivery.bundle.name, timezone.now(), Inventory(delivery)
    owner, known = marks.Owner(installation, name, hash_key()), known_of(inventory.items)
    planner = Planner(owner, known, claims_on(delivery.cluster, name), by_name=delivery.managed)
    if delivery.leaving_since:
        return _Result(*verdict(prune(DeliveryRun(delivery, reader, planner, inventory), ())))
    if delivery.wanted_id is None:
        return _Result(DeliveryState.QUEUED, parked=True)
    number, digest = Revision.objects.values_list("number", "digest").get(pk=delivery.wanted_id)
    content = _content(delivery.wanted_id, digest)
    job = DeliveryRun(delivery, reader, replace(planner, adopt=content.adopt, force=content.force_conflicts), inventory)
    rendered = render(Context(content, membership, now, delivery))
    delivery.hold = delivery.hold or rendered.hold
    desired = desired_on(reader.member, job.planner, rendered.objects, content.namespace, number)
    check = delivery.check_at is None or delivery.check_at <= now
    steps = converge(job, content, desired, check=check)
    applied = not any(step.trouble for step in steps)
    # A managed bundle gives access, so what it dropped goes even while something else is stuck.
    if applied or (delivery.managed and verdict(steps)[0] is not DeliveryState.UNREACHABLE):
        steps += prune(job, desired)
    remarks = inventory.remarks()
    return _Result(*verdict(steps), applied, check, remarks["unready"], remarks["leftovers"], rendered.again_at)


@lru_cache(maxsize=4)
def _content(revision: int, _digest: str) -> Content:
    return Revision.objects.get(pk=revision).content()


def _finish(delivery: Delivery, result: _Result) -> None:
    """If the delivery was woken meanwhile, it stays due."""
    current = Delivery.objects.filter(pk=delivery.pk, generation=delivery.generation)
    with transaction.atomic():
        if delivery.leaving_since and not delivery.items.filter(claimed=True).exists():
            current.delete()
        else:
            current.update(**_next(delivery, result, timezone.now()))
    advance(delivery.bundle_id)


def _next(delivery: Delivery, result: _Result, now: datetime) -> dict[str, object]:
    changes: dict[str, object] = {"state": result.state, "reason": result.reason}
    if result.state != delivery.state:
        changes["since"] = now
    if result.applied:
        changes |= {"applied": delivery.wanted_id, "tolerated": False}
        changes |= {"unready": result.unready, "leftovers": result.leftovers}
    following = next_check(delivery.cluster, now, config.current().drift_check_seconds)
    if result.state in (DeliveryState.UNREACHABLE, DeliveryState.DEPARTED):
        changes["check_at"] = None
    elif result.checked:
        changes |= {"checked_at": now, "check_at": following}
    elif delivery.check_at and delivery.check_at > now:
        following = delivery.check_at
    if result.state in (DeliveryState.APPLIED, DeliveryState.HELD) and not result.unready:
        attempts, priority, due_at = 0, Priority.CHECK, following
    else:
        revocation = delivery.managed and bool(delivery.leaving_since or delivery.priority <= Priority.REVOCATION_RETRY)
        attempts = delivery.attempts + 1
        priority = Priority.REVOCATION_RETRY if revocation else Priority.CHECK if result.applied else Priority.RETRY
        due_at = now + backoff(attempts, revocation=revocation)
        due_at = min(due_at, following) if result.applied else due_at
    due_at = min(due_at, result.again_at or due_at)
    return changes | {"attempts": attempts, "priority": priority, "due_at": None if result.parked else due_at}


def _welcome_back(delivery: Delivery) -> None:
    """Anything may have happened to a cluster while it was away, so all its bundles are compared in full."""
    others = Delivery.objects.filter(cluster=delivery.cluster, due_at__gt=timezone.now()).exclude(pk=delivery.pk)
    others.exclude(state=DeliveryState.WAITING).update(due_at=timezone.now(), check_at=None)
