"""One delivery's record of what is on its cluster, with the history that goes with each change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from sync.bundles.core import marks
from sync.bundles.core.planning import Known, Planner
from sync.bundles.core.preview import object_diff
from sync.bundles.core.readiness import why_unready
from sync.bundles.delivery.notes import change
from sync.bundles.models.bundles import Delivery, Item, Presence
from sync.fleet.models.history import Change
from sync.kube.core import managers
from sync.kube.core.steps import WRITES, Obj, Outcome, Ref, Step

_KEY = ["delivery", "group", "kind", "namespace", "name"]
_STATE = [field.name for field in Item._meta.concrete_fields if field.name not in ("id", "approved_by", *_KEY)]
_LEFTOVERS = "it also has fields set by"
_IN_STEP = WRITES | {Outcome.UNCHANGED}


class Interrupted(Exception):
    """The delivery stays due, and starts again from what is wanted then."""


def claims_on(cluster: str, other_than: str) -> dict[Ref, str]:
    """The objects that other bundles hold on a cluster."""
    rows = Item.objects.filter(delivery__cluster=cluster, claimed=True).exclude(delivery__bundle__name=other_than)
    return {Ref(*row[1:]): row[0] for row in rows.values_list("delivery__bundle__name", *Ref._fields)}


def known_of(items: dict[Ref, Item]) -> dict[Ref, Known]:
    return {ref: Known(item.uid, item.fingerprint, item.hash) for ref, item in items.items() if item.claimed}


class Inventory:
    def __init__(self, delivery: Delivery) -> None:
        self.delivery = delivery
        self.items = {item.ref: item for item in delivery.items.all()}

    def in_step(self, ref: Ref, desired: Obj) -> bool:
        """Whether nothing but drift could call for another look at it."""
        item = self.items.get(ref)
        return bool(item and item.hash == marks.mark(desired, marks.HASH) and not item.unready)

    def remarks(self) -> dict[str, str]:
        """What is to be said of objects that are applied, as a delivery's fields."""
        items = sorted(self.items.items())
        unready = (f"{ref}: {item.unready}" for ref, item in items if item.unready)
        leftovers = (f"{ref}: {item.reason}" for ref, item in items if item.reason.startswith(_LEFTOVERS))
        return {"unready": next(unready, ""), "leftovers": next(leftovers, "")}

    def intend(self, steps: Sequence[Step]) -> None:
        """Call it before the steps are written. It refuses if something else is wanted by now."""
        delivery = self.delivery
        with transaction.atomic():
            current = Delivery.objects.filter(pk=delivery.pk, generation=delivery.generation)
            if not current.update(begun=delivery.wanted_id):
                raise Interrupted
            items = [self._item(step) for step in steps]
            for item in items:
                item.claimed, item.hash = True, ""
            self._save(items)

    def record(self, steps: Sequence[Step], planner: Planner) -> None:
        """What came of objects that the cluster should hold."""
        changed = []
        # Diffs take time, and on SQLite the transaction keeps every other writer waiting.
        news = [change for step in steps for change in self._news(self._item(step), step)]
        with self._recording() as history:
            history.extend(news)
            for step in steps:
                item = self._item(step)
                before = [getattr(item, name) for name in _STATE]
                self._update(item, step, planner)
                if before != [getattr(item, name) for name in _STATE]:
                    changed.append(item)
            self._save(changed)
            if any(item.approved_by for item in changed):
                names = [item.name for item in changed]
                self.delivery.items.filter(name__in=names, needs_approval=False).update(approved_by="")

    def record_removals(self, steps: Sequence[Step], *, approvable: bool = False) -> None:
        """What came of objects that should go. One that is gone, or is not ours to delete, leaves the inventory."""
        if not steps:
            return
        staying, gone = [], []
        with self._recording() as history:
            for step in steps:
                item = self.items[step.ref]
                if item.claimed:
                    history.extend(self._news(item, step))
                if step.live and step.outcome is not Outcome.UNCHANGED:
                    self._see(item, step.live)
                if step.outcome in _IN_STEP:
                    self._see(item, None)
                    gone.append(self.items.pop(step.ref).pk)
                else:
                    item.outcome, item.reason, item.hash, item.unready = step.outcome, step.reason, "", ""
                    item.needs_approval = approvable
                    staying.append(item)
            self._save(staying)
            Item.objects.filter(pk__in=gone).delete()

    def _update(self, item: Item, step: Step, planner: Planner) -> None:
        item.outcome, item.reason, item.needs_approval, item.hash = step.outcome, step.reason, False, ""
        if step.desired is None:
            return  # it could not be read
        live = step.written or step.live
        ours = live if live and (step.written or not planner.objection(live)) else None
        if live:
            item.claimed = ours is not None
        self._see(item, ours, just_made=step.outcome in (Outcome.CREATED, Outcome.RECREATED))
        item.api_version = step.desired["apiVersion"]
        item.unready = ""
        if step.outcome not in _IN_STEP:
            return
        item.hash = marks.mark(step.desired, marks.HASH)
        if live:
            item.fingerprint, item.unready = planner.owner.fingerprint(live), why_unready(live)
            if ours and (others := managers.other_managers(live)):
                item.reason = f"{_LEFTOVERS} {', '.join(others)}"

    def _see(self, item: Item, live: Obj | None, *, just_made: bool = False) -> None:
        """Note which object of ours, if any, now has the item's name."""
        uid = live["metadata"]["uid"] if live else ""
        if uid == item.uid:
            return
        delivery, now = self.delivery, timezone.now()
        if delivery.managed:
            key = {"bundle": delivery.bundle.name, "cluster": delivery.cluster, **item.ref._asdict()}
            Presence.objects.filter(**key, until=None).update(until=now)
            if live:
                # One that is found, and was not seen being made, dates from a write that a crash cut short.
                since = now if just_made else min(now, datetime.fromisoformat(live["metadata"]["creationTimestamp"]))
                Presence.objects.create(**key, cluster_uid=delivery.cluster_uid, since=since)
        item.uid = uid

    def _news(self, item: Item, step: Step) -> list[Change]:
        """A history row, unless nothing happened or the same trouble goes on."""
        repeated = step.outcome not in WRITES and (item.outcome, item.reason) == (step.outcome, step.reason)
        if repeated or (step.outcome is Outcome.UNCHANGED and (step.desired or not step.reason)):
            return []
        diff = object_diff(step.live, step.written) if step.live and step.written else ""
        return [change(self.delivery, step.outcome, step.ref, step.reason, diff)]

    @contextmanager
    def _recording(self) -> Iterator[list[Change]]:
        history: list[Change] = []
        with transaction.atomic():
            if not Delivery.objects.select_for_update().filter(pk=self.delivery.pk).exists():
                raise Interrupted  # it was abandoned meanwhile
            yield history
            Change.objects.bulk_create(history)

    def _item(self, step: Step) -> Item:
        if step.ref not in self.items:
            version = step.desired["apiVersion"] if step.desired else ""
            self.items[step.ref] = Item(delivery=self.delivery, api_version=version, **step.ref._asdict())
        return self.items[step.ref]

    def _save(self, items: list[Item]) -> None:
        # Without their IDs, so that new and known rows go in one statement; that brings the IDs back.
        for item in items:
            item.pk = None
        Item.objects.bulk_create(items, update_conflicts=True, unique_fields=_KEY, update_fields=_STATE)
