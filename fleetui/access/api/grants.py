"""Grants: giving and revoking them, by hand or by a file."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.utils import timezone
from ninja import Field, Query

from fleetui.common.api.base import NO_REASON, Input, Message, Output, Page, Paging, Reason, page, word
from fleetui.common.api.router import ApiRouter
from fleetui.common.api.schemas import page_of
from fleetui.common.roles import Role, actor, require
from sync.access.actions import file, grants
from sync.access.core.file import read_grants
from sync.access.core.terms import MAX_GRANTS, RequestedGrant, SubjectKind, Terms
from sync.access.queries import grants as queries
from sync.access.queries.overlap import kept_after
from sync.bundles.core.documents import File
from sync.bundles.queries.waits import waits
from sync.common.core.durations import parse_duration
from sync.common.listing import parse_filter
from sync.kube.core.steps import Outcome

router = ApiRouter("grants", tag="access")


class GrantMatch(Reason):
    scope: str = Field("", min_length=1)
    role: str = Field("", min_length=1, description="A ClusterRole")
    users: list[str] = Field([], max_length=MAX_GRANTS)
    groups: list[str] = Field([], max_length=MAX_GRANTS)
    service_accounts: list[str] = Field([], max_length=MAX_GRANTS, description="Each as NAMESPACE/NAME")
    namespaces: list[str] = Field([], max_length=MAX_GRANTS)
    cluster_wide: bool = False
    project: str = Field("", description="The fleet, if several have this scope")
    clusters: list[str] = Field([], min_length=1, max_length=MAX_GRANTS, description="Only these, by ID or full name")
    selector: str = Field("", min_length=1, description="Or only the scope's clusters whose labels match")

    def request(self, expires_at: datetime | None = None) -> RequestedGrant:
        return RequestedGrant(
            **self.model_dump(include=GrantMatch.model_fields.keys() - {"reason"}), expires_at=expires_at
        )


class GrantRequest(GrantMatch):
    scope: str
    role: str = Field(description="A ClusterRole")
    duration: str | None = Field(None, description="Expire after so long, such as `4h` or `7d`")
    confirm: bool = Field(False, description="Confirms a subject such as `system:authenticated`, or with a comma")


class GrantFile(Input):
    file: str = Field(description="The YAML file of grants")

    def read(self) -> dict[Terms, str]:
        return read_grants(File("file", self.file.encode(errors="surrogatepass")))


class GrantFileSubmission(GrantFile, Reason):
    plan: str = Field("", description="From the diff. It confirms the revocations, and is refused once they differ")
    confirm: bool = Field(False, description="Go ahead with any revocations, without a plan")
    allow_shrinking: bool = Field(False, description="Accept a file that has lost more than half of its grants")


class GrantClusters(Reason):
    clusters: list[str] = Field(max_length=500)


class GrantAbandonment(GrantClusters):
    grants: list[str] = Field([], max_length=500, description="Only these, by ID")


class GrantTerms(Output):
    project: str
    scope: str
    subject_kind: str = word(SubjectKind)
    subject: str
    namespace: str = Field(description="Empty for cluster-wide")
    role: str
    expires_at: datetime | None
    cluster: str = Field(description="The one cluster to which it is narrowed, if it is")
    selector: str = Field(description="The labels to which it is narrowed, if it is")


class GrantStatus(GrantTerms):
    id: str
    cluster_wide: bool
    from_file: bool
    granted_at: datetime
    granted_by: str
    reason: str
    ended_at: datetime | None
    revoked_by: str
    revoke_reason: str
    state: str = word(queries.STATES)
    summary: str
    clusters: int
    done: int = Field(description="Clusters that hold it or, once it has ended, that confirmed it gone")
    abandoned: int
    outstanding: dict[str, int] = Field(description="The other clusters, by their state")


class GrantDetail(GrantStatus):
    waits: list[str] = Field(description="What its clusters wait for, and about how long")


class GrantsDone(Message):
    changed: int
    grants: list[GrantStatus]
    other_access: list[str] = Field(description="The grants and team access that the subjects also have there")


class GrantChange(GrantTerms):
    outcome: Outcome
    detail: str


class GrantDiff(Output):
    plan: str
    changes: list[GrantChange]
    revocations: int
    unchanged: int
    by_hand: int = Field(description="Grants that no file made, which stay")
    shrinks: bool


class GrantsApplied(GrantDiff):
    other_access: list[str] = Field(description="The grants and team access that revoked subjects keep there")


class GrantListing(Paging):
    q: str = Field("", description="Part of a subject, role or namespace")
    scope: str = ""
    project: str = ""
    show: str = Field("", description=f"One of {', '.join(queries.SHOWN)}; by default all that a cluster may hold")


def _done(done: grants.GrantsResult) -> dict[str, Any]:
    found = [each.facts() for each in queries.progress(done.grants)]
    return {"message": done.message(), "changed": done.changed, "grants": found, "other_access": done.others.lines}


@router.get("/grants", response=Page[GrantStatus], summary="List grants, the revocations under way first")
def list_grants(request: HttpRequest, query: Query[GrantListing]) -> Any:
    wanted = parse_filter(queries.GrantFilter, vars(query), Paging.model_fields)
    reply = page(request, query, queries.find_grants(wanted))
    return reply | {"items": [each.facts() for each in queries.progress(reply["items"])]}


@router.post("/grants/add", response=GrantsDone, summary="Grant a role: one grant for each subject and namespace")
@require(Role.DEPLOYER)
def add_grants(request: HttpRequest, body: GrantRequest) -> Any:
    expires_at = None if body.duration is None else timezone.now() + parse_duration(body.duration)
    return _done(grants.add(body.request(expires_at), actor(request), body.reason, confirmed=body.confirm))


@router.post("/grants/revoke", response=GrantsDone, summary="Revoke each grant of these subjects that matches")
@require(Role.DEPLOYER)
def revoke_grants(request: HttpRequest, body: GrantMatch) -> Any:
    """A scope, role, namespace, cluster or selector that is left out matches any."""
    return _done(grants.revoke(body.request(), actor(request), body.reason))


@router.post("/grants/diff", response=GrantDiff, summary="Show what applying a file of grants would change")
@require(Role.DEPLOYER)
def diff_grants(request: HttpRequest, body: GrantFile) -> Any:
    return file.diff(body.read()).facts()


@router.post("/grants/apply", response=GrantsApplied, summary="Make the grants match a file")
@require(Role.DEPLOYER)
def apply_grants(request: HttpRequest, body: GrantFileSubmission) -> Any:
    options: dict[str, Any] = {"plan": body.plan, "confirmed": body.confirm, "allow_shrinking": body.allow_shrinking}
    found, names = file.apply(body.read(), actor(request), body.reason, **options)
    return found.facts() | {"other_access": kept_after(names).lines}


@router.post("/grants/abandon", response=Message, summary="Stop waiting for dead clusters to confirm removals")
@require(Role.DEPLOYER)
def abandon_grant_clusters(request: HttpRequest, body: GrantAbandonment) -> Any:
    """Needs a reason."""
    count = grants.abandon(body.clusters, actor(request), body.reason, body.grants)
    return {"message": f"Bindings abandoned: {count:,}."}


@router.post("/grants/approve", response=Message, summary="Let held grants go from clusters that left their scope")
@require(Role.DEPLOYER)
def approve_grant_removals(request: HttpRequest, body: GrantClusters) -> Any:
    return {"message": f"Removals approved: {grants.approve(body.clusters, actor(request), body.reason):,}."}


@router.get("/grants/{name}", response=GrantDetail, summary="Show a grant, or follow its revocation")
def get_grant(request: HttpRequest, name: str) -> Any:
    return queries.progress([queries.find(name)])[0].facts() | {"waits": waits(name)}


@router.get(
    "/grants/{name}/clusters", response=page_of(queries.GrantCluster), summary="List a grant's state on each cluster"
)
def list_grant_clusters(request: HttpRequest, name: str, paging: Query[Paging]) -> Any:
    return page(request, paging, queries.clusters_of(queries.find(name)))


@router.get(
    "/grants/{name}/confirmations",
    response=page_of(queries.Confirmation),
    summary="List the clusters that confirmed a grant gone",
)
def list_grant_confirmations(request: HttpRequest, name: str, paging: Query[Paging]) -> Any:
    return page(request, paging, queries.confirmations(queries.find(name)))


@router.post("/grants/{name}/revoke", response=GrantsDone, summary="Revoke one grant")
@require(Role.DEPLOYER)
def revoke_grant(request: HttpRequest, name: str, body: Reason = NO_REASON) -> Any:
    return _done(grants.revoke_named([name], actor(request), body.reason))
