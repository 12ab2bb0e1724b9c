"""Hands due deliveries to the workers: never more than can run, so that the most urgent is always next."""

from datetime import datetime, timedelta
from functools import lru_cache

from django.utils import timezone

from sync import config
from sync.access.grants import expire_due
from sync.bundles.core.schedule import Priority
from sync.bundles.delivery.due import due_tasks
from sync.bundles.models.bundles import Delivery
from sync.bundles.models.delivery import BEAT, Heartbeat, TaskSlot
from sync.bundles.targets import targeting
from sync.locks import lock
from sync.worker.queue import enqueue

_TRUST = timedelta(seconds=4)
_TASKS = "sync.worker.tasks"


def dispatch() -> None:
    """The ticker's entry point."""
    _beat(int(timezone.now().timestamp() / BEAT.total_seconds()))
    hand_out()


def hand_out() -> None:
    expire_due()
    now, ahead = timezone.now(), targeting()
    due = Delivery.objects.filter(due_at__lte=now)
    delivering = not ahead.observing and due.exists()
    if ahead.targets_current and not delivering and not ahead.previews:
        return
    with lock("delivery-dispatch") as held:
        if not held:
            return
        slots = _Slots(now)
        ready = list(due_tasks(due, now)) if delivering else []
        for each in ready:
            if each.priority is Priority.REVOCATION:
                slots.fill(each.lock_name, "deliver", each.cluster, each.managed, each.priority.value, urgent=True)
        if not ahead.targets_current:
            slots.fill("align", "align", urgent=True)
        if ahead.previews:
            slots.fill("preview", "preview", min(ahead.previews))
        for each in ready:
            # A task for a change does not go on to checks, which may have to wait for the budget.
            slots.fill(each.lock_name, "deliver", each.cluster, each.managed, each.priority.value)


@lru_cache(maxsize=1)
def _beat(_period: int) -> None:
    if not Heartbeat.objects.update(at=timezone.now()):
        Heartbeat.objects.get_or_create(pk=1, defaults={"at": timezone.now()})


class _Slots:
    def __init__(self, now: datetime) -> None:
        self._until = now + _TRUST
        self._busy = {slot.name: slot.urgent for slot in TaskSlot.objects.all() if self._is_alive(slot, now)}

    def fill(self, lock_name: str, task: str, *arguments: object, urgent: bool = False) -> None:
        """One worker is kept for urgent work."""
        workers = config.current().delivery_workers
        ordinary = sum(not each for each in self._busy.values())
        if lock_name in self._busy or len(self._busy) >= workers or (not urgent and ordinary >= workers - 1):
            return
        self._busy[lock_name] = urgent
        TaskSlot.objects.create(name=lock_name, urgent=urgent, trusted_until=self._until)
        enqueue(f"{_TASKS}.{task}", *arguments, queue="delivery")

    def _is_alive(self, slot: TaskSlot, now: datetime) -> bool:
        if slot.trusted_until > now:
            return True
        row = TaskSlot.objects.filter(name=slot.name)
        with lock(slot.name) as lost:
            if lost:
                row.delete()
            else:
                row.update(trusted_until=self._until)
        return not lost
