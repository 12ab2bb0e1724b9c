"""One request budget per fleet, shared by all workers: no minute holds more, however the requests bunch."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from django.db import connections, transaction

from sync import config
from sync.bundles.core.schedule import Priority
from sync.bundles.models.delivery import Spending

# A minute, and the second in which a request may be sent after it was counted.
WINDOW_SECONDS = 61
_THROTTLE_SECONDS = 2
_PAUSE_SECONDS = 0.25


def room(spending: Spending, priority: Priority, now: float) -> int:
    """How many requests work of this priority may send now."""
    if priority.share < 1 and now < spending.throttled_until:
        return 0
    allowed = max(1, int(config.current().gateway_requests_per_minute * priority.share))
    return max(0, allowed - sum(_recent(spending, now).values()))


def _recent(spending: Spending, now: float) -> dict[str, int]:
    return {second: count for second, count in spending.seconds.items() if int(second) + 1 > now - WINDOW_SECONDS}


class Budget:
    """The pacer of one task. `awaited` tells the priority of the work that is queued behind the task."""

    def __init__(self, project: str, priority: Priority, awaited: Callable[[], Priority] | None = None) -> None:
        self.priority = priority
        self._project, self._awaited = project, awaited
        self._credit, self._credit_until, self._refused_until = 0, 0.0, 0.0
        self._turn = threading.Lock()
        # Requests come from many threads, and each would otherwise open a database connection.
        self._clerk = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clerk.submit(connections.close_all)
        self._clerk.shutdown()

    def spend(self, *, urgent: bool = False) -> None:
        while not self._take(urgent):
            time.sleep(_PAUSE_SECONDS)

    def _take(self, urgent: bool) -> bool:
        with self._turn:
            if time.time() > self._credit_until:
                self._credit = 0
            # One refusal answers all the threads that wait, for a while.
            if not self._credit and (urgent or time.time() >= self._refused_until):
                self._credit = self._clerk.submit(self._draw, Priority.REVOCATION if urgent else self.priority).result()
                self._credit_until = time.time() + 1
                self._refused_until = 0 if self._credit else time.time() + _PAUSE_SECONDS
            if not self._credit:
                return False
            self._credit -= 1
            return True

    def throttled(self) -> None:
        row = Spending.objects.filter(project=self._project)
        self._clerk.submit(row.update, throttled_until=time.time() + _THROTTLE_SECONDS).result()

    def _draw(self, priority: Priority) -> int:
        # Several at a time only from a budget so large that what is left unused does not matter.
        block = max(1, min(64, int(config.current().gateway_requests_per_minute) // 1_000))
        with transaction.atomic():
            spending, _ = Spending.objects.select_for_update().get_or_create(project=self._project)
            now = time.time()
            available = room(spending, priority, now)
            if not available and self._awaited:
                available = room(spending, self._awaited(), now)
            if drawn := min(block, available):
                spending.seconds = _recent(spending, now)
                spending.seconds[str(int(now))] = spending.seconds.get(str(int(now)), 0) + drawn
                spending.save(update_fields=["seconds"])
            return drawn
