"""How things stand, and asking for a pass."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router

from fleetui.common.api.base import Output, Page, Paging, Reason, page, word
from fleetui.common.api.filters import filtered
from fleetui.common.roles import Role, actor, require
from fleetui.fleet.api import Run
from sync.common.core.modes import Mode
from sync.fleet.models import fleet
from sync.fleet.queries.activity import activity
from sync.guard.actions.passes import force_sync
from sync.guard.queries.attention import ProblemFilter, find_problems, refused_questions
from sync.guard.queries.status import Health, status

router = Router(tags=["status"])


class FleetStatus(Output):
    project: str
    health: Health
    error: str
    polled_at: datetime | None = Field(description="The last complete poll")
    poll_age_seconds: float | None
    attempted_at: datetime | None
    clusters: int
    scopes: int
    bindings: int
    stale_locations: dict[str, datetime] = Field(description="Each unreachable location, and since when")
    unverified: int
    removals: int
    held: int
    problems: dict[str, int]


class Status(Output):
    mode: Mode
    configured_mode: Mode
    frozen_at: datetime | None
    frozen_by: str
    frozen_reason: str
    fleets: list[FleetStatus]


class Problem(Output):
    project: str = Field(validation_alias="fleet_id")
    kind: str = word(fleet.Problem.Kind)
    subject: str = Field(description="For `refresh`, the name of an ApplicationSet")
    message: str
    since: datetime


class RefusedQuestion(Output):
    project: str = Field(validation_alias="fleet_id")
    scope: str
    status: int
    message: str
    changed_at: datetime


class Step(Output):
    start: datetime
    clusters: int | None = Field(description="Published at its end; null before history begins")
    runs: dict[str, int] = Field(description="By status")


class Activity(Output):
    unit: str
    steps: list[Step]


class Sync(Reason):
    project: str | None = Field(None, min_length=1, description="A fleet's project number; all when left out")


class Queued(Output):
    runs: list[Run]


_EVERY_FLEET = Sync(reason="", project=None)


@router.get("/status", response=Status, summary="Show the mode, the freeze, and each fleet's health")
def get_status(request: HttpRequest) -> Any:
    return status()


@router.get(
    "/problems", response=Page[Problem], summary="List conflicts, failed writes and refreshes, and unusable data"
)
@filtered(kind=fleet.Problem.Kind)
def list_problems(request: HttpRequest, wanted: ProblemFilter) -> Any:
    return find_problems(wanted)


@router.get("/refused-questions", response=Page[RefusedQuestion], summary="List error answers that a set asks for")
def list_refused_questions(request: HttpRequest, paging: Query[Paging]) -> Any:
    return page(request, paging, refused_questions())


@router.get("/activity", response=Activity, summary="Show fleet size and runs over time")
def get_activity(request: HttpRequest) -> Any:
    return activity()


@router.post("/sync", response={202: Queued}, summary="Force a sync")
@require(Role.OPERATOR)
def sync(request: HttpRequest, body: Sync = _EVERY_FLEET) -> Any:
    """Follow each run at `/runs/{number}` until it is `finished`. It overrides no hold."""
    return {"runs": force_sync(actor(request), body.reason, body.project)}
