import pytest

from benchmarks.seed import seed
from sync.guard.models import Removal
from sync.tenancy.queries.clusters import ClusterFilter, find_clusters
from sync.tenancy.queries.tenancy_map import COLUMNS, ROWS, MapFilter, tenancy_map
from tests.topologies import START, full_name, publish

pytestmark = pytest.mark.django_db


def draw(**filters):
    return tenancy_map(MapFilter(**filters))


def grid(drawn):
    names = [column.name for column in drawn.columns.rows]
    return {
        row.title: {name: cell.bound for name, cell in zip(names, row.cells, strict=True) if cell.bound}
        for row in drawn.rows.rows
    }


def test_a_small_fleet_is_a_named_grid_with_the_unbound_and_the_empty_counted():
    publish({"a": ["pay", "web"], "b": ["web"], "c": []}, empty_scopes=["idle"])
    drawn = draw()
    assert list(grid(drawn).items()) == [("c", {}), ("a", {"web": 1, "pay": 1}), ("b", {"web": 1})]
    assert [(column.name, column.status) for column in drawn.columns.rows][-1] == ("idle", "empty")
    assert (drawn.unbound, drawn.empty_scopes) == (1, 1)


def test_a_templated_fleet_collapses_and_the_odd_cluster_stands_alone():
    publish({f"c{number}": ["pay", "web"] for number in range(60)} | {"odd": ["pay"]})
    drawn = draw(group="scopes")
    assert grid(drawn) == {"pay, web": {"pay": 60, "web": 60}, "pay": {"pay": 1}}
    assert grid(draw(**drawn.rows.rows[1].narrow)) == {"odd": {"pay": 1}}


@pytest.mark.parametrize("group", ["location", "label:env", "label:absent", "scopes"])
def test_each_cell_counts_exactly_the_clusters_that_it_drills_down_to(group):
    seed(clusters=90, scopes=4, days=1)
    drawn = draw(group=group)
    assert sum(row.clusters for row in drawn.rows.rows) == 90
    for row in drawn.rows.rows:
        for column, cell in zip(drawn.columns.rows, row.cells, strict=True):
            assert len(find_clusters(ClusterFilter(scope=column.name, **row.narrow)).clusters) == cell.bound


def test_a_large_fleet_stays_within_the_window_and_too_many_sets_fall_back_to_locations():
    seed(clusters=400, scopes=100, days=1)
    for group in ("", "cluster", "scopes"):
        drawn = draw(group=group)
        assert len(drawn.rows.rows) <= ROWS
        assert len(drawn.columns.rows) == COLUMNS
    assert drawn.group == "location"
    assert "different sets of scopes" in drawn.note


def test_pins_and_problems_come_first_and_hidden_problems_are_counted():
    publish({f"c{number:02}": [f"s{number:02}"] for number in range(50)})
    assert draw().hidden_problem_clusters == 0
    Removal.objects.create(
        fleet_id="123", kind="binding", cluster=full_name("c49"), scope="s49", hold="empties", since=START
    )

    drawn = draw(pin="s45")
    assert [column.name for column in drawn.columns.rows[:2]] == ["s45", "s49"]
    assert (drawn.rows.rows[0].title, drawn.rows.rows[0].cells[1].held) == ("c49", 1)
    assert drawn.rows.rows[-1].elsewhere == 1
    assert (draw().rows.rows[0].title, draw().hidden_problem_scopes) == ("c49", 0)
    assert (draw(page="2").hidden_problem_clusters, draw(page="2").hidden_problem_scopes) == (1, 1)
