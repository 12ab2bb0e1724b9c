"""Finding clusters."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from typing import Annotated

from sync.common.core import selectors
from sync.common.core.errors import Refused
from sync.common.core.shapes import Choices, api_name
from sync.common.listing import BadFilter, Filter, one_of, sort_rows
from sync.fleet.queries.moments import travel
from sync.fleet.queries.tenancy import Tenancy, TenantCluster, tenancy
from sync.tenancy.queries.statuses import CLUSTER_STATUSES, Statuses, load_statuses


@dataclass(frozen=True)
class ClusterSelection(Filter):
    """Which clusters; the list and the map share it."""

    q: str = ""  # part of the name
    selector: str = ""  # a Kubernetes label selector, on the membership's labels
    label: str = ""  # exact "key=value" or "!key" terms; unlike a selector, it takes any label that Google allows
    location: str = ""
    project: str = ""
    scope: str = ""  # several, separated by commas, must all be bound
    scope_set: str = ""  # from scope_set_id
    status: str = ""
    at: str = ""


@dataclass(frozen=True)
class ClusterFilter(ClusterSelection):
    sort: str = "name"


@api_name("Cluster")
@dataclass(frozen=True, kw_only=True)
class ClusterRow(TenantCluster):
    status: Annotated[str, Choices(CLUSTER_STATUSES)]


COLUMNS = [each.name for each in fields(ClusterRow)]


@dataclass(frozen=True)
class FoundClusters:
    at: datetime | None
    tenancy: Tenancy
    statuses: Statuses
    clusters: list[TenantCluster]

    def row(self, cluster: TenantCluster) -> ClusterRow:
        return ClusterRow(**vars(cluster), status=self.statuses.of_cluster(cluster))

    def count_by_status(self) -> dict[str, int]:
        counts = Counter(map(self.statuses.of_cluster, self.clusters))
        return {status: counts[status] for status in CLUSTER_STATUSES if counts[status]}

    def rows(self) -> list[ClusterRow]:
        return [self.row(cluster) for cluster in self.clusters]

    def table(self) -> list[tuple[object, ...]]:
        """In the order of COLUMNS."""
        return [*map(attrgetter(*COLUMNS), self.rows())]


def find_clusters(wanted: ClusterFilter) -> FoundClusters:
    found = select_clusters(wanted)
    keys: dict[str, Callable[[TenantCluster], object]] = {
        "name": attrgetter("name"),
        "location": attrgetter("location"),
        "project": attrgetter("project"),
        "scopes": lambda cluster: len(cluster.scopes),
        "status": lambda cluster: CLUSTER_STATUSES.index(found.statuses.of_cluster(cluster)),
    }
    return FoundClusters(found.at, found.tenancy, found.statuses, sort_rows(found.clusters, wanted.sort, keys))


def select_clusters(wanted: ClusterSelection) -> FoundClusters:
    moment = travel(wanted.at, wanted.project)
    fleet = tenancy(moment)
    state = load_statuses(fleet, moment)
    clusters = list(fleet.clusters.values())
    one_of("project", wanted.project, fleet.projects)
    for test in _tests(wanted, state):
        clusters = list(filter(test, clusters))
    return FoundClusters(moment, fleet, state, clusters)


def label_test(text: str) -> Callable[[Mapping[str, str]], bool]:
    try:
        selector = selectors.parse(text)
    except Refused as error:
        raise BadFilter("selector", str(error)) from None
    return lambda labels: selectors.matches(selector, labels)


@lru_cache(maxsize=20_000)
def scope_set_id(project: str, scopes: tuple[str, ...]) -> str:
    """A short name for a set of scopes, which may itself be too long for a URL."""
    return hashlib.blake2b(" ".join((project, *scopes)).encode(), digest_size=8).hexdigest()


def _tests(wanted: ClusterSelection, state: Statuses) -> Iterator[Callable[[TenantCluster], bool]]:
    if text := wanted.q.lower():
        yield lambda cluster: text in cluster.name
    if wanted.location:
        yield lambda cluster: cluster.location == wanted.location
    if wanted.project:
        yield lambda cluster: cluster.project == wanted.project
    if wanted.scope:
        scopes = {name.strip() for name in wanted.scope.split(",")}
        yield lambda cluster: scopes.issubset(cluster.scopes)
    if wanted.scope_set:
        yield lambda cluster: scope_set_id(cluster.project, cluster.scopes) == wanted.scope_set
    if one_of("status", wanted.status, CLUSTER_STATUSES):
        # "unbound" finds every cluster without a scope, also one whose status is worse.
        unbound = wanted.status == "unbound"
        yield lambda cluster: not cluster.scopes if unbound else state.of_cluster(cluster) == wanted.status
    if wanted.label:
        terms = [_exact_term(term) for term in wanted.label.split(",")]
        yield lambda cluster: all(cluster.labels.get(key) == value for key, value in terms)
    if wanted.selector:
        matches = label_test(wanted.selector)
        yield lambda cluster: matches(cluster.labels)


def _exact_term(term: str) -> tuple[str, str | None]:
    key, equals, value = term.partition("=")
    if not key.removeprefix("!") or bool(equals) == key.startswith("!"):
        raise BadFilter("label", f"{term!r} is neither key=value nor !key.")
    return (key, value) if equals else (key[1:], None)
