"""Who has, or had, access."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from ninja import Field, Query, Router, Schema

from fleetui.common.api.base import Output, Page, Paging, page, word
from fleetui.common.pages import csv_response
from sync.access.core.terms import SubjectKind
from sync.access.queries import report, rows, team
from sync.access.queries.question import AccessFilter
from sync.common.listing import parse_filter

router = Router(tags=["access"])


class AccessQuestion(Schema):
    cluster: str = Field("", description="Its ID or full name; also one that was deleted")
    scope: str = ""
    subject: str = Field("", description="A user, a group, or a service account as NAMESPACE/NAME")
    project: str = ""
    on: str = Field("", description="A whole day, such as 2026-03-03, or a time; by default now")
    since: str = Field("", description="The first day, or time, of a range")
    until: str = Field("", description="Its last")
    tz: str = Field("", description="The time zone of these dates, such as Europe/Berlin; by default UTC")

    def answer(self) -> report.Report:
        return report.report(parse_filter(AccessFilter, vars(self), Paging.model_fields))


class PagedAccessQuestion(AccessQuestion, Paging):
    pass


class TeamListing(Paging):
    q: str = Field("", description="Part of a subject or role")
    scope: str = ""
    project: str = ""


class AccessRow(Output):
    subject: str
    subject_kind: str = word(SubjectKind)
    role: str
    namespace: str
    cluster: str
    cluster_uid: str = Field(description="Tells a recreated cluster from the one before; for grants only")
    since: datetime
    until: datetime | None
    state: str = word(rows.STATES)
    source: str = word([rows.GRANT, rows.TEAM])
    scope: str
    id: str = Field(description="The grant's, or that of Google's role binding")
    granted_by: str
    granted_at: datetime | None
    reason: str
    expires_at: datetime | None
    note: str


class AccessReport(Page[AccessRow]):
    since: datetime
    until: datetime
    time_zone: str
    data_since: datetime
    gaps: list[str] = Field(description="Where this answer is blind")
    cannot_see: list[str] = Field(description="What no answer covers")


class TeamRole(Output):
    project: str
    scope: str
    id: str
    subject_kind: str
    subject: str
    role: str
    namespaces: list[str]
    since: datetime


class TeamRoles(Page[TeamRole]):
    gaps: list[str] = Field(description="The scopes that could not be read")


@router.get("/access", response=AccessReport, summary="Report who has or had access, for a cluster, scope or subject")
def get_access(request: HttpRequest, query: Query[PagedAccessQuestion]) -> Any:
    """A time before history begins is refused with "no data", and is never an empty list."""
    found = query.answer()
    return found.facts() | page(request, query, found.rows)


@router.get("/access.csv", summary="The same report, whole, as CSV")
def get_access_csv(request: HttpRequest, query: Query[AccessQuestion]) -> HttpResponseBase:
    return csv_response("access", report.COLUMNS, query.answer().table())


@router.get("/access/team", response=TeamRoles, summary="List Google's own team access, as last read")
def list_team_access(request: HttpRequest, query: Query[TeamListing]) -> Any:
    wanted = parse_filter(team.TeamFilter, vars(query), Paging.model_fields)
    gaps = report.describe(team.blind_now(wanted.scope, wanted.project))
    reply = page(request, query, team.find_roles(wanted))
    return reply | {"items": team.with_namespaces(reply["items"]), "gaps": gaps}
