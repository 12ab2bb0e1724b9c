"""Many threads that mostly wait on the network, and share one database connection.

Only one thread of a group runs at a time. It lets the next one run whenever it waits, so whatever waits in such a
thread must do so through this module.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, connections

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_thread = threading.local()


class SharedConnection:
    def __init__(self) -> None:
        self.connection = connections.create_connection(DEFAULT_DB_ALIAS)
        self.connection.inc_thread_sharing()
        self.lock = threading.Lock()

    @contextmanager
    def used(self) -> Iterator[None]:
        with self.lock:
            connections[DEFAULT_DB_ALIAS], _thread.shared = self.connection, self
            try:
                yield
            finally:
                _thread.shared = None
                if self.connection.errors_occurred:
                    self.connection.close_if_unusable_or_obsolete()


@contextmanager
def waiting() -> Iterator[None]:
    """Let the group's other threads run. The code inside must not use the database."""
    shared: SharedConnection | None = getattr(_thread, "shared", None)
    if shared is None or shared.connection.in_atomic_block:
        yield
        return
    _thread.shared = None
    shared.lock.release()
    try:
        yield
    finally:
        shared.lock.acquire()
        _thread.shared = shared


def sleep(seconds: float) -> None:
    with waiting():
        time.sleep(seconds)


def in_parallel(function: Callable[[_Item], _Result], items: Sequence[_Item], limit: int) -> list[_Result]:
    """For requests. Each call sees the caller's context variables, such as its lease and its span."""
    if len(items) < 2:
        return [function(item) for item in items]
    context = copy_context()
    with waiting(), ThreadPoolExecutor(limit) as pool:
        return list(pool.map(lambda item: context.copy().run(function, item), items))
