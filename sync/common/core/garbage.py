import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collections() -> Iterator[None]:
    """For work that makes very many objects and no cycles. Searching them would cost as much as the work."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
