"""Finding removals in the prune preview."""

from dataclasses import dataclass

from sync.core.removals import ChangeKind, State
from sync.queries.listing import Filter, one_of
from sync.queries.prune import Item, Preview


@dataclass(frozen=True)
class RemovalFilter(Filter):
    q: str = ""  # part of the name of a cluster, scope or label that it touches
    state: str = ""
    kind: str = ""


def find_removals(preview: Preview, wanted: RemovalFilter) -> list[Item]:
    state, text = one_of("state", wanted.state, list(State)), wanted.q.lower()
    kind = one_of("kind", wanted.kind, list(ChangeKind))
    return [
        item
        for item in preview.removals
        if state in ("", item.state)
        and kind in ("", item.kind)
        and (text in item.name.lower() or any(text in name for pair in item.bindings for name in pair))
    ]
