"""The tenancy map, and time travel. Every reading of the topology also takes `at`."""

from datetime import datetime
from typing import Any, Generic, TypeVar

from django.http import HttpRequest
from ninja import Field, Router

from fleetui.common.api.base import Output, Page, word
from fleetui.common.api.filters import filtered
from sync.fleet.core.topology import Kind
from sync.fleet.queries import difference, moments
from sync.kube.core.steps import Outcome
from sync.tenancy.queries import tenancy_map
from sync.tenancy.queries.statuses import CLUSTER_STATUSES

router = Router(tags=["map"])

_Item = TypeVar("_Item")


class Window(Output, Generic[_Item]):
    page: int = Field(validation_alias="number")
    pages: int
    count: int = Field(validation_alias="total")
    items: list[_Item] = Field(validation_alias="rows")


class MapColumn(Output):
    project: str
    name: str
    clusters: int
    status: str
    pinned: bool


class MapCell(Output):
    bound: int
    held: int
    pending: int


class MapRow(Output):
    title: str
    cluster: str = Field(description="The full name, when the row is one cluster")
    narrow: dict[str, str] = Field(description="Filters to add, here or on /clusters, to drill down")
    clusters: int
    unbound: int
    status: str = Field(description="The worst among its clusters")
    affected: int = Field(description="How many have that status")
    cells: list[MapCell] = Field(description="One for each of the map's columns")


class Map(Output):
    at: datetime | None
    group: str
    note: str = Field(description="Why the grouping is not the one asked for")
    clusters: int
    unbound: int
    problems: int
    scopes: int
    empty_scopes: int
    hidden_problem_clusters: int
    hidden_problem_scopes: int
    columns: Window[MapColumn]
    rows: Window[MapRow]


class Difference(Output):
    kind: str = word(Kind)
    project: str
    cluster: str
    scope: str
    outcome: Outcome
    detail: str


class Snapshot(Output):
    id: int
    project: str = Field(validation_alias="fleet_id")
    taken_at: datetime
    clusters: int
    scopes: int
    bindings: int
    observed_clusters: int


@router.get("/map", response=Map, summary="Show a window on clusters against scopes")
@filtered(paged=False, status=CLUSTER_STATUSES)
def get_map(request: HttpRequest, wanted: tenancy_map.MapFilter) -> Any:
    return tenancy_map.tenancy_map(wanted)


@router.get("/difference", response=Page[Difference], summary="List what differs between two moments")
@filtered(kind=Kind)
def list_difference(request: HttpRequest, wanted: difference.DifferenceFilter) -> Any:
    """`since` is required; `until` is now when left out. What came and went again in between is not listed."""
    return difference.difference(wanted)


@router.get("/snapshots", response=Page[Snapshot], summary="List the moments at which a fleet changed")
@filtered()
def list_snapshots(request: HttpRequest, wanted: moments.SnapshotFilter) -> Any:
    return moments.find_snapshots(wanted)
