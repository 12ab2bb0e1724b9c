"""One request budget per fleet, shared by all workers: no minute holds more, however the requests bunch."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from django.db import connections, transaction

from sync import config
from sync.bundles.core.schedule import Priority
from sync.bundles.models.delivery import GatewayUsage

# A minute, and the second in which a request may be sent after it was counted.
WINDOW_SECONDS = 61
_THROTTLE_SECONDS = 2
_PAUSE_SECONDS = 0.25


def room(usage: GatewayUsage, priority: Priority, now: float) -> int:
    """How many requests work of this priority may send now."""
    if priority.share < 1 and now < usage.throttled_until:
        return 0
    allowed = max(1, int(config.current().gateway_requests_per_minute * priority.share))
    return max(0, allowed - sum(_recent(usage, now).values()))


def _recent(usage: GatewayUsage, now: float) -> dict[str, int]:
    return {second: count for second, count in usage.seconds.items() if int(second) + 1 > now - WINDOW_SECONDS}


class Budget:
    """Paces one task's requests. It may borrow `queued_priority`, that of the work which waits behind the task."""

    def __init__(self, project: str, priority: Priority, queued_priority: Callable[[], Priority] | None = None) -> None:
        self.priority = priority
        self._project, self._queued_priority = project, queued_priority
        self._credit, self._credit_until, self._refused_until = 0, 0.0, 0.0
        self._lock = threading.Lock()
        # Requests come from many threads, and each would otherwise open a database connection.
        self._database_thread = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database_thread.submit(connections.close_all)
        self._database_thread.shutdown()

    def spend(self, *, urgent: bool = False) -> None:
        while not self._take(urgent):
            time.sleep(_PAUSE_SECONDS)

    def _take(self, urgent: bool) -> bool:
        with self._lock:
            if time.time() > self._credit_until:
                self._credit = 0
            # After a refusal, the other waiting threads do not ask the database again for a moment.
            if not self._credit and (urgent or time.time() >= self._refused_until):
                self._credit = self._database_thread.submit(
                    self._draw, Priority.REVOCATION if urgent else self.priority
                ).result()
                self._credit_until = time.time() + 1
                self._refused_until = 0 if self._credit else time.time() + _PAUSE_SECONDS
            if not self._credit:
                return False
            self._credit -= 1
            return True

    def throttled(self) -> None:
        row = GatewayUsage.objects.filter(project=self._project)
        self._database_thread.submit(row.update, throttled_until=time.time() + _THROTTLE_SECONDS).result()

    def _draw(self, priority: Priority) -> int:
        # Reserve several requests at once only if the budget is so large that unused ones do not matter.
        block = max(1, min(64, int(config.current().gateway_requests_per_minute) // 1_000))
        with transaction.atomic():
            usage, _ = GatewayUsage.objects.select_for_update().get_or_create(project=self._project)
            now = time.time()
            available = room(usage, priority, now)
            if not available and self._queued_priority:
                available = room(usage, self._queued_priority(), now)
            if drawn := min(block, available):
                usage.seconds = _recent(usage, now)
                usage.seconds[str(int(now))] = usage.seconds.get(str(int(now)), 0) + drawn
                usage.save(update_fields=["seconds"])
            return drawn
