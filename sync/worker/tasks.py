"""The delivery queue's tasks. Their arguments only name the work: what to do is read when they run."""

from collections.abc import Callable

from sync.bundles import targets
from sync.bundles.core.schedule import Priority
from sync.bundles.delivery import cluster, dry_run
from sync.bundles.delivery.lanes import lane_name
from sync.bundles.models.delivery import Lane
from sync.locks import lock
from sync.worker.dispatch import hand_out


def deliver(name: str, managed: bool, up_to: int) -> None:
    _in_lane(lane_name(name, managed), lambda: cluster.deliver(name, managed, Priority(up_to)))


def align() -> None:
    _in_lane("align", targets.ensure_targets_current)


def preview(preview_id: int) -> None:
    _in_lane("preview", lambda: dry_run.run(preview_id))


def _in_lane(lane: str, work: Callable[[], None]) -> None:
    """After a failure the lane stays taken until it is found lost, which spaces out the attempts."""
    with lock(lane) as held:
        if not held:
            return
        work()
    Lane.objects.filter(name=lane).delete()
    hand_out()
