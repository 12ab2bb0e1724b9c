"""Published clusters and scopes, now or at any moment that history holds."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Field, Router

from fleetui.common.api.base import Converted, Output, Page, word
from fleetui.common.api.filters import filtered
from sync.argo.core.requests import read_parameters
from sync.argo.queries.answers import answer
from sync.tenancy.queries import clusters, scopes
from sync.tenancy.queries.statuses import CLUSTER_STATUSES, SCOPE_STATUSES

router = Router(tags=["topology"])


class Cluster(Output):
    name: str = Field(description="ID.LOCATION.PROJECT, which also names its Secret")
    short_name: str
    project: str
    location: str
    platform: str
    labels: dict[str, str]
    scopes: list[str]
    status: str = word(CLUSTER_STATUSES)


class Scope(Output):
    name: str
    project: str
    labels: dict[str, str]
    clusters: int
    callers: list[str] = Field(description="The ApplicationSets that have asked for it; not known for the past")
    status: str = word(SCOPE_STATUSES)


@router.get("/clusters", response=Page[Cluster], summary="List clusters")
@filtered(status=CLUSTER_STATUSES, sort=["name", "location", "project", "scopes", "status"])
def list_clusters(request: HttpRequest, wanted: clusters.ClusterFilter) -> Any:
    found = clusters.find_clusters(wanted)
    return Converted(found.clusters, found.row)


@router.get("/scopes", response=Page[Scope], summary="List scopes")
@filtered(status=SCOPE_STATUSES, sort=["name", "project", "clusters", "status"])
def list_scopes(request: HttpRequest, wanted: scopes.ScopeFilter) -> Any:
    return scopes.find_scopes(wanted).rows


@router.get("/fleets/{project}/answer", response=dict[str, Any], summary="Show the generator's exact answer")
def get_answer(request: HttpRequest, project: str, scope: str = "", details: bool = False) -> Any:
    """For a scope, or else the whole fleet, with the status that Argo CD would get."""
    reply = answer(read_parameters({"fleetProjectNumber": project, "scopeId": scope, "details": details}))
    return HttpResponse(reply.body, status=reply.status, content_type="application/json")
