"""The prune preview, its approval, and the controls for a bad night."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router

from fleetui.api.base import NO_REASON, Output, Page, Paging, Reason, page, word
from fleetui.api.filters import Summarised, filtered
from fleetui.api.status import Status
from fleetui.roles import Role, actor, require
from sync.actions import approvals, guard
from sync.core.effects import Fate
from sync.core.modes import Mode
from sync.core.removals import State
from sync.queries.attention import protections
from sync.queries.prune import preview
from sync.queries.removals import RemovalFilter, find_removals
from sync.queries.status import status

router = Router(tags=["removals"])

_UNKNOWN = "null means unknown, never none"


class Loss(Output):
    application: str
    application_set: str
    cluster: str
    fate: Fate


class EndedAccess(Output):
    source: str
    scope: str
    subject_kind: str
    subject: str
    role: str
    namespaces: list[str] = Field(description="Empty for a grant that is cluster-wide")
    clusters: int


class Removal(Output):
    project: str
    kind: str
    name: str
    cluster: str
    scope: str
    state: str = word(State)
    hold: str
    reason: str
    since: datetime
    evidence: str
    checked_at: datetime | None
    approved_by: str
    bindings: list[tuple[str, str]] = Field(description="The cluster and scope of each binding that goes with it")
    application_sets: list[str] | None = Field(description=_UNKNOWN)
    applications: list[Loss] | None = Field(description=_UNKNOWN)
    access: list[EndedAccess] = Field(description="The access that it ends")
    access_caveat: str = Field(description="What that list cannot promise")


class Damage(Output):
    workloads_deleted: int
    workloads_left: int
    kept: int


class Preview(Page[Removal]):
    plan: str = Field(description="Names every held removal, on all pages; empty when none is held")
    held: int
    held_damage: Damage | None = Field(description=f"Applications, of the held removals; {_UNKNOWN}")
    damage: Damage | None = Field(description=f"Applications, of all removals; {_UNKNOWN}")
    unknown: str = Field(description="Why the Applications are unknown")
    surveyed_at: datetime | None


class Approval(Reason):
    plan: str
    reason: str = Field(description="Why, for the audit trail")


class Approved(Output):
    plan: str
    approved: int


class NewMode(Reason):
    mode: Mode


class Protection(Output):
    cluster: str
    actor: str
    reason: str
    since: datetime


class Protected(Output):
    cluster: str
    protected: bool


@router.get("/prune", response=Preview, summary="Preview each pending or held removal, the held ones first")
@filtered(state=State)
def get_preview(request: HttpRequest, wanted: RemovalFilter) -> Any:
    """Filters and paging narrow only `items`: the plan and its damage always cover everything."""
    found = preview()
    return Summarised(vars(found), find_removals(found, wanted))


@router.post("/prune/approve", response=Approved, summary="Approve one exact plan")
@require(Role.OPERATOR)
def approve(request: HttpRequest, body: Approval) -> Any:
    """Refused once the plan differs. Google must still confirm each removal."""
    return {"plan": body.plan, "approved": approvals.approve(body.plan, actor(request), body.reason)}


@router.post("/freeze", response=Status, summary="Stop all removals")
@require(Role.OPERATOR)
def freeze(request: HttpRequest, body: Reason = NO_REASON) -> Any:
    guard.freeze(actor(request), body.reason)
    return status()


@router.post("/unfreeze", response=Status, summary="Resume removals")
@require(Role.OPERATOR)
def unfreeze(request: HttpRequest, body: Reason = NO_REASON) -> Any:
    guard.unfreeze(actor(request), body.reason)
    return status()


@router.post("/mode", response=Status, summary="Set the mode")
@require(Role.OPERATOR)
def set_mode(request: HttpRequest, body: NewMode) -> Any:
    """Never a less careful one than `FLEETUI_MODE`."""
    guard.set_mode(body.mode, actor(request), body.reason)
    return status()


@router.get("/protections", response=Page[Protection], summary="List the protected clusters")
def list_protections(request: HttpRequest, paging: Query[Paging]) -> Any:
    return page(request, paging, protections())


@router.post("/clusters/{name}/protect", response=Protected, summary="Stop one cluster's removal")
@require(Role.OPERATOR)
def protect(request: HttpRequest, name: str, body: Reason = NO_REASON) -> Any:
    return {"cluster": guard.protect(name, actor(request), body.reason), "protected": True}


@router.post("/clusters/{name}/unprotect", response=Protected, summary="Allow a cluster's removal again")
@require(Role.OPERATOR)
def unprotect(request: HttpRequest, name: str, body: Reason = NO_REASON) -> Any:
    return {"cluster": guard.unprotect(name, actor(request), body.reason), "protected": False}
