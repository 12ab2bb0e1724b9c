"""Clusters as operators name them: in full, or by an ID that only one has."""

from collections.abc import Collection, Iterable, Sequence

from sync.common.core.errors import Refused
from sync.fleet.core.topology import ClusterName


def full_name(asked: str, clusters: Iterable[str]) -> str | None:
    found = sorted(name for name in clusters if asked in (name, ClusterName.parse(name).short_name))
    if len(found) > 1:
        raise Refused(f"Several clusters are called {asked}. Name one of: {', '.join(found)}.")
    return found[0] if found else None


def one_each(asked: Sequence[str], clusters: Collection[str], described: str) -> list[str]:
    if not asked:
        raise Refused("Name a cluster.")
    names = set()
    for text in asked:
        if not (name := full_name(text, clusters)):
            raise Refused(f"{text!r} is no cluster {described}.")
        names.add(name)
    return sorted(names)
