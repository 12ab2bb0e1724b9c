"""The published topology of every fleet, now or at a past moment, kept in memory until a fleet's version changes."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cache, cached_property, lru_cache
from typing import Annotated, Any, NamedTuple

import orjson
from django.db.models import F, TextField
from django.db.models.functions import Cast

from sync.fleet.models.fleet import Fleet
from sync.fleet.models.topology import Binding, Membership, Scope

ScopeKey = tuple[str, str]  # project number, scope name


@dataclass(frozen=True, kw_only=True)
class ClusterFacts:
    """What the list, the CSV file, a cluster's page and the API all show. Read from a membership, by name."""

    name: Annotated[str, "ID.LOCATION.PROJECT, which also names its Secret"]
    short_name: str
    project: str
    location: str
    platform: str
    labels: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class TenantCluster(ClusterFacts):
    scopes: tuple[str, ...]


class TenantScope(NamedTuple):
    name: str
    project: str
    labels: Mapping[str, str]
    clusters: tuple[str, ...]


@dataclass(frozen=True)
class Tenancy:
    """Shared between requests: never change one. Clusters and scopes are in name order."""

    projects: tuple[str, ...]
    clusters: Mapping[str, TenantCluster]
    scopes: Mapping[ScopeKey, TenantScope]
    # A cache for values derived from it, which is dropped together with it.
    memo: dict[Hashable, Any] = field(default_factory=dict, compare=False)

    @cached_property
    def locations(self) -> list[str]:
        return sorted({cluster.location for cluster in self.clusters.values()})

    @cached_property
    def label_keys(self) -> list[str]:
        return sorted({key for cluster in self.clusters.values() for key in cluster.labels})

    @cached_property
    def bindings(self) -> int:
        return sum(len(scope.clusters) for scope in self.scopes.values())

    @cached_property
    def unbound(self) -> int:
        return sum(not cluster.scopes for cluster in self.clusters.values())

    @cached_property
    def empty_scopes(self) -> int:
        return sum(not scope.clusters for scope in self.scopes.values())


def tenancy(moment: datetime | None = None) -> Tenancy:
    stored = dict(Fleet.objects.values_list("project", "version"))
    # A fleet that is no longer configured has a past, but nothing of it is published now.
    projects = sorted({*Fleet.served(), *(stored if moment else ())})
    versions = tuple((project, stored.get(project, "")) for project in projects)
    if not all(version for _, version in versions):
        return _load(versions, moment)
    return (_past if moment else _present)(versions, moment)


def _load(versions: tuple[tuple[str, str], ...], moment: datetime | None) -> Tenancy:
    # Most clusters share their labels with others, so each distinct text is decoded once.
    decode, as_text = cache(orjson.loads), Cast("labels", TextField())
    columns = [each.name for each in fields(ClusterFacts) if each.name not in ("project", "labels")]
    projects = tuple(project for project, _ in versions)
    memberships = Membership.objects.at(moment).filter(fleet__in=projects)
    members: dict[str, Any] = {
        row["name"]: row for row in memberships.values(*columns, project=F("fleet_id"), labels_text=as_text)
    }
    for row in members.values():
        row["labels"] = decode(row.pop("labels_text"))
    scopes = sorted(Scope.objects.at(moment).filter(fleet__in=projects).values_list("name", "fleet_id", as_text))
    clusters_of: dict[ScopeKey, list[str]] = {(project, name): [] for name, project, _ in scopes}
    scopes_of = defaultdict(list)
    for cluster, scope in Binding.objects.at(moment).values_list("cluster", "scope"):
        # A pass may commit between these queries; its new version then replaces this reading.
        if cluster in members and (bound := clusters_of.get((members[cluster]["project"], scope))) is not None:
            bound.append(cluster)
            scopes_of[cluster].append(scope)
    return Tenancy(
        projects,
        {name: TenantCluster(**members[name], scopes=tuple(sorted(scopes_of[name]))) for name in sorted(members)},
        {
            (project, name): TenantScope(name, project, decode(text), tuple(sorted(clusters_of[project, name])))
            for name, project, text in scopes
        },
    )


# Two caches, so that travelling in time never evicts the present.
_present = lru_cache(maxsize=1)(_load)
_past = lru_cache(maxsize=3)(_load)
