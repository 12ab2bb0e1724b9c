"""A fleet's clusters, scopes and bindings. Named tuples, as a pass builds and compares tens of thousands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, TypeVar

_Key = TypeVar("_Key")


class Kind(StrEnum):
    MEMBERSHIP = "membership"
    SCOPE = "scope"
    BINDING = "binding"


class Cluster(NamedTuple):
    name: str  # ID.LOCATION.PROJECT: unique across fleets, and the name of its Secret
    short_name: str
    location: str
    server: str
    labels: Mapping[str, str]
    # These are empty while only a Secret vouches for the cluster.
    uid: str = ""
    platform: str = ""
    state: str = ""
    cluster_missing: bool = False


class Scope(NamedTuple):
    name: str
    labels: Mapping[str, str]
    uid: str = ""
    created_at: datetime | None = None
    # Never seen with a cluster, nor seen being created: an empty answer needs approval.
    unconfirmed: bool = False


Pair = tuple[str, str]  # cluster name, scope name


@dataclass(frozen=True)
class Topology:
    clusters: Mapping[str, Cluster] = field(default_factory=dict)
    scopes: Mapping[str, Scope] = field(default_factory=dict)
    # Several of Google's bindings can join one pair; the value holds their IDs.
    bindings: Mapping[Pair, tuple[str, ...]] = field(default_factory=dict)

    def scopes_by_cluster(self) -> dict[str, list[str]]:
        scopes: dict[str, list[str]] = {name: [] for name in self.clusters}
        for cluster, scope in self.bindings:
            scopes[cluster].append(scope)
        return scopes

    def clusters_by_scope(self) -> dict[str, list[str]]:
        clusters: dict[str, list[str]] = {name: [] for name in self.scopes}
        for cluster, scope in self.bindings:
            clusters[scope].append(cluster)
        return clusters


def cluster_name(short_name: str, location: str, project: str) -> str:
    return f"{short_name}.{location}.{project}"


def location_of(cluster: str) -> str:
    return cluster.split(".")[1]


def differing(before: Mapping[_Key, object], after: Mapping[_Key, object]) -> list[_Key]:
    """The keys that were added, changed or dropped."""
    changed = [key for key, value in after.items() if before.get(key) != value]
    return changed + [key for key in before if key not in after]
