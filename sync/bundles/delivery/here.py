"""Delivering in the calling process, for commands that run while no worker does."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from time import sleep

from django.db import connections
from django.utils import timezone

from sync import config
from sync.bundles.delivery import cluster
from sync.bundles.delivery.lanes import Due, due_lanes
from sync.bundles.models.bundles import Delivery
from sync.bundles.targets import ensure_targets_current, targeting
from sync.locks import lock

_PAUSE_SECONDS = 0.1


def work(*bundles: str) -> Iterator[bool]:
    """Run what is due, of these bundles or of all, without end. Yields often, and says whether any is in hand."""
    deliveries = Delivery.objects.filter(bundle__name__in=bundles) if bundles else Delivery.objects.all()
    workers = config.current().delivery_workers
    running: dict[str, Future[None]] = {}
    with ThreadPoolExecutor(workers) as pool:
        while True:
            ensure_targets_current()
            now = timezone.now()
            for due in () if targeting().observing else due_lanes(deliveries.filter(due_at__lte=now), now):
                if due.lane not in running and len(running) < workers:
                    running[due.lane] = pool.submit(_deliver, due)
            yield bool(running)
            if not running:
                sleep(_PAUSE_SECONDS)
            wait(running.values(), 5 * _PAUSE_SECONDS, FIRST_COMPLETED)
            for lane in [lane for lane, future in running.items() if future.done()]:
                running.pop(lane).result()


def _deliver(due: Due) -> None:
    try:
        with lock(due.lane, wait=True):
            cluster.deliver(due.cluster, due.managed, due.priority)
    finally:
        connections.close_all()
