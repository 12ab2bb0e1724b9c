import pytest

from sync.accounts.models import OperatorAction
from sync.common.core.errors import Refused
from sync.fleet.models.history import Change
from sync.guard.actions import approvals, controls
from sync.guard.queries.prune import preview
from sync.guard.queries.status import status
from sync.sandbox.population import populate
from tests.world import A, B, C, D


def direct_gets(fleet_api):
    return [call for call in fleet_api.calls if call.kind.startswith("get-")]


@pytest.fixture
def forty(world, fleet):
    for number in range(40):
        fleet.add_cluster(f"n{number}")
    world.sync()
    return fleet


def test_a_removal_needs_two_polls_the_grace_period_and_not_found(world, registered, fleet_api):
    registered.remove_cluster("a")
    world.sync(3)
    assert (world.listed("pay"), world.removals(), direct_gets(fleet_api)) == ([A, C], {A: "pending"}, [])
    world.wait(seconds=61)
    registered.fail("status", on="memberships", times=3)
    world.sync(2)
    assert world.listed("pay") == [A, C], "the failed poll started the count again"
    world.sync()
    assert (world.listed("pay"), world.removals()) == ([C], {})
    assert world.writes() == [("delete", A)], "the scope label stays until the Secret goes"


@pytest.mark.parametrize(
    "fault", [{"kind": "html", "status": 404}, {"kind": "status", "status": 403}, {"kind": "empty"}]
)
def test_only_googles_own_not_found_confirms(world, registered, fault):
    registered.remove_cluster("a")
    registered.fail(on="get-membership", **fault)
    world.settle()
    assert world.listed() == [A, B, C]
    assert "could not be asked" in preview().removals[0].evidence


@pytest.mark.parametrize("on", ["memberships", "bindings", "scopes"])
def test_a_lasting_short_list_removes_nothing_even_if_approved(world, registered, on):
    registered.fail("short", on=on, hide=["a", "b", "pay"])
    world.settle()
    if preview().plan:
        world.approve()
    world.settle()
    assert (world.listed("pay"), world.listed("web"), world.writes()) == ([A, C], [B], [])
    assert all("still has it" in item.evidence and not item.approved_by for item in preview().removals)


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "status", "page": 2},
        {"kind": "status", "status": 429},
        {"kind": "misspelt"},
        {"kind": "no-content"},
        {"kind": "empty-body"},
        {"kind": "html"},
        {"kind": "truncated"},
        {"kind": "drop"},
        {"kind": "hang"},
        {"kind": "unreachable", "location": "europe-west1", "entry": "???"},
    ],
    ids=lambda fault: fault["kind"],
)
def test_a_failed_read_proves_no_absence(world, registered, fleet_api, configure, fault):
    configure(FLEETUI_REQUEST_TIMEOUT_SECONDS="1" if fault["kind"] == "hang" else "15")
    fleet_api.page_cap = 1
    registered.fail(**fault)
    assert world.sync().status == "failed"
    assert (world.listed("pay"), world.removals(), world.writes()) == ([A, C], {}, [])
    assert status().fleets[0].health == "failing"


def test_a_passing_error_is_retried_within_the_pass(world, registered):
    registered.fail("status", on="bindings", times=2)
    assert not world.sync().error


@pytest.mark.parametrize("lose_database", [False, True])
def test_a_dark_region_keeps_its_state_while_others_go_on(world, registered, lose_database):
    registered.make_unreachable("europe-west1")
    registered.add_cluster("d")
    if lose_database:
        world.lose_database()
    world.settle()
    world.wait(days=30)
    world.sync(2)
    assert (world.listed("pay"), world.listed(), world.removals()) == ([A, C], [A, B, C, D], {})
    assert list(status().fleets[0].stale_locations) == ["europe-west1"]


def test_one_empty_reply_changes_no_answer_and_history_tells_of_it(world, registered):
    fault = registered.fail("empty")
    world.sync()
    assert (world.listed(), world.listed("pay"), world.removals()[A]) == ([A, B, C], [A, C], "held")
    fault.clear()
    world.sync()
    assert (world.removals(), world.writes()) == ({}, [])
    story = Change.objects.filter(kind="membership", name=A).order_by("pk").values_list("outcome", flat=True)
    assert list(story) == ["created", "held", "unchanged"]


def test_emptying_a_scope_needs_approval_and_then_answers_nothing(world, registered):
    registered.unbind("b", "web")
    world.settle()
    assert (world.listed("web"), world.removals()) == ([B], {f"{B} in web": "held"})
    world.approve()
    world.sync()
    assert (world.listed("web"), "scope.fleetui/web" in world.labels(B)) == ([], False)
    typo = world.ask("wbe")
    assert (typo.status_code, "wbe" in typo.json()["message"]) == (404, True)
    assert OperatorAction.objects.values_list("actor", "reason").get() == ("operator", "checked in the console")


def test_a_replacement_ends_the_hold_on_a_scopes_last_cluster(world, registered):
    registered.unbind("b", "web")
    world.settle()
    registered.bind("a", "web")
    world.sync(2)
    assert world.listed("web") == [A]


def test_a_binding_that_is_made_again_under_another_id_stays(world, registered):
    registered.unbind("a", "pay")
    registered.bind("a", "pay", binding="second")
    registered.fail("short", on="bindings", name="-", hide=["a"])
    world.settle()
    assert world.listed("pay") == [A, C]


def test_bindings_wait_for_a_membership_that_is_being_deleted(world, registered):
    registered.update_cluster("a", state={"code": "DELETING"})
    registered.unbind("a", "pay")
    world.settle()
    assert (world.listed("pay"), world.writes()) == ([A, C], [])


def test_a_deleted_scope_answers_with_an_error_even_when_it_comes_back_empty(world, registered):
    registered.remove_scope("web")
    world.settle()
    assert (world.listed("web"), "scope.fleetui/web" in world.labels(B)) == (404, False)
    registered.add_scope("web")
    world.sync()
    assert world.listed("web") == 409


def test_the_limit_counts_the_last_hour_and_its_hold_outlasts_it(world, forty):
    for number in range(4):
        forty.remove_cluster(f"n{number}")
    world.settle()
    assert len(world.listed()) == 36
    forty.remove_cluster("n4")
    forty.add_cluster("new")
    world.settle()
    world.wait(hours=2)
    world.sync(2)
    assert (len(world.listed()), world.removals()) == (37, {"n4.us-east1.123": "held"})
    forty.add_cluster("n4")
    world.sync()
    assert world.removals() == {}


def test_approval_is_refused_once_the_plan_differs(world, forty):
    for number in range(6):
        forty.remove_cluster(f"n{number}")
    world.settle()
    seen = preview().plan
    world.sync()
    assert preview().plan == seen
    with pytest.raises(Refused, match="reason"):
        approvals.approve(seen, "operator", " ")
    forty.remove_cluster("n6")
    world.sync()
    with pytest.raises(Refused, match="not the current plan"):
        approvals.approve(seen, "operator", "looks right")
    world.approve()
    forty.remove_cluster("n7")
    world.settle()
    assert (len(world.listed()), world.removals()) == (33, {"n7.us-east1.123": "held"})


def test_a_large_hold_does_not_flood_google(world, fleet, fleet_api):
    populate(fleet, 120, 4)
    world.sync()
    fleet.fail("empty")
    world.settle()
    world.sync(5)
    assert (preview().held, len(direct_gets(fleet_api))) == (124, 10)


def test_a_secret_that_cannot_go_keeps_its_cluster_listed(world, registered):
    world.edit(A, metadata={"finalizers": ["example.com/keep"]})
    registered.remove_cluster("a")
    world.settle()
    assert world.listed("pay") == [A, C]
    world.edit(A, metadata={"finalizers": None})
    world.sync()
    assert (world.listed("pay"), world.secrets().keys()) == ([C], {B, C})


def test_a_freeze_lets_answers_only_grow(world, registered):
    controls.freeze("operator", "incident")
    registered.remove_cluster("a")
    registered.add_cluster("d")
    world.settle()
    assert (world.listed(), world.removals()) == ([A, B, C, D], {A: "blocked"})
    controls.unfreeze("operator")
    world.sync()
    assert world.listed() == [B, C, D]


def test_a_protected_cluster_keeps_its_bindings_while_others_go(world, registered):
    registered.bind("a", "web")
    world.sync()
    controls.protect("a", "operator")
    registered.unbind("a", "pay")
    registered.remove_scope("web")
    registered.remove_cluster("b")
    world.settle()
    world.approve()
    world.sync()
    assert (world.listed("pay"), world.listed("web")) == ([A, C], [A])
    controls.unprotect(A, "operator")
    world.sync()
    assert (world.listed("pay"), world.listed("web")) == ([C], 404)


def test_no_prune_holds_every_removal(world, registered):
    controls.set_mode("no-prune", "operator")
    registered.remove_cluster("a")
    world.settle()
    assert world.removals() == {A: "held"}
    world.approve()
    world.sync()
    assert world.listed() == [B, C]


def test_observe_writes_nothing_and_cannot_be_loosened_from_a_page(world, registered, configure):
    configure(FLEETUI_MODE="observe")
    registered.remove_cluster("a")
    registered.add_cluster("d")
    world.settle()
    assert (world.writes(), world.listed()) == ([], [A, B, C, D])
    with pytest.raises(Refused, match="FLEETUI_MODE"):
        controls.set_mode("full", "operator")


def test_a_scope_that_is_back_answers_once_it_has_its_clusters_again_or_is_approved(world, registered):
    for scope in ("pay", "web"):
        registered.remove_scope(scope)
    world.settle()
    for scope in ("pay", "web"):
        registered.add_scope(scope)
        registered.bind("a", scope)
    world.settle()
    assert (world.listed("pay"), world.listed("web"), world.removals()) == (409, 409, {"pay": "held", "web": "held"})
    registered.bind("c", "pay")
    world.sync()
    assert (world.listed("pay"), world.listed("web")) == ([A, C], 409)
    world.approve()
    world.sync()
    assert world.listed("web") == [A]


def test_one_empty_reply_does_not_hold_a_real_removal_for_good(world, forty):
    forty.remove_cluster("n0")
    world.sync(2)
    world.wait(seconds=58)
    forty.fail("empty")
    world.sync()
    forty.heal()
    world.settle()
    assert (len(world.listed()), world.removals()) == (39, {})
