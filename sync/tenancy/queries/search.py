"""One search box for clusters and scopes."""

from dataclasses import dataclass

from sync.common.listing import Filter
from sync.fleet.core.topology import ClusterName
from sync.fleet.models.topology import Membership
from sync.fleet.queries.tenancy import TenantCluster, TenantScope, tenancy


@dataclass(frozen=True)
class SearchFilter(Filter):
    q: str = ""


@dataclass(frozen=True)
class Matches:
    clusters: list[TenantCluster]
    scopes: list[TenantScope]
    # Clusters of exactly this name that are gone, or not yet published.
    unpublished: list[str]


def search(wanted: SearchFilter) -> Matches:
    """An exact name stands alone."""
    text, fleet = wanted.q.lower(), tenancy()
    clusters = [cluster for cluster in fleet.clusters.values() if text in cluster.name]
    scopes = [scope for scope in fleet.scopes.values() if text in scope.name.lower()]
    named = Membership.objects.filter(short_name=ClusterName.parse(text).short_name).values_list("name", flat=True)
    unpublished = sorted({name for name in named if text in name} - fleet.clusters.keys())
    exact = Matches(
        [cluster for cluster in clusters if text in (cluster.name, cluster.short_name)],
        [scope for scope in scopes if text == scope.name.lower()],
        unpublished,
    )
    return exact if exact.clusters or exact.scopes else Matches(clusters, scopes, unpublished)
