"""A rollout waits for workloads, with Kubernetes' own controllers and the stand-in kubelet."""

from datetime import timedelta

import pytest
from django.db.models import F

from sync.bundles.actions import control
from sync.bundles.core.waves import RolloutPolicy
from sync.bundles.models.bundles import Delivery
from sync.bundles.queries import status
from sync.sandbox.kubelet import Kubelet
from sync.sandbox.web import json_reply
from tests.bundles.fixtures import A, deployment, live
from tests.bundles.test_command import APPLY
from tests.processes import wait_for


@pytest.fixture
def world(world, member_controllers):
    world.rollout = RolloutPolicy()
    with Kubelet(world.a, world.ns, 0.1), Kubelet(world.c, world.ns, 0.1):
        yield world


def app(world, tag):
    return deployment("app", world.ns, image=f"example.com/app:{tag}")


def until(world, wanted):
    wait_for(lambda: world.retry() or status.summary("base").status == wanted)
    return [cause.reason for cause in status.causes(status.find("base"))]


def pass_the_deadline():
    Delivery.objects.update(health_since=F("health_since") - timedelta(minutes=10))


def test_an_image_that_cannot_be_pulled_stops_at_the_first_cluster_and_fails_the_command(world, bundle):
    output = bundle(*APPLY, "--wait", "--timeout", "0.1", objects=[app(world, "missing")], fails="base is stopped")
    assert f"failed on {A}:" in output and not live(world.c, app(world, 1))
    assert f"Deployment/{world.ns}/app: its Pod's container app is in ImagePullBackOff" in output
    assert "applied on 2 of 2" in bundle(*APPLY, "--wait", "--no-health-gate", objects=[app(world, "missing")])


def test_the_pods_of_a_failed_revision_do_not_count_against_its_mend(world):
    privileged = app(world, "crash")
    privileged["spec"]["template"]["spec"]["containers"][0]["securityContext"] = {"privileged": True}
    world.submit([privileged])
    assert "CrashLoopBackOff (exit code 1)" in until(world, "stopped")[0]
    world.apply([app(world, "slow")])
    wait_for(lambda: live(world.a, privileged)["status"].get("replicas") == 2)
    world.retry()
    assert (status.summary("base").status, status.summary("base").progressing) == ("rolling out", 1)
    assert not live(world.c, privileged)
    world.submit([app(world, 2)])
    assert until(world, "applied") == [] and status.summary("base").ready == 2


def test_a_stateful_set_is_judged_by_its_pods_too(world):
    world.submit([app(world, "missing") | {"kind": "StatefulSet"}])
    assert "ImagePullBackOff" in until(world, "stopped")[0]


def test_the_deadline_stops_it_and_resume_goes_past(world):
    world.gateway.intercept = lambda call: (
        json_reply({"kind": "Status", "reason": "Forbidden"}, 403) if "/pods" in call.path else None
    )
    assert world.apply([app(world, "missing")]).counts == {"queued": 1, "applied": 1}
    wait_for(lambda: live(world.a, app(world, 1))["status"].get("updatedReplicas"))
    pass_the_deadline()
    [cause] = until(world, "stopped")
    assert cause == f"Deployment/{world.ns}/app: 1 of 1 replicas are updated, 0 available; not ready within 10m"
    control.resume("base", "operator")
    world.retry()
    assert live(world.c, app(world, 1)) and status.summary("base").status == "rolling out"


def test_a_cluster_that_goes_silent_before_it_is_ready_is_not_passed_over(world):
    world.apply([app(world, "slow")])
    world.gateway.disconnect(A)
    world.retry()
    pass_the_deadline()
    assert "not ready within 10m" in until(world, "stopped")[1] and not live(world.c, app(world, 1))


def test_a_broken_workload_is_noticed_while_another_object_waits(world):
    elsewhere = world.config_map()
    elsewhere["metadata"]["namespace"] = "absent"
    world.submit([elsewhere, app(world, "missing")])
    until(world, "stopped")
    assert not live(world.c, app(world, 1))


def test_a_cluster_that_goes_silent_in_the_middle_of_a_revision_is_not_passed_over(world):
    silence = json_reply({}, 503)
    world.gateway.intercept = lambda call: (
        silence if call.cluster == A and call.writes and "deploy" in call.path else None
    )
    world.apply([world.config_map(), app(world, 1)])
    assert live(world.a, world.config_map()) and not live(world.c, world.config_map())


def test_silence_does_not_lift_a_rejection(world):
    world.apply([world.config_map() | {"misspelt": 1}])
    world.gateway.disconnect(A)
    world.retry()
    world.retry()
    assert status.summary("base").status == "stopped"
    assert {call.cluster for call in world.gateway.calls if call.writes} == {A}
