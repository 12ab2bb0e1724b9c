"""One cluster or one scope, and what Argo CD makes of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router

from fleetui.common.api.base import Output, Page, Paging, page, word
from fleetui.common.api.filters import filtered
from fleetui.guard.api.prune import Protection, Terminating
from fleetui.guard.api.status import Problem
from sync.argo.queries.verdicts import VERDICTS
from sync.common.core.errors import FleetuiError
from sync.common.listing import Filter
from sync.guard.core.removals import RemovalState
from sync.tenancy.queries.cluster_detail import cluster_detail, picks
from sync.tenancy.queries.scope_detail import applications_of, example_application_set, scope_detail, users

router = Router(tags=["topology"])

_PRESENT = "Known only for the present"


@dataclass(frozen=True)
class Moment(Filter):
    at: str = ""


class ClusterBinding(Output):
    scope: str
    since: datetime
    status: str


class ClusterSecret(Output):
    namespace: str
    state: str
    explanation: str
    labels: dict[str, str]
    left_off: list[str] = Field(description="Labels of the membership that Kubernetes would refuse")


class ClusterRemoval(Output):
    id: str
    kind: str
    scope: str
    label: str
    old: str | None
    new: str | None
    summary: str
    state: str = word(RemovalState)
    since: datetime
    hold: str
    reason: str
    evidence: str
    approved_by: str


class ClusterDetail(Output):
    at: datetime | None
    name: str
    short_name: str
    project: str
    location: str
    server: str
    labels: dict[str, str]
    platform: str
    state: str
    uid: str
    cluster_missing: bool
    status: str = Field(description="As in the list; or `waiting` to be published, or `absent` from the fleet")
    published: bool
    observed: bool
    first_seen: datetime
    left_at: datetime | None
    scopes: list[ClusterBinding]
    secret: ClusterSecret | None = Field(description=_PRESENT)
    stale_since: datetime | None = Field(description=_PRESENT)
    protection: Protection | None = Field(description=_PRESENT)
    problems: list[Problem] = Field(description=_PRESENT)
    removals: list[ClusterRemoval] = Field(description=_PRESENT)
    terminating: list[Terminating] = Field(description=f"Applications being deleted. {_PRESENT}")


class AnswerState(Output):
    status: int
    message: str
    changed_at: datetime


class ScopeDetail(Output):
    at: datetime | None
    name: str
    project: str
    labels: dict[str, str]
    status: str = Field(description="As in the list, or `absent` from the fleet")
    first_seen: datetime
    clusters: int = Field(description="Listed by `/clusters?project=...&scope=...`")
    answer: AnswerState | None = Field(description=_PRESENT)
    example: str = Field(description="An ApplicationSet for it, as YAML")


class Verdict(Output):
    application_set: str
    verdict: str = word(VERDICTS)
    reasons: list[str]


class ScopeUser(Output):
    application_set: str
    through: str = word(["generator", "label"])
    last_call: datetime | None
    applications: int | None = Field(description="null when Applications cannot be read")


class Application(Output):
    name: str
    application_set: str
    cluster: str
    cascades: bool = Field(description="Whether deleting it deletes its workloads")
    terminating_since: datetime | None = Field(description="When Argo CD began to delete it")


class Verdicts(Page[Verdict]):
    unknown: str = Field(description="Why the list has only the sets that called the generator, if so")


class ScopeUsers(Page[ScopeUser]):
    unknown: str = Field(description="Why the list has only the sets that called the generator, if so")


def _known(error: str) -> None:
    if error:
        raise FleetuiError(f"The Applications are unknown: {error}")


@router.get("/clusters/{name}", response=ClusterDetail, summary="Show a cluster, by its full name")
@filtered(paged=False)
def get_cluster(request: HttpRequest, name: str, wanted: Moment) -> Any:
    return cluster_detail(name, wanted.at)


@router.get("/clusters/{name}/application-sets", response=Verdicts, summary="Say why each set has it, or not")
def list_verdicts(request: HttpRequest, name: str, paging: Query[Paging]) -> Any:
    found = picks(cluster_detail(name))
    return page(request, paging, found.sets) | {"unknown": found.sets_error}


@router.get("/clusters/{name}/applications", response=Page[Application], summary="List a cluster's Applications")
def list_cluster_applications(request: HttpRequest, name: str, paging: Query[Paging]) -> Any:
    """A 503 when they cannot be read, never an empty list."""
    found = picks(cluster_detail(name))
    _known(found.applications_error)
    return page(request, paging, found.applications)


@router.get("/scopes/{project}/{name}", response=ScopeDetail, summary="Show a scope")
@filtered(paged=False)
def get_scope(request: HttpRequest, project: str, name: str, wanted: Moment) -> Any:
    scope = scope_detail(project, name, wanted.at)
    return vars(scope) | {"clusters": len(scope.members.clusters), "example": example_application_set(project, name)}


@router.get("/scopes/{project}/{name}/application-sets", response=ScopeUsers, summary="List the sets that use a scope")
def list_users(request: HttpRequest, project: str, name: str, paging: Query[Paging]) -> Any:
    scope_detail(project, name)
    found = users(project, name)
    return page(request, paging, found.sets) | {"unknown": found.sets_error}


@router.get("/scopes/{project}/{name}/applications", response=Page[Application], summary="List a scope's Applications")
def list_scope_applications(request: HttpRequest, project: str, name: str, paging: Query[Paging]) -> Any:
    """A 503 when they cannot be read, never an empty list."""
    clusters = [cluster.name for cluster in scope_detail(project, name).members.clusters]
    found = users(project, name)
    _known(found.sets_error or found.applications_error)
    return page(request, paging, applications_of([user.application_set for user in found.sets], clusters))
