"""A new or lost database, beside Secrets and Applications that already exist."""

from datetime import UTC, datetime, timedelta

import pytest

from sync.guard import state
from sync.guard.actions import controls
from tests.sandbox import upstream_secrets
from tests.world import A, B, C, D


@pytest.fixture
def upstreams(world, small_fleet):
    """The small fleet as the upstream plugin left it: Secrets without scope labels."""
    for cluster, location in small_fleet.clusters():
        upstream_secrets.create_secret(world.hub, world.namespace, "123", location, cluster)
    return small_fleet


@pytest.mark.parametrize("fault", ["status", "empty"])
def test_with_nothing_to_go_on_the_answer_is_never_empty(world, small_fleet, fault):
    assert (world.listed(), world.listed("pay")) == (503, 503)
    small_fleet.fail(fault)
    world.sync()
    assert world.listed() == 503
    assert world.listed("pay") in (404, 503)


@pytest.mark.parametrize("fault", ["status", "empty"])
def test_our_secrets_answer_while_google_does_not(world, registered, fault):
    world.lose_database()
    registered.fail(fault)
    world.settle()
    assert (world.listed(), world.listed("pay"), world.listed("web")) == ([A, B, C], [A, C], [B])
    assert world.writes() == []


def test_upstreams_secrets_answer_for_the_fleet_but_not_for_a_scope(world, upstreams):
    upstreams.make_unreachable("europe-west1")
    world.sync(2)
    assert (world.listed(), world.listed("pay"), world.listed("web")) == ([A, B, C], 503, 503)
    upstreams.heal()
    world.sync()
    assert world.listed("pay") == [A, C]


def test_a_short_list_on_the_day_of_the_move_loses_nothing(world, upstreams):
    upstreams.fail("short", on="bindings", name="-", hide=["c"])
    world.sync()
    assert world.listed("pay") == [A, C]


def test_an_orphan_of_upstreams_goes_through_the_guard(world, upstreams):
    upstreams.remove_cluster("c")
    world.sync()
    assert (world.listed(), world.listed("pay")) == ([A, B, C], 503)
    world.settle()
    assert (world.listed("pay"), world.secrets().keys()) == ([A], {A, B})


def test_a_binding_known_only_from_a_label_needs_approval(world, registered):
    world.lose_database()
    registered.unbind("a", "pay")
    world.settle()
    assert (world.listed("pay"), world.removals()) == ([A, C], {f"{A} in pay": "held"})
    world.approve()
    world.sync()
    assert world.listed("pay") == [C]


def test_a_scope_that_is_empty_at_first_import_needs_approval(world, small_fleet):
    small_fleet.add_scope("idle")
    world.settle()
    assert (world.listed("idle"), world.removals()) == (409, {"idle": "held"})
    world.approve()
    world.sync()
    assert (world.listed("idle"), world.removals()) == ([], {})


def test_only_a_scope_that_is_really_new_answers_with_no_clusters(world, registered):
    registered.add_scope("new")
    registered.backdate = datetime(2020, 1, 1, tzinfo=UTC)
    registered.add_scope("old")
    world.sync()
    assert (world.listed("new"), world.listed("old")) == ([], 409)


def test_writes_that_the_database_missed_are_taken_up_and_not_undone(world, registered, monkeypatch):
    registered.add_cluster("d")
    registered.bind("d", "pay")
    registered.bind("b", "pay")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("sync.guard.state.save", lambda *_: exit())
        world.sync()
    registered.fail("empty")
    world.sync()
    assert world.listed("pay") == [A, B, C, D]


def test_secrets_that_are_restored_after_the_first_pass_count_too(world, small_fleet):
    small_fleet.fail("status")
    world.sync()
    upstream_secrets.create_secret(world.hub, world.namespace, "123", "us-east1", "a")
    restored = upstream_secrets.secret(world.namespace, "123", "europe-west1", "c")
    restored["metadata"]["labels"]["scope.fleetui/pay"] = "true"
    world.hub.call("POST", f"{world.path}?fieldManager=backup-tool", restored)
    small_fleet.heal()
    small_fleet.fail("short", on="bindings", name="-", hide=["a", "c"])
    world.sync()
    assert world.listed("pay") == [A, C]


def test_an_old_database_answers_only_after_a_pass(world, registered):
    state.distrust_if_old(timedelta(minutes=1))
    assert world.listed("pay") == [A, C]
    world.wait(hours=12)
    state.distrust_if_old(timedelta(minutes=1))
    assert world.listed("pay") == 503
    registered.fail("status")
    world.sync()
    assert world.listed("pay") == [A, C]


def test_observe_mode_lists_no_binding_that_a_labelled_secret_lacks(world, registered):
    controls.set_mode("observe", "operator")
    registered.bind("b", "pay")
    world.sync()
    assert world.listed("pay") == [A, C]


def test_observe_mode_beside_upstream_follows_its_answers(world, upstreams):
    controls.set_mode("observe", "operator")
    upstreams.bind("a", "web")
    world.sync()
    upstreams.unbind("a", "pay")
    world.settle()
    assert (world.listed("pay"), world.listed("web"), world.writes()) == ([C], [A, B], [])


def test_one_unwritable_secret_of_upstreams_stops_no_scope(world, upstreams, refuse_writes):
    refuse_writes(B)
    world.sync()
    assert (world.listed("pay"), world.listed("web")) == ([A, C], [B])


def test_a_short_list_of_scopes_costs_one_inquiry_a_pass(world, upstreams, fleet_api):
    upstreams.fail("empty", on="scopes")
    world.sync(3)
    assert (len(fleet_api.calls), world.listed()) == (3 * 4, [A, B, C])


def test_a_malformed_membership_does_not_block_an_empty_scope(world, small_fleet):
    small_fleet.add_scope("idle")
    small_fleet.update_cluster("b", labels=["x"])
    world.settle()
    world.approve()
    world.sync()
    assert world.listed("idle") == []
