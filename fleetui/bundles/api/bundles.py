"""Bundles: submitting, previewing and steering them."""

from dataclasses import replace
from typing import Any, Literal

from django.http import HttpRequest
from ninja import Field, Query

from fleetui.common.api.base import NO_REASON, Id, Input, Message, Output, Page, Paging, Reason, page
from fleetui.common.api.filters import filtered
from fleetui.common.api.router import ApiRouter
from fleetui.common.api.schemas import page_of, schema_of
from fleetui.common.roles import Role, actor, require
from sync.bundles.actions import control, export, submit
from sync.bundles.actions.contents import content_of
from sync.bundles.actions.ordering import with_rollout
from sync.bundles.core.content import Content, Target
from sync.bundles.core.documents import File
from sync.bundles.core.waves import Wave
from sync.bundles.queries import detail, preview, status, waves

router = ApiRouter("bundles", tag="bundles")

_CONFIRM = "Go ahead even if most of the bundle is removed"
_SERVER = "Ask the clusters by dry run; follow it at /bundle-previews/{id}"
_STATUS = schema_of(status.BundleStatus)
_DIFF = schema_of(preview.Diff)
_SUBMITTED = schema_of(submit.Submitted)


class BundleWaveInput(Input):
    selector: str
    soak: str = Field("", description="How long it must stay healthy before the next wave starts, such as 30m")
    promote: Literal["auto", "manual"] = "auto"


class BundleManifests(Input):
    manifests: str = Field("", description="A YAML or JSON stream")
    from_secret: str = Field("", description="In its place, each cluster's Secret on the hub: `argocd/{cluster}-agent`")
    only: list[str] = Field([], description="KIND/NAME-GLOB patterns that pick, and require, objects of that Secret")
    sentinel: str = Field("", description="KIND/NAME or KIND/NAMESPACE/NAME; its absence forces an update")
    scopes: list[str] = Field([], max_length=1_000, description="Without any target, the bundle keeps its own")
    selector: str = Field("", description="A label selector on memberships")
    whole_fleet: bool = False
    project: str = Field("", min_length=1, description="Only this fleet, of several")
    namespace: str = Field("default", description="For objects that name none")
    adopt: bool = False
    force_conflicts: bool = False
    cluster_values: bool = Field(False, description="Fill placeholders such as `${cluster.name}` for each cluster")
    waves: list[BundleWaveInput] | None = Field(None, description="Left out, the bundle keeps this and the next three")
    canary: str | None = Field(None, description="In place of waves, the cluster that goes first")
    health_gate: bool | None = Field(None, description="Each batch waits until the last is ready. On at first")
    deadline: str | None = Field(None, description="How long a cluster may take to become ready. 10m at first")

    def parsed(self, name: str) -> tuple[Content, Target]:
        target = submit.choose_target(name, self.scopes, self.selector, self.whole_fleet, self.project)
        listed = [Wave(each.selector, each.soak, each.promote == "manual") for each in self.waves or ()]
        order = None if self.waves is None else listed
        target = with_rollout(target, order, self.canary, self.health_gate, self.deadline)
        files = [File("manifests", self.manifests.encode(errors="surrogatepass"))] if self.manifests else []
        self.manifests = ""  # it can take 80 MB, which the rest of the request needs
        options = self.namespace, self.adopt, self.force_conflicts, self.from_secret, self.only, self.sentinel
        return content_of(files, *options, cluster_values=self.cluster_values, bundle=name), target


class BundleSubmission(BundleManifests, Reason):
    confirm: bool = Field(False, description=_CONFIRM)


class BundleDiffRequest(BundleManifests):
    server: bool = Field(False, description=_SERVER)


class BundleRollbackDiffRequest(Input):
    revision: int | None = Field(None, description="By default the one before")
    server: bool = Field(False, description=_SERVER)


class BundleRollback(Reason):
    revision: int | None = Field(None, description="By default the one before")
    confirm: bool = Field(False, description=_CONFIRM)


class BundleExportRequest(Reason):
    with_secrets: bool = Field(False, description="Include the values of Secrets. The audit trail records that")


class BundlePromotion(Reason):
    revision: int | None = Field(None, description="Only if this is still the current revision")
    wave: int | None = Field(None, description="Only if it waits at the wave of this number")


class BundleApproval(Reason):
    plan: str
    keep: bool = Field(False, description="Leave the objects in place, and stop managing them")


class BundleAbandonment(Reason):
    clusters: list[str] = Field(max_length=500)


class BundleObject(Output):
    group: str
    kind: str
    namespace: str
    name: str
    outcome: str
    reason: str
    unready: str


@router.get("/bundles", response=page_of(status.Summary), summary="List bundles")
@filtered(status=status.STATUSES)
def list_bundles(request: HttpRequest, wanted: detail.BundleFilter) -> Any:
    return detail.bundles(wanted)


@router.get("/bundles/{name}", response=_STATUS, summary="Show a rollout, with failures grouped by cause")
def get_bundle(request: HttpRequest, name: str) -> Any:
    return status.bundle_status(name)


@router.get("/bundles/{name}/clusters", response=page_of(detail.DeliveryRow), summary="List a bundle's clusters")
@filtered(phase=status.PHASES)
def list_bundle_clusters(request: HttpRequest, name: str, wanted: detail.DeliveryFilter) -> Any:
    return detail.deliveries(status.find(name), wanted.phase, wanted.q)


@router.get("/bundles/{name}/clusters/{cluster}", response=Page[BundleObject], summary="List its objects on a cluster")
def list_bundle_objects(request: HttpRequest, name: str, cluster: str, query: Query[Paging]) -> Any:
    bundle = status.find(name)
    return page(request, query, detail.items(bundle, detail.delivery(bundle, cluster)["cluster"]))


@router.get(
    "/bundles/{name}/revisions", response=page_of(detail.RevisionRow), summary="List revisions, the newest first"
)
def list_bundle_revisions(request: HttpRequest, name: str, query: Query[Paging]) -> Any:
    return page(request, query, detail.revisions(status.find(name)))


@router.post("/bundles/{name}/apply", response=_SUBMITTED, summary="Store a revision, and roll it out")
@require(Role.DEPLOYER)
def apply_bundle(request: HttpRequest, name: str, body: BundleSubmission) -> Any:
    return submit.apply(name, *body.parsed(name), actor(request), body.reason, confirmed=body.confirm)


@router.post("/bundles/{name}/diff", response=_DIFF, summary="Show what an apply would change")
@require(Role.DEPLOYER)
def diff_bundle(request: HttpRequest, name: str, body: BundleDiffRequest) -> Any:
    return _diff(request, name, *body.parsed(name), server=body.server)


@router.post("/bundles/{name}/rollback-diff", response=_DIFF, summary="Show what a rollback would change")
@require(Role.DEPLOYER)
def diff_bundle_rollback(request: HttpRequest, name: str, body: BundleRollbackDiffRequest) -> Any:
    bundle, revision = preview.rollback_source(name, body.revision)
    return _diff(request, name, revision.content(), bundle.target, server=body.server)


def _diff(request: HttpRequest, name: str, content: Content, target: Target, *, server: bool) -> preview.Diff:
    if server:
        diff = preview.server_side(submit.request_dry_run(name, content, target, actor(request)))
    else:
        diff = preview.client_side(name, content, target)
    return replace(diff, order=waves.order(name, content, target))


@router.get("/bundle-previews/{number}", response=_DIFF, summary="Follow a server dry run")
@require(Role.DEPLOYER)
def get_bundle_preview(request: HttpRequest, number: Id) -> Any:
    return preview.server_side(number)


@router.post("/bundles/{name}/rollback", response=_SUBMITTED, summary="Roll out an earlier revision again")
@require(Role.DEPLOYER)
def roll_back_bundle(request: HttpRequest, name: str, body: BundleRollback) -> Any:
    return submit.rollback(name, body.revision, actor(request), body.reason, confirmed=body.confirm)


@router.post("/bundles/{name}/export", response=schema_of(export.Export), summary="Get a bundle's files, for Git")
@require(Role.DEPLOYER)
def export_bundle(request: HttpRequest, name: str, body: BundleExportRequest) -> Any:
    return export.export(name, actor(request), body.reason, with_secrets=body.with_secrets)


@router.post("/bundles/{name}/sync", response=_STATUS, summary="Check for drift now")
@require(Role.DEPLOYER)
def sync_bundle(request: HttpRequest, name: str, body: Reason = NO_REASON) -> Any:
    control.sync(name, actor(request), body.reason)
    return get_bundle(request, name)


@router.post("/bundles/{name}/pause", response=_STATUS, summary="Stop all writes of the bundle")
@require(Role.DEPLOYER)
def pause_bundle(request: HttpRequest, name: str, body: Reason = NO_REASON) -> Any:
    control.pause(name, actor(request), body.reason)
    return get_bundle(request, name)


@router.post("/bundles/{name}/resume", response=_STATUS, summary="Resume a paused or stopped rollout")
@require(Role.DEPLOYER)
def resume_bundle(request: HttpRequest, name: str, body: Reason = NO_REASON) -> Any:
    control.resume(name, actor(request), body.reason)
    return get_bundle(request, name)


@router.post("/bundles/{name}/promote", response=_STATUS, summary="Go beyond the wave that the revision waits at")
@require(Role.DEPLOYER)
def promote_bundle(request: HttpRequest, name: str, body: BundlePromotion) -> Any:
    control.promote(name, actor(request), body.reason, revision=body.revision, wave=body.wave)
    return get_bundle(request, name)


@router.post("/bundles/{name}/approve", response=Message, summary="Approve the held removals of one exact plan")
@require(Role.DEPLOYER)
def approve_bundle_removals(request: HttpRequest, name: str, body: BundleApproval) -> Any:
    control.approve(status.find(name), body.plan, actor(request), body.reason, keep=body.keep)
    return {"message": "The objects stay, and are no longer managed." if body.keep else "The removals are approved."}


@router.post("/bundles/{name}/abandon", response=Message, summary="Stop waiting for clusters to confirm a removal")
@require(Role.DEPLOYER)
def abandon_bundle_clusters(request: HttpRequest, name: str, body: BundleAbandonment) -> Any:
    names = control.abandon(status.find(name), body.clusters, actor(request), body.reason)
    return {"message": f"Abandoned {', '.join(names)}."}


@router.post("/bundles/{name}/delete", response=Message, summary="Remove a bundle from its clusters")
@require(Role.DEPLOYER)
def delete_bundle(request: HttpRequest, name: str, body: Reason = NO_REASON) -> Any:
    control.delete(name, actor(request), body.reason)
    return {"message": f"Bundle {name} is being removed from its clusters."}
