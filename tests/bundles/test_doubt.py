"""A picture of the fleet that is old, half applied or no longer kept up removes nothing; and no work wedges."""

import pytest
from django.db import transaction

from sync.bundles import revisions
from sync.bundles.actions import control
from sync.bundles.core.content import Content, Target
from sync.bundles.core.schedule import Priority
from sync.bundles.delivery import cluster
from sync.bundles.models.bundles import Bundle, Delivery
from sync.bundles.queries import status
from sync.bundles.targets import Published, ensure_targets_current
from sync.common.models import Installation
from sync.fleet.models.fleet import Fleet
from tests.bundles.fixtures import A, B, C, live, role_binding


@pytest.fixture
def labelled(world):
    """A bundle on a and c, chosen by their labels."""
    for name in (A, C):
        world.update_cluster(name, labels={"env": "prod"})
    world.apply([world.config_map()], scopes=[], selector="env=prod")
    return world


def grant(world, **options):
    binding = role_binding("granted", world.ns, "view")
    content = Content([binding], force_conflicts=True)
    return binding, revisions.store("grant-1", content, Target(("pay",)), "operator", managed_by="grant", **options)[0]


def test_a_restored_topology_removes_nothing_until_the_next_poll(labelled):
    labelled.update_cluster(A, labels={})
    Fleet.objects.update(version="")
    labelled.run()
    assert live(labelled.a, labelled.config_map())
    Fleet.objects.update(version="polled")
    labelled.retry()
    assert not live(labelled.a, labelled.config_map())


def test_a_late_task_removes_nothing_from_a_cluster_that_is_back_in_the_scope(world):
    binding, _ = grant(world)
    world.run()
    world.unbind(A, "pay")
    ensure_targets_current()
    world.bind(A, "pay")
    cluster.deliver(A, True, Priority.REVOCATION)
    assert live(world.a, binding)


def test_a_bundle_that_is_stored_during_a_pass_follows_the_new_topology(world):
    Installation.get()
    earlier = Published.load()
    world.unbind(A, "pay")
    world.bind(B, "pay")
    ensure_targets_current()
    with transaction.atomic():
        binding, _ = grant(world, published=earlier)
    world.run()
    assert [bool(live(server, binding)) for server in (world.a, world.b, world.c)] == [False, True, True]


def test_a_revocation_goes_on_when_the_cluster_returns_just_as_it_is_set_aside(world, monkeypatch):
    binding, bundle = grant(world)
    world.run()
    world.update_cluster(A, state="CREATING")
    revisions.delete(bundle)
    original = cluster._unusable

    def overtaken(membership):
        world.update_cluster(A, state="READY")
        ensure_targets_current()
        return original(membership)

    monkeypatch.setattr(cluster, "_unusable", overtaken)
    world.run()
    assert not live(world.a, binding)


def test_a_fleet_that_is_no_longer_configured_gets_only_revocations(world, configure):
    binding, bundle = grant(world)
    world.apply([world.config_map("old")])
    configure(FLEET_PROJECT_NUMBER="456")
    assert world.apply([world.config_map("new")]).counts == {"departed": 2}
    revisions.delete(bundle)
    world.run()
    assert [call.method for call in world.writes()][4:] == ["DELETE"] * 2 and not live(world.a, binding)
    configure(FLEET_PROJECT_NUMBER="123,456")
    world.run()
    assert status.summary("base").applied == 2


@pytest.mark.parametrize("tampering", ["relabelled", "made again"])
def test_a_revocation_removes_a_binding_that_was_made_to_look_like_someone_elses(world, tampering):
    binding, bundle = grant(world)
    world.run()
    if tampering == "relabelled":
        world.a.call("PATCH", world.a.path(binding), {"metadata": {"labels": {"fleetui/installation": "x"}}})
    else:
        world.a.call("DELETE", world.a.path(binding))
        world.a.apply(binding)
    revisions.delete(bundle)
    world.run()
    assert not live(world.a, binding) and not Bundle.objects.exists()


def test_revocations_on_one_cluster_cost_one_request_each(world):
    for name in "pqr":
        content = Content([role_binding(name, world.ns, "view")])
        revisions.store(f"grant-{name}", content, Target(("web",)), "operator", managed_by="grant")
    world.run()
    world.gateway.calls.clear()
    for bundle in Bundle.objects.all():
        revisions.delete(bundle)
    world.run()
    assert [call.method for call in world.gateway.calls] == ["DELETE"] * 3
    assert not Bundle.objects.exists()


def test_a_bundle_that_is_refused_throughout_says_so_before_its_task_runs_out_of_time(world, monkeypatch):
    monkeypatch.setattr("sync.bundles.delivery.run._SLICE_SECONDS", 0)
    monkeypatch.setattr("sync.bundles.delivery.run._CHUNK", 1)
    assert world.apply([world.config_map(name) | {"misspelt": True} for name in "pqr"]).status == "stopped"
    assert len(world.writes()) == 1


def test_objects_of_others_cost_a_list_and_not_a_request_each(world):
    theirs = [world.config_map(f"theirs-{number}") for number in range(12)]
    for obj in theirs:
        world.b.apply(obj)
    assert world.apply(theirs, scopes=["web"]).counts == {"conflict": 1}
    assert len(world.gateway.calls) <= 3


def test_a_sweeping_edit_is_repaired_in_parts_so_that_no_task_runs_out_of_time(world, monkeypatch):
    monkeypatch.setattr("sync.bundles.delivery.plans._MAX_EDITED", 2)
    objects = [world.config_map(name) for name in "pqr"]
    world.apply(objects, scopes=["web"])
    for obj in objects:
        world.b.call("PATCH", f"{world.b.path(obj)}?fieldManager=kubectl-edit", {"data": {"x": "edited"}})
    control.sync("base", "operator")
    world.run()
    assert [live(world.b, obj)["data"]["x"] for obj in objects] == ["1", "1", "edited"]
    world.retry()
    assert live(world.b, objects[2])["data"]["x"] == "1" and Delivery.objects.get().state == "applied"
