"""Finding removals in the prune preview."""

from dataclasses import dataclass

from sync.common.listing import Filter, one_of
from sync.guard.core.removals import ChangeKind, RemovalState
from sync.guard.queries.prune import PreviewItem, PrunePreview


@dataclass(frozen=True)
class RemovalFilter(Filter):
    q: str = ""  # part of the name of a cluster, scope or label that it touches
    state: str = ""
    kind: str = ""


def find_removals(preview: PrunePreview, wanted: RemovalFilter) -> list[PreviewItem]:
    state, text = one_of("state", wanted.state, list(RemovalState)), wanted.q.lower()
    kind = one_of("kind", wanted.kind, list(ChangeKind))
    return [
        item
        for item in preview.removals
        if state in ("", item.state)
        and kind in ("", item.kind)
        and (text in item.name.lower() or any(text in name for pair in item.bindings for name in pair))
    ]
