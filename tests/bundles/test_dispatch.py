"""Which work the workers get first, the budget that they share, and bundles that carry grants."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import connections
from django.utils import timezone

from sync.bundles import revisions
from sync.bundles.actions import control
from sync.bundles.core.content import Content, Target
from sync.bundles.core.schedule import Priority
from sync.bundles.delivery import budget
from sync.bundles.delivery.due import cluster_lock
from sync.bundles.models.bundles import Bundle, Delivery, Presence
from sync.bundles.models.delivery import GatewayUsage, TaskSlot
from sync.bundles.queries import status
from sync.bundles.targets import ensure_targets_current
from sync.common.models import Installation
from sync.locks import lock
from sync.sandbox.kube import manifest
from sync.worker import dispatch
from sync.worker import tasks as delivery_steps
from tests.bundles.fixtures import A, B, C, live, role_binding


@pytest.fixture
def queued(monkeypatch):
    tasks = []
    monkeypatch.setattr(dispatch, "enqueue", lambda name, *args, queue: tasks.append((name.rpartition(".")[2], *args)))
    return tasks


def grant(world, role="view", scope="web"):
    content = Content([role_binding("granted", world.ns, role)], force_conflicts=True)
    return revisions.store("grant-1", content, Target((scope,)), "operator", managed_by="grant")[0]


def crowd(world, count, scope):
    for number in range(count):
        name = f"extra-{number}.us-east1.123"
        world.add_cluster(name)
        world.bind(name, scope)
        world.gateway.connect(name, world.a)


def test_an_idle_dispatch_is_three_queries(world, queued, monkeypatch, django_assert_num_queries):
    world.apply([world.config_map()])
    monkeypatch.setattr(dispatch, "_beat", lambda period: None)
    with django_assert_num_queries(3):
        dispatch.dispatch()
    assert not queued


def test_a_large_rollout_leaves_a_worker_free_for_a_revocation(world, queued):
    bundle = grant(world)
    world.apply([world.config_map()])
    crowd(world, 10, "pay")
    ensure_targets_current()
    for _ in range(2):
        dispatch.dispatch()
    assert len(queued) == 3
    revisions.delete(bundle)
    dispatch.dispatch()
    assert queued[3:] == [("deliver", B, True, Priority.REVOCATION)]


def test_a_lost_task_is_queued_again_and_a_running_one_is_not(world, queued):
    world.submit([world.config_map()])
    ensure_targets_current()
    dispatch.dispatch()
    running, finish = threading.Event(), threading.Event()

    def hold():
        with lock(cluster_lock(A, False)):
            running.set()
            finish.wait(60)
        connections.close_all()

    with ThreadPoolExecutor() as pool:
        pool.submit(hold)
        running.wait(60)
        TaskSlot.objects.update(trusted_until=timezone.now())
        dispatch.dispatch()
        finish.set()
    assert len(queued) == 1
    TaskSlot.objects.update(trusted_until=timezone.now())
    dispatch.dispatch()
    assert queued == [("deliver", A, False, Priority.CHANGE)] * 2


def test_a_late_task_brings_back_nothing_that_was_revoked(world, queued):
    bundle = grant(world)
    dispatch.dispatch()
    [late] = [task[1:] for task in queued if task[0] == "deliver"]
    revisions.delete(bundle)
    for _ in range(2):
        delivery_steps.deliver(*late)
    assert not world.writes() and not Bundle.objects.exists()


def test_a_task_that_is_overtaken_stops_before_its_next_write(world):
    account = manifest("v1", "ServiceAccount", "robot", world.ns)

    def delete_meanwhile(call):
        if call.method == "PATCH":
            control.delete("base", "operator")
            connections.close_all()

    world.submit([account, world.config_map()], scopes=["web"])
    world.gateway.intercept = delete_meanwhile
    world.run()
    assert [call.method for call in world.writes()] == ["PATCH", "DELETE"] and not Bundle.objects.exists()


def test_a_managed_bundle_is_hidden_unstaged_waits_for_its_role_and_is_revoked_despite_a_freeze(world):
    bundle = grant(world, world.ns, "pay")
    assert sorted(world.step()) == [A, C] and not status.visible().exists()
    assert all(f"ClusterRole {world.ns} does not exist" in each.reason for each in Delivery.objects.all())
    world.a.apply(manifest("rbac.authorization.k8s.io/v1", "ClusterRole", world.ns))
    world.retry()
    assert list(Presence.objects.values_list("cluster", "until")) == [(A, None)]
    Installation.objects.update(frozen_at=timezone.now(), mode="no-prune")
    revisions.delete(bundle)
    world.run()
    assert not live(world.a, role_binding("granted", world.ns, "view")) and Presence.objects.get().until


def test_a_revocation_tries_reachable_clusters_first_and_keeps_the_start_of_an_outage(world):
    bundle = grant(world, scope="pay")
    world.run()
    world.gateway.disconnect(A)
    world.check()
    since = Delivery.objects.get(cluster=A).since
    revisions.delete(bundle)
    assert world.step() == [C, A]
    assert list(Delivery.objects.values_list("cluster", "state", "since")) == [(A, "unreachable", since)]


def test_the_budget_holds_across_workers_and_keeps_a_reserve_for_revocations(world, configure, monkeypatch):
    """200 clusters at 300 requests a minute. The budget's clock jumps ahead whenever all work waits for it."""
    configure(FLEETUI_GATEWAY_REQUESTS_PER_MINUTE="300")
    clock, sent, turn = [timezone.now().timestamp()], [], threading.RLock()

    def sleep(seconds):
        with turn:
            clock[0] += 5

    monkeypatch.setattr(budget, "time", SimpleNamespace(time=lambda: clock[0], sleep=sleep))
    draw = budget.Budget._draw

    def noted_draw(self, priority):
        with turn:
            drawn = draw(self, priority)
            sent.extend([clock[0]] * drawn)
            return drawn

    monkeypatch.setattr(budget.Budget, "_draw", noted_draw)

    def task(_):
        with budget.Budget("123", Priority.CHANGE) as pacer:
            for _ in range(2):
                pacer.spend()

    with ThreadPoolExecutor(4) as workers:
        list(workers.map(task, range(200)))
    assert len(sent) >= 400
    assert max(sum(start <= each < start + 60 for each in sent) for start in set(sent)) == 240
    assert budget.room(GatewayUsage.objects.get(), Priority.REVOCATION, clock[0]) >= 60


def test_work_that_the_budget_would_keep_waiting_takes_no_worker(world, queued, configure):
    configure(FLEETUI_GATEWAY_REQUESTS_PER_MINUTE="10")
    bundle = grant(world)
    world.run()
    GatewayUsage.objects.update(seconds={str(int((timezone.now() + timedelta(hours=1)).timestamp())): 8})
    world.submit([world.config_map()])
    revisions.delete(bundle)
    ensure_targets_current()
    dispatch.dispatch()
    assert queued == [("deliver", B, True, Priority.REVOCATION)]


def test_a_recreate_that_has_deleted_does_not_wait_for_the_budget(world, configure, monkeypatch):
    world.apply([role_binding("team", world.ns, "edit")], scopes=["web"])
    configure(FLEETUI_GATEWAY_REQUESTS_PER_MINUTE="4")  # three for changes: the read, the dry run and the delete
    GatewayUsage.objects.all().delete()
    monkeypatch.setattr(budget, "time", SimpleNamespace(time=time.time, sleep=lambda _: pytest.fail("it waited")))
    assert world.apply([role_binding("team", world.ns, "view")], scopes=["web"]).status == "applied"


def test_throttling_prunes_nothing_and_discovery_is_asked_for_once(world, monkeypatch):
    monkeypatch.setattr("sync.kube.gateway._PAUSES", (0.01, 0))
    monkeypatch.setattr(budget, "_THROTTLE_SECONDS", 0)
    old, new = (manifest("coordination.k8s.io/v1", "Lease", name, world.ns) for name in ("old", "new"))
    world.apply([old])
    world.gateway.quota = 1
    assert world.apply([new]).counts == {"unreachable": 2}
    assert world.gateway.throttled and GatewayUsage.objects.get().throttled_until and live(world.a, old)
    world.gateway.quota = 0
    world.retry()
    assert live(world.a, new) and not live(world.a, old)
    assert [call.cluster for call in world.gateway.calls if call.path == "/apis/coordination.k8s.io/v1"] == [A, C]


def test_a_token_that_was_revoked_early_is_replaced(world):
    world.apply([world.config_map()])
    world.gateway.tokens.issued.clear()
    assert world.apply([world.config_map(x="2")]).status == "applied"
