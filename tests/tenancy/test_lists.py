from dataclasses import replace

import pytest

from sync import config
from sync.common.core.modes import Mode
from sync.common.listing import BadFilter, paginate, parse_filter, parse_moment
from sync.common.models import Installation
from sync.fleet.models.fleet import Fleet, Problem
from sync.guard.models import Removal
from sync.tenancy.queries.clusters import ClusterFilter, find_clusters
from sync.tenancy.queries.scopes import ScopeFilter, find_scopes
from tests.topologies import START, day, full_name, publish

CLUSTERS = {"a": ["pay", "web"], "b": ["web"], "c.europe-west1": ["pay"], "d": []}
LABELS = {"a": {"env": "prod", "gpu": ""}, "b": {"env": "dev"}, "c.europe-west1": {"env": "prod", "é": "x_"}}


@pytest.fixture(autouse=True)
def fleet(db):
    publish(CLUSTERS, labels=LABELS, empty_scopes=["idle"])


def clusters(**filters):
    return "".join(row.short_name for row in find_clusters(ClusterFilter(**filters)).rows())


def statuses():
    found = {row.short_name: row.status for row in find_clusters(ClusterFilter()).rows()}
    return found | {row.name: row.status for row in find_scopes(ScopeFilter()).rows}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, "abcd"),
        ({"q": "EUROPE"}, "c"),
        ({"selector": "env=prod,!gpu"}, "c"),
        ({"selector": "env notin (prod)"}, "bd"),
        ({"label": "é=x_"}, "c"),
        ({"label": "!env"}, "d"),
        ({"scope": "pay", "location": "us-east1"}, "a"),
        ({"scope": "unheard-of"}, ""),
        ({"status": "unbound"}, "d"),
        ({"sort": "-scopes"}, "abcd"),
        ({"sort": "location"}, "cabd"),
        ({"sort": "-name"}, "dcba"),
    ],
)
def test_clusters_are_filtered_and_sorted(filters, expected):
    assert clusters(**filters) == expected


def test_scopes_are_filtered_and_sorted():
    def scopes(**filters):
        return [(row.name, row.clusters) for row in find_scopes(ScopeFilter(**filters)).rows]

    assert scopes(sort="-clusters") == [("pay", 2), ("web", 2), ("idle", 0)]
    assert scopes(status="empty") == [("idle", 0)]
    assert scopes(cluster=full_name("b")) == [("web", 2)]
    assert scopes(selector="team") == []


def test_a_new_version_is_seen_at_once():
    assert clusters() == "abcd"
    publish({"a": [], "e": []}, day(1))
    assert clusters() == "ae"


def test_each_cluster_and_scope_shows_its_worst_state():
    Fleet.objects.update(stale_locations={"europe-west1": START.isoformat()})
    Problem.objects.create(fleet_id="123", kind="conflict", subject=full_name("d"), since=START)
    Removal.objects.create(fleet_id="123", kind="membership", cluster=full_name("b"), hold="limit", since=START)
    Removal.objects.create(fleet_id="123", kind="binding", cluster=full_name("a"), scope="pay", since=START)
    expected = {
        "a": "pending",
        "b": "held",
        "c": "stale",
        "d": "conflict",
        "pay": "pending",
        "web": "held",
        "idle": "empty",
    }
    assert statuses() == expected

    Installation.objects.update(mode=Mode.NO_PRUNE)
    Removal.objects.filter(kind="membership").update(approved_by="operator")
    assert statuses() == expected | {"a": "held", "pay": "held", "b": "pending", "web": "pending"}


def test_scopes_of_one_name_in_two_fleets_stay_apart():
    publish({"z": ["pay"]}, project="456")
    assert [(row.project, row.clusters) for row in find_scopes(ScopeFilter(q="pay")).rows] == [("123", 2), ("456", 1)]
    assert clusters(scope="pay", project="456") == "z"


def test_a_fleet_that_is_no_longer_configured_has_only_a_past(settings):
    publish({"z": []}, project="456")
    settings.FLEETUI = replace(config.current(), projects=("123",))
    assert clusters() == "abcd"
    assert clusters(at="2026-01-02") == "abcdz"


def test_an_unknown_filter_is_refused_rather_than_ignored():
    with pytest.raises(BadFilter, match="scop: There is no such filter"):
        parse_filter(ClusterFilter, {"scop": "pay"})


def test_pages_cover_every_row_once():
    pages = [paginate(range(7), number, 3) for number in (1, 2, 3)]
    assert [(page.first, page.last, page.rows) for page in pages] == [(1, 3, [0, 1, 2]), (4, 6, [3, 4, 5]), (7, 7, [6])]
    assert paginate([], "").rows == []


@pytest.mark.parametrize(
    "text", ["2026-01-02", "2026-01-02 00:00:00 UTC", "2026-01-02T02:00+02:00", "2026-01-02T00:00Z"]
)
def test_a_time_is_utc_unless_it_names_a_zone(text):
    assert parse_moment("at", text) == day(1)
