"""Steering a bundle that exists."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import F

from sync.accounts.models import OperatorAction
from sync.bundles import removals, revisions, rollout
from sync.bundles.core.schedule import DeliveryState, Priority
from sync.bundles.core.waves import GATES
from sync.bundles.models.bundles import Bundle, Delivery
from sync.bundles.queries import status
from sync.bundles.rollout import advance
from sync.common.core.errors import Refused


@transaction.atomic
def pause(name: str, actor: str, reason: str = "") -> None:
    """Nothing of the bundle is written to or removed from any cluster, until it is resumed."""
    bundle = status.find(name)
    OperatorAction.record(actor, "pause bundle", name, reason)
    Bundle.objects.filter(pk=bundle.pk).update(paused_by=actor)
    Delivery.objects.filter(bundle=bundle).update(generation=F("generation") + 1)  # stops a run before its next write
    advance(bundle.pk)


@transaction.atomic
def resume(name: str, actor: str, reason: str = "") -> None:
    """After a pause; or past the clusters that stopped the rollout, which are still retried."""
    bundle = status.find(name)
    OperatorAction.record(actor, "resume bundle", name, reason)
    if not bundle.paused_by:
        stopping = rollout.stopping(bundle.target.rollout.health_gate)
        Delivery.objects.filter(stopping, bundle=bundle).wake(Priority.RETRY, tolerated=True)
    rollout.lift_pause(bundle)
    advance(bundle.pk)


@transaction.atomic
def promote(name: str, actor: str, reason: str = "", *, revision: int | None = None, wave: int | None = None) -> str:
    """Let the revision go beyond the wave that it waits at, and return that wave's title.

    `revision` and `wave` are the numbers that the operator saw, so that a repeated request opens no second gate.
    """
    bundle = Bundle.objects.select_for_update().get(pk=status.find(name).pk)
    assert bundle.revision is not None
    if revision not in (None, bundle.revision.number):
        raise Refused(f"Bundle {name} is at revision {bundle.revision.number}, not {revision}. Look at it again.")
    gates = [(number, each) for number, each in enumerate(rollout.progress(bundle), 1) if each.state in GATES]
    if not bundle.gate:
        raise Refused(f"Bundle {name} is {status.summary(name).status}, and no wave waits to be promoted.")
    if not gates:
        raise Refused(f"Bundle {name} is not ready on all the clusters that have it. Promote it once it is.")
    number, waiting = gates[0]
    if wave not in (None, number):
        raise Refused(f"Bundle {name} waits at wave {number}, not {wave}. Look at it again.")
    OperatorAction.record(actor, "promote bundle", name, reason, revision=bundle.revision.number, wave=waiting.title)
    rollout.pass_wave(bundle, waiting)
    advance(bundle.pk)
    return waiting.title


@transaction.atomic
def sync(name: str, actor: str, reason: str = "") -> None:
    """Compare every object with every cluster now, and retry whatever waits."""
    bundle = status.find(name)
    if bundle.paused_by:
        raise Refused(f"Bundle {name} is paused, so nothing is checked or repaired. Resume it first.")
    deliveries = Delivery.objects.filter(bundle=bundle).exclude(state=DeliveryState.QUEUED)
    OperatorAction.record(actor, "sync bundle", name, reason)
    deliveries.wake(check_at=None)


@transaction.atomic
def delete(name: str, actor: str, reason: str = "") -> None:
    bundle = status.find(name)
    OperatorAction.record(actor, "delete bundle", name, reason)
    rollout.lift_pause(bundle)
    revisions.delete(bundle)


@transaction.atomic
def approve(bundle: Bundle, plan: str, actor: str, reason: str = "", *, keep: bool = False) -> int:
    """Let the held removals of exactly this plan go ahead; or, with `keep`, leave the objects and forget them."""
    held = status.held(bundle)
    if not held.plan:
        raise Refused(f"No removal of {bundle.name} waits for approval.")
    if plan != held.plan:
        raise Refused("The held removals are no longer the ones in that plan. Look at them again.")
    objects = [each.object for each in held.objects]
    OperatorAction.record(actor, "keep objects" if keep else "approve removals", bundle.name, reason, objects=objects)
    return removals.approve(status.held_items(bundle), bundle.policy, actor, keep=keep)


@transaction.atomic
def abandon(bundle: Bundle, clusters: Sequence[str], actor: str, reason: str) -> list[str]:
    """Stop waiting for clusters, by full name or ID, to confirm a removal. Return their full names."""
    leaving = Delivery.objects.filter(bundle=bundle, leaving_since__isnull=False)
    which, risk = f"that {bundle.name} is being removed from", "what was delivered stays on it"
    names = sorted({each.cluster for each in removals.abandon(leaving, clusters, reason, which=which, risk=risk)})
    OperatorAction.record(actor, "abandon clusters", bundle.name, reason, clusters=names)
    return names
