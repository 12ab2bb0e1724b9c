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
    name: str  # a ClusterName
    short_name: str
    location: str
    server: str
    labels: Mapping[str, str]
    # These are empty while the cluster is known only from its Secret.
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


class ClusterName(NamedTuple):
    """ID.LOCATION.PROJECT, which is unique across fleets and is the name of the cluster's Secret."""

    short_name: str
    location: str
    project: str

    @classmethod
    def parse(cls, name: str) -> "ClusterName":
        """Parts that the text lacks are empty, so an ID alone is its own short name."""
        short_name, _, rest = name.partition(".")
        location, _, project = rest.partition(".")
        return cls(short_name, location, project)

    def __str__(self) -> str:
        return ".".join(self)


def differing(before: Mapping[_Key, object], after: Mapping[_Key, object]) -> list[_Key]:
    """The keys that were added, changed or dropped."""
    changed = [key for key, value in after.items() if before.get(key) != value]
    return changed + [key for key in before if key not in after]
