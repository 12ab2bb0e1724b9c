"""The preview's account of what is lost, and the refresh of just the sets that need it."""

import pytest

from sync.argo.core.effects import Fate
from sync.argo.core.objects import REFRESH_ANNOTATION
from sync.argo.models import Answer
from sync.fleet.models.fleet import Problem
from sync.guard.queries.prune import Damage, preview, terminating
from sync.sandbox import upstream
from sync.sandbox.argo import RULES, VERSION, cluster_generator, plugin_generator
from sync.sandbox.kube import manifest
from tests.argo.applications import add_application
from tests.world import A, B


@pytest.fixture
def sets(world, registered, idle_argo):
    generators = {
        "pay": plugin_generator("123", "pay"),
        "web": plugin_generator("123", "web"),
        "all": plugin_generator("123"),
        "detailed": plugin_generator("123", details=True),
        "other-fleet": plugin_generator("456", "pay"),
        "nested": {
            "matrix": {"generators": [{"list": {"elements": [{"team": "pay"}]}}, plugin_generator("123", "{{team}}")]}
        },
        "by-label": cluster_generator({"scope.fleetui/pay": "true"}),
    }
    return {name: idle_argo.add_application_set(name, generator) for name, generator in generators.items()}


@pytest.fixture
def applications(world, sets):
    for name, cascades in {"pay": True, "all": True, "by-label": False}.items():
        add_application(world, sets[name], A, cascades=cascades)
    world.hub.apply(manifest(VERSION, "Application", "by-hand", world.namespace, spec={"destination": {"name": A}}))


def only_removal(world):
    world.sync()
    [item] = preview().removals
    fates = {loss.application.removesuffix(f"-{A}"): loss.fate for loss in item.applications or ()}
    return item.application_sets, item.applications and fates


def test_unbinding_deletes_workloads_unless_they_are_preserved(world, registered, applications):
    registered.unbind("a", "pay")
    fates = {"pay": Fate.WORKLOADS_DELETED, "by-label": Fate.WORKLOADS_LEFT}
    assert only_removal(world) == (["by-label", "nested", "pay"], fates)
    assert preview().damage == Damage(1, 1, 0)


def test_a_lost_membership_leaves_workloads_running(world, registered, applications):
    registered.remove_cluster("a")
    fates = dict.fromkeys(["pay", "all", "by-label"], Fate.WORKLOADS_LEFT) | {"by-hand": Fate.STRANDED}
    assert only_removal(world) == (["all", "by-label", "detailed", "nested", "pay"], fates)


def test_a_deleted_scope_costs_only_what_selects_on_its_label(world, registered, applications):
    registered.remove_scope("pay")
    assert only_removal(world)[1] == {"pay": Fate.STRANDED, "by-label": Fate.WORKLOADS_LEFT}


def test_without_the_right_to_read_the_loss_is_unknown(world, registered, applications):
    upstream.revoke(world.hub, world.namespace, "argo")
    registered.unbind("a", "pay")
    assert only_removal(world) == (None, None)
    assert (preview().damage, "no right" in preview().unknown) == (None, True)


def test_only_the_sets_whose_answer_changed_are_refreshed(world, registered, sets, idle_argo):
    untouched = Answer.objects.get(scope="web").changed_at
    registered.bind("b", "pay")
    world.sync(2)
    assert sorted(name for _, name in world.writes()) == [B, "detailed", "nested", "pay"]
    annotations = world.hub.get(f"{idle_argo.root}/applicationsets/pay")["metadata"]["annotations"]
    assert REFRESH_ANNOTATION in annotations
    assert Answer.objects.get(scope="pay").changed_at > untouched


def test_a_set_that_refuses_its_refresh_holds_up_no_other(world, registered, sets, refuse_writes):
    refuse_writes("detailed")
    registered.bind("b", "pay")
    world.sync(3)
    assert sorted(name for _, name in world.writes()) == [B, "nested", "pay"]
    assert "denied by an admission policy" in Problem.objects.get(kind="refresh", subject="detailed").message
    world.wait(hours=1)
    refuse_writes(None)
    world.sync(2)
    assert (world.writes(), world.problems()) == ([("patch", "detailed")], set())


def test_a_refresh_outlasts_a_missing_right(world, registered, sets):
    world.ask("pay")
    upstream.revoke(world.hub, world.namespace, "argo")
    registered.bind("b", "pay")
    world.sync()
    world.wait(hours=1)
    world.sync()
    assert world.problems() == {("refresh", "pay")}
    upstream.grant(world.hub, world.namespace, "argo", RULES)
    world.sync()
    assert (("patch", "pay") in world.writes(), world.problems()) == (True, set())


def test_applications_that_deploy_elsewhere_are_not_counted_as_none(world, registered, applications, idle_argo):
    destination = {"name": None, "server": "https://kubernetes.default.svc"}
    world.hub.call("PATCH", f"{idle_argo.root}/applications/pay-{A}", {"spec": {"destination": destination}})
    registered.remove_cluster("a")
    assert only_removal(world)[1]["pay"] is Fate.WORKLOADS_DELETED


def test_an_application_that_is_stuck_in_deletion_is_listed_and_is_no_loss(world, registered, applications, idle_argo):
    world.hub.call("DELETE", f"{idle_argo.root}/applications/pay-{A}")
    registered.unbind("a", "pay")
    assert only_removal(world)[1] == {"by-label": Fate.WORKLOADS_LEFT}
    assert [each.name for each in terminating()] == [f"pay-{A}"]
