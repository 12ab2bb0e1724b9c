"""Waves and the canary: the order of a rollout, and the gates between its waves."""

import re
from datetime import timedelta

import pytest
import yaml
from django.db.models import F
from django.utils import timezone

from sync.bundles.actions import control, submit
from sync.bundles.core.waves import RolloutPolicy, Wave
from sync.bundles.models.bundles import Delivery, Revision
from sync.bundles.queries import status
from sync.common.core.errors import Refused
from tests.bundles.fixtures import A, B, C
from tests.bundles.test_rollout import EVERYWHERE, values

APPLY = ("apply", "base", "-f", "-", "--all")


@pytest.fixture
def world(world):
    """The reverse of the order of names: c is dev, b is staging, and a is in no wave."""
    world.update_cluster(C, labels={"env": "dev"})
    world.update_cluster(B, labels={"env": "staging"})
    return world


def roll_out(world, value, *waves):
    world.rollout = RolloutPolicy(tuple(map(Wave.parse, waves)))
    return world.apply([world.config_map(x=value)], **EVERYWHERE).status


def states():
    return [wave.state for wave in status.bundle_status("base").waves]


def an_hour_passes():
    times = ("health_since", "checked_at", "check_at", "due_at")
    Delivery.objects.update(**{name: F(name) - timedelta(hours=1) for name in times})


def test_waves_go_in_order_and_a_cluster_in_none_goes_last(world):
    world.rollout = RolloutPolicy((Wave("env=dev"), Wave("env=test"), Wave("env")))
    world.submit([world.config_map()], **EVERYWHERE)
    assert [world.step() for _ in range(4)] == [[C], [B], [A], []]


def test_a_soak_ends_with_a_fresh_look_at_the_wave(world):
    assert roll_out(world, "1", "env=dev:1m") == "soaking"
    dev = Delivery.objects.get(cluster=C)
    assert dev.due_at == dev.check_at == dev.health_since + timedelta(minutes=1) > timezone.now()
    world.retry()
    assert values(world) == [None, None, "1"] and states() == ["soaking", "queued"]
    an_hour_passes()
    world.gateway.disconnect(C)
    world.run()
    assert values(world) == [None, None, "1"] and states() == ["waiting", "queued"]
    world.gateway.connect(C, world.c)
    world.retry()
    assert values(world) == ["1", "1", "1"] and states() == ["done", "done"]


def test_a_wave_that_no_cluster_took_holds_the_next_until_it_is_promoted(world):
    world.gateway.disconnect(C)
    roll_out(world, "1", "env=dev")
    assert values(world) == [None, None, None] and states() == ["waiting", "queued"]
    control.promote("base", "operator")
    world.run()
    assert values(world) == ["1", "1", None]


def test_a_wave_whose_cluster_had_a_conflict_holds_the_next(world):
    world.c.apply(world.config_map(x="theirs"))
    roll_out(world, "1", "env=dev")
    assert states()[0] == "waiting" and not Delivery.objects.exclude(cluster=C).exclude(wanted=None).exists()


def test_a_rollback_to_an_earlier_releases_revision_needs_no_promotion(world):
    roll_out(world, "1")
    Revision.objects.update(digest="made from fewer fields")
    assert roll_out(world, "2", "env=dev:promote") == "needs promotion"
    submit.rollback("base", None, "operator")
    world.run()
    assert status.summary("base").status == "applied"


def test_neither_a_misspelt_selector_nor_a_new_label_opens_a_manual_gate(world):
    assert roll_out(world, "1", "env=dev", "env=stagign:promote") == "needs promotion"
    world.update_cluster(C, labels={"env": "prod"})
    world.check()
    assert values(world) == [None, None, "1"]
    world.update_cluster(B, labels={"env": "stagign"})
    world.run()
    assert values(world) == [None, "1", "1"] and states() == ["done", "needs promotion", "queued"]


def test_the_scheduler_ends_a_soak_and_the_command_waits_for_it(world, bundle):
    arguments = (*APPLY, "--wave", "env=dev:1s", "--wait", "--timeout", "0.1")
    assert "applied on 3 of 3" in bundle(*arguments, objects=[world.config_map()])
    healthy = dict(Delivery.objects.values_list("cluster", "health_since"))
    assert healthy[A] - healthy[C] >= timedelta(seconds=1)


def test_each_revision_needs_its_own_promotion_but_a_rollback_needs_none(world):
    for value in "12":
        assert roll_out(world, value, "env=dev:promote") == "needs promotion"
        with pytest.raises(Refused, match="not 7"):
            control.promote("base", "operator", revision=7)
        control.promote("base", "operator")
        world.run()
    submit.rollback("base", None, "operator")
    assert [world.step() for _ in range(3)] == [[C], [A], [B]] and values(world) == ["1", "1", "1"]


def test_the_command_previews_keeps_and_promotes_waves(world, bundle):
    objects, waves = [world.config_map()], ("--wave", "env=dev", "--wave", "env=staging:promote")
    assert f"{C} goes first" in bundle("diff", *APPLY[1:], *waves, objects=objects)
    assert f"{B} goes first" in bundle("diff", *APPLY[1:], "--canary", "b", objects=objects)
    bundle(*APPLY, *waves, objects=objects)
    output = bundle(*APPLY, "--wait", objects=[world.config_map(x="2")], fails="needs promotion")
    assert re.search(r"2 +env=staging +needs promotion +1/1", output) and values(world) == [None, "2", "2"]
    assert "applied on 3 of 3" in bundle("promote", "base", "--wait")
    bundle("promote", "base", fails="no wave waits")
    bundle(*APPLY, "--canary", "b", objects=objects)
    assert [world.step() for _ in range(2)] == [[B], [A, C]]
    assert bundle(*APPLY, "--no-waves", "-o", "json", objects=objects)["waves"] == []
    bundle(*APPLY, "--canary", "z", objects=objects, fails="cannot be the canary")


@pytest.mark.parametrize(
    ("waves", "message"),
    [
        (["env=dev:soon"], "is not a wave"),
        (["env=dev:30"], "not a duration"),
        ([":30m"], "no selector"),
        (["env=dev", "env == dev:1h"], "earlier wave"),
        (["env dev"], "not a label selector"),
    ],
)
def test_a_bad_wave_is_refused(waves, message):
    with pytest.raises(Refused, match=message):
        RolloutPolicy(tuple(map(Wave.parse, waves))).check()


def test_the_page_draws_the_waves_and_a_second_click_opens_no_second_gate(world, deployer, template_queries):
    form = {"name": "base", "whole_fleet": "on", "namespace": "default", "manifests": yaml.dump(world.config_map())}
    draft = deployer.post("/bundles/+new/", form | {"waves": "env=dev:promote\r\nenv=staging:promote"}).url
    assert f"<strong>{C}</strong> goes first" in deployer.get(draft).text
    deployer.post(f"{draft}apply/", {"seen": ""})
    world.run()
    [promote] = re.findall(r'action="(\S+/promote/\S+)"', deployer.get("/bundles/base/").text)
    for _ in range(2):
        deployer.post(promote)
        world.run()
    assert states() == ["done", "needs promotion", "queued"]
    assert "waits to be promoted" in deployer.get("/").text
    assert "env=staging:promote</textarea>" in deployer.get("/bundles/+new/?name=base").text


def test_the_api_takes_waves_and_promotes(world, deployer):
    def post(verb, **body):
        return deployer.post(f"/api/v1/bundles/base/{verb}", body, content_type="application/json")

    waves = [{"selector": "env=dev", "promote": "manual"}]
    body = {"manifests": yaml.dump(world.config_map()), "whole_fleet": True, "waves": waves}
    assert post("diff", **body).json()["order"]["first"] == C
    post("apply", **body)
    world.run()
    assert [wave["state"] for wave in post("promote", wave=1).json()["waves"]] == ["done", "rolling out"]
