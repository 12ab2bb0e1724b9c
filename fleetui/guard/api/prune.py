"""The prune preview, its approval, and the controls for a bad night."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router

from fleetui.common.api.base import NO_REASON, Output, Page, Paging, Reason, page, word
from fleetui.common.api.filters import Summarised, filtered
from fleetui.common.roles import Role, actor, require
from fleetui.guard.api.status import Status
from sync.argo.core.effects import Fate
from sync.argo.core.objects import CostGap
from sync.common.core.modes import Mode
from sync.guard.actions import approvals, controls
from sync.guard.core.removals import ChangeKind, RemovalState
from sync.guard.queries.attention import protections
from sync.guard.queries.prune import preview, terminating
from sync.guard.queries.removals import RemovalFilter, find_removals
from sync.guard.queries.status import status

router = Router(tags=["removals"])

_UNKNOWN = "null means unknown, never none"
_TERMINATING_LISTED = 100
_ONLY = "Each is a removal's `id`, or a cluster, which stands for the removals that name it. All when left out"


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


class Terminating(Output):
    name: str
    application_set: str
    cluster: str
    terminating_since: datetime


class Removal(Output):
    id: str = Field(description="Selects it in `only`")
    project: str
    kind: str = word(ChangeKind)
    name: str
    cluster: str
    scope: str
    label: str
    old: str | None = Field(description="The label's value before; null when it is absent")
    new: str | None = Field(description="The label's value after; null when it is absent")
    summary: str
    state: str = word(RemovalState)
    hold: str
    reason: str
    since: datetime
    evidence: str
    checked_at: datetime | None
    approved_by: str
    bindings: list[tuple[str, str]] = Field(description="The cluster and scope of each binding that goes with it")
    application_sets: list[str] | None = Field(description=_UNKNOWN)
    applications: list[Loss] | None = Field(description=_UNKNOWN)
    bundles: list[str] = Field(description="The bundles that leave a cluster")
    gap: CostGap = Field(description="Why more may be lost than is listed; empty when the cost is fully known")
    access: list[EndedAccess] = Field(description="The access that it ends")
    access_caveat: str = Field(description="What that list cannot promise")


class Damage(Output):
    workloads_deleted: int
    workloads_left: int
    kept: int
    may_be_deleted: int = Field(description="Counted in none of the others")


class Preview(Page[Removal]):
    plan: str = Field(description="Names every held removal, on all pages; empty when none is held")
    held: int
    approved: int
    summaries: list[str] = Field(description="One sentence for each cause, the largest first")
    held_summaries: list[str]
    summaries_by_state: dict[str, list[str]] = Field(description="`blocked` is what a freeze or protection holds back")
    after_approval: str = Field(description="What becomes of a removal that is approved now")
    held_damage: Damage | None = Field(description=f"Applications, of the held removals; {_UNKNOWN}")
    damage: Damage | None = Field(description=f"Applications, of all removals; {_UNKNOWN}")
    unknown: str = Field(description="Why the cost is unknown. If a damage is given too, it is the least there is")
    surveyed_at: datetime | None
    namespaces: list[str] = Field(description="Where Argo CD's objects were read; `*` stands for all")
    terminating: list[Terminating] = Field(description=f"Applications being deleted: the oldest {_TERMINATING_LISTED}")
    terminating_count: int


class Selection(Reason):
    only: list[str] | None = Field(None, description=_ONLY)


_EVERYTHING = Selection(reason="", only=None)


class Withdrawn(Output):
    withdrawn: int


class Approval(Selection):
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
@filtered(state=RemovalState, kind=ChangeKind)
def get_preview(request: HttpRequest, wanted: RemovalFilter) -> Any:
    """Filters and paging narrow only `items`: the plan and its damage always cover everything."""
    found = preview()
    stuck = {"terminating": list(terminating()[:_TERMINATING_LISTED]), "terminating_count": terminating().count()}
    return Summarised(vars(found) | stuck, find_removals(found, wanted))


@router.post("/prune/approve", response=Approved, summary="Approve one exact plan, or part of it")
@require(Role.OPERATOR)
def approve(request: HttpRequest, body: Approval) -> Any:
    """Refused once the plan differs. Google must still confirm each removal."""
    return {"plan": body.plan, "approved": approvals.approve(body.plan, actor(request), body.reason, body.only)}


@router.post("/prune/withdraw", response=Withdrawn, summary="Withdraw approvals that have not been carried out")
@require(Role.OPERATOR)
def withdraw(request: HttpRequest, body: Selection = _EVERYTHING) -> Any:
    return {"withdrawn": approvals.withdraw(actor(request), body.reason, body.only)}


@router.post("/freeze", response=Status, summary="Stop all removals")
@require(Role.OPERATOR)
def freeze(request: HttpRequest, body: Reason = NO_REASON) -> Any:
    controls.freeze(actor(request), body.reason)
    return status()


@router.post("/unfreeze", response=Status, summary="Resume removals")
@require(Role.OPERATOR)
def unfreeze(request: HttpRequest, body: Reason = NO_REASON) -> Any:
    controls.unfreeze(actor(request), body.reason)
    return status()


@router.post("/mode", response=Status, summary="Set the mode")
@require(Role.OPERATOR)
def set_mode(request: HttpRequest, body: NewMode) -> Any:
    """Never a less careful one than `FLEETUI_MODE`."""
    controls.set_mode(body.mode, actor(request), body.reason)
    return status()


@router.get("/protections", response=Page[Protection], summary="List the protected clusters")
def list_protections(request: HttpRequest, paging: Query[Paging]) -> Any:
    return page(request, paging, protections())


@router.post("/clusters/{name}/protect", response=Protected, summary="Stop one cluster's removal")
@require(Role.OPERATOR)
def protect(request: HttpRequest, name: str, body: Reason = NO_REASON) -> Any:
    return {"cluster": controls.protect(name, actor(request), body.reason), "protected": True}


@router.post("/clusters/{name}/unprotect", response=Protected, summary="Allow a cluster's removal again")
@require(Role.OPERATOR)
def unprotect(request: HttpRequest, name: str, body: Reason = NO_REASON) -> Any:
    return {"cluster": controls.unprotect(name, actor(request), body.reason), "protected": False}
