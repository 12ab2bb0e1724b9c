"""The delivery queue's tasks. Their arguments only name the work: what to do is read when they run."""

from collections.abc import Callable

from sync.bundles import targets
from sync.bundles.core.schedule import Priority
from sync.bundles.delivery import cluster, dry_run
from sync.bundles.delivery.due import cluster_lock
from sync.bundles.models.delivery import TaskSlot
from sync.locks import lock
from sync.worker.dispatch import hand_out


def deliver(name: str, managed: bool, up_to: int) -> None:
    _locked(cluster_lock(name, managed), lambda: cluster.deliver(name, managed, Priority(up_to)))


def align() -> None:
    _locked("align", targets.ensure_targets_current)


def preview(preview_id: int) -> None:
    _locked("preview", lambda: dry_run.run(preview_id))


def _locked(lock_name: str, work: Callable[[], None]) -> None:
    """After a failure the slot stays taken until it is found lost, which spaces out the attempts."""
    with lock(lock_name) as held:
        if not held:
            return
        work()
    TaskSlot.objects.filter(name=lock_name).delete()
    hand_out()
