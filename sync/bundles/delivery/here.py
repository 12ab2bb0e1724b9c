"""Delivering in the calling process, for commands that run while no worker does."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from time import sleep

from django.db import connections
from django.utils import timezone

from sync import config
from sync.bundles.delivery import cluster
from sync.bundles.delivery.due import DueTask, due_tasks
from sync.bundles.models.bundles import Delivery
from sync.bundles.targets import ensure_targets_current, targeting
from sync.locks import lock

_PAUSE_SECONDS = 0.1


def work(*bundles: str) -> Iterator[bool]:
    """Run what is due, of these bundles or of all, without end. Yields often, and says whether any is running."""
    deliveries = Delivery.objects.filter(bundle__name__in=bundles) if bundles else Delivery.objects.all()
    workers = config.current().delivery_workers
    running: dict[str, Future[None]] = {}
    with ThreadPoolExecutor(workers) as pool:
        while True:
            ensure_targets_current()
            now = timezone.now()
            for due in () if targeting().observing else due_tasks(deliveries.filter(due_at__lte=now), now):
                if due.lock_name not in running and len(running) < workers:
                    running[due.lock_name] = pool.submit(_deliver, due)
            yield bool(running)
            if not running:
                sleep(_PAUSE_SECONDS)
            wait(running.values(), 5 * _PAUSE_SECONDS, FIRST_COMPLETED)
            for lock_name in [lock_name for lock_name, future in running.items() if future.done()]:
                running.pop(lock_name).result()


def _deliver(due: DueTask) -> None:
    try:
        with lock(due.lock_name, wait=True):
            cluster.deliver(due.cluster, due.managed, due.priority)
    finally:
        connections.close_all()
