"""Removes what a delivery made and no longer wants, unless something says not to."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from django.db import transaction

from sync.bundles.delivery.job import DeliveryRun, chunks
from sync.bundles.delivery.plans import plan_removals
from sync.bundles.models.bundles import Delivery, Item, Revision
from sync.common.core.modes import Mode
from sync.fleet.models.fleet import Fleet
from sync.guard.models import current_controls
from sync.kube.apply import apply_steps
from sync.kube.core import kinds
from sync.kube.core.steps import Failure, Outcome, Ref, Step


def prune(job: DeliveryRun, keep: Collection[Ref]) -> list[Step]:
    delivery, inventory = job.delivery, job.inventory
    extra = [ref for ref in inventory.items if ref not in keep]
    if extra and not delivery.leaving_since and delivery.wanted_id != delivery.bundle.revision_id:
        # The rollout is on its way here with a revision that may want them.
        coming = Revision.objects.only("refs").get(pk=delivery.bundle.revision_id or 0).ref_set()
        extra = [ref for ref in extra if not _among(ref, coming)]
    if not extra:
        return []
    inventory.record_removals([Step(Outcome.UNCHANGED, ref, "") for ref in extra if not inventory.items[ref].claimed])
    claimed = [ref for ref in extra if ref in inventory.items]
    if not delivery.managed and (heirs := next_owners(delivery.cluster, delivery.bundle.name, claimed)):
        _hand_over(job, heirs)
    extra = [ref for ref in claimed if ref in inventory.items]
    stop, needs_approval = _holds(delivery)
    refused = {ref for ref in extra if stop or (needs_approval and not inventory.items[ref].approved_by)}
    done = [Step(Outcome.HELD, ref, stop or f"needs approval: {needs_approval}") for ref in extra if ref in refused]
    inventory.record_removals(done, approvable=not stop)
    versions = {ref: inventory.items[ref].api_version for ref in extra if ref not in refused}
    leaving = Delivery.objects.filter(cluster=delivery.cluster, managed=True, leaving_since__isnull=False)
    share = delivery.managed and leaving.exclude(pk=delivery.pk).exists()
    for chunk in chunks(plan_removals(job.reader, job.planner, versions, why_removed(delivery), share=share)):
        results = _remove(job, chunk)
        done += results
        # What is still being deleted may need the controller or the role that would go next.
        troubles = {step.trouble for step in results}
        if Failure.UNREACHABLE in troubles or (Failure.WAITING in troubles and not delivery.managed):
            break
    return done


def why_removed(delivery: Delivery) -> str:
    if delivery.bundle.deleting_since:
        return "it was revoked" if delivery.managed else "the bundle is deleted"
    return "the cluster left the bundle's target" if delivery.leaving_since else "it was dropped from the bundle"


def _holds(delivery: Delivery) -> tuple[str, str]:
    """Why nothing may be removed, and why removals need approval."""
    by_topology = delivery.leaving_since and not delivery.bundle.deleting_since
    if delivery.managed and not by_topology:
        return "", ""
    controls = current_controls()
    if controls.shields(delivery.cluster):
        return "removals are frozen" if controls.frozen else "the cluster is protected", ""
    if by_topology and _in_doubt(delivery):
        return "", "the fleet's topology is not fully known"
    return "", "the mode is no-prune" if controls.mode is not Mode.FULL else delivery.hold


def _in_doubt(delivery: Delivery) -> bool:
    fleet = Fleet.objects.get(pk=delivery.project)
    return bool(fleet.imported_at is None or not fleet.version or fleet.unverified)


def next_owners(cluster: str, bundle: str, refs: Collection[Ref]) -> dict[Ref, tuple[int, str]]:
    """For each of a bundle's objects that another bundle wants on the cluster too: that delivery and bundle."""
    others = Delivery.objects.filter(cluster=cluster, leaving_since=None, managed=False).exclude(bundle__name=bundle)
    heirs: dict[Ref, tuple[int, str]] = {}
    for pk, name, listed in others.values_list("pk", "bundle__name", "bundle__revision__refs") if refs else ():
        # A bundle that lists no objects gets them per cluster, and only its inventory knows them.
        wants = {Ref(*ref) for ref in listed or Item.objects.filter(delivery=pk).values_list(*Ref._fields)}
        heirs |= {ref: (pk, name) for ref in refs if _among(ref, wants)}
    return heirs


def _among(ref: Ref, submitted: Collection[Ref]) -> bool:
    """The namespace of a kind that was unknown at submission may have been filled in since."""
    return ref in submitted or ref._replace(namespace="") in submitted


@transaction.atomic
def _hand_over(job: DeliveryRun, heirs: dict[Ref, tuple[int, str]]) -> None:
    steps = []
    for ref, (pk, name) in heirs.items():
        item = job.inventory.items[ref]
        state = {"api_version": item.api_version, "uid": item.uid, "claimed": True, "hash": ""}
        Item.objects.update_or_create(delivery_id=pk, **ref._asdict(), defaults=state)
        steps.append(Step(Outcome.UNCHANGED, ref, f"left in place: bundle {name} delivers it too"))
    job.inventory.record_removals(steps)
    Delivery.objects.filter(pk__in={pk for pk, _ in heirs.values()}, wanted__isnull=False).wake()


def _remove(job: DeliveryRun, steps: Sequence[Step]) -> list[Step]:
    checked = [_spared(job, step) for step in steps]
    held = [step for step in checked if step.outcome is Outcome.HELD and not step.trouble]
    job.inventory.record_removals(held, approvable=True)
    rest = [step for step in checked if step.outcome is not Outcome.HELD or step.trouble]
    if deletions := [step for step in rest if step.outcome is Outcome.DELETED and step.live]:
        job.inventory.intend([])
        # Deleting one grant's binding changes no other, so revocations go on sharing a list.
        if not job.delivery.managed:
            job.reader.forget()
        results = {step.ref: step for step in apply_steps(job.reader.member, deletions)}
        rest = [results.get(step.ref, step) for step in rest]
    job.inventory.record_removals(rest)
    if any(step.outcome is Outcome.DELETED for step in rest):
        job.after_writing()
    return held + rest


def _spared(job: DeliveryRun, step: Step) -> Step:
    kind, item = kinds.kind_of(step.ref), job.inventory.items[step.ref]
    if step.outcome is Outcome.UNCHANGED and not step.live and item.outcome == Outcome.HELD and item.uid:
        return replace(step, outcome=Outcome.DELETED, reason="the cluster confirms that it is gone")
    if step.outcome is not Outcome.DELETED or kind not in kinds.PRECIOUS or not step.live:
        return step
    # Deleting it would take along whatever is in it, or of its kind.
    defined = kinds.defined_by([step.live])
    for ref in (*job.planner.claims, *(ref for ref, each in job.inventory.items.items() if each.hash)):
        if kinds.kind_of(ref) in defined or (kind == kinds.NAMESPACE and ref.namespace == step.ref.name):
            return replace(step, outcome=Outcome.UNCHANGED, reason=f"left in place: {ref} still needs it")
    if item.approved_by and item.uid == step.live["metadata"]["uid"]:
        return replace(step, reason=f"{step.reason}; approved by {item.approved_by}")
    Item.objects.filter(pk=item.pk).update(approved_by="")
    return replace(step, outcome=Outcome.HELD, reason=kinds.needs_approval(step.ref))
