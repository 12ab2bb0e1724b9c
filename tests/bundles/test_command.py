"""`fleetui bundle`, run as users run it."""

import json
import re
from pathlib import Path

import pytest
import yaml

from sync.accounts.models import OperatorAction
from sync.bundles.models.bundles import Bundle
from sync.sandbox.kube import manifest
from tests.bundles.fixtures import A, B, C, crd, live, role_binding

APPLY = ("apply", "base", "-f", "-", "--scope", "pay")
DIFF = ("diff", "base", "-f", "-", "-o", "json")


def entries(group):
    return [(entry["outcome"], entry["object"].rpartition("/")[2]) for entry in group["entries"]]


def test_apply_sync_and_delete_do_the_work_themselves_without_a_worker(world, bundle):
    settings = world.config_map()
    assert "applied on 2 of 2 clusters" in bundle(*APPLY, "--wait", "--reason", "first", objects=[settings])
    assert bundle(*APPLY, "-o", "json", objects=[settings])["new_revision"] is False
    world.c.call("DELETE", world.c.path(settings))
    assert bundle("sync", "base", "-o", "json")["changes"] == {"created": 1}
    assert live(world.c, settings)
    assert "2/2" in bundle("status") and "first" in bundle("history", "base")
    assert bundle("delete", "base", "--wait", "-o", "json")["status"] == "deleted"
    assert not live(world.a, settings)
    actions = list(OperatorAction.objects.order_by("pk").values_list("action", flat=True))
    assert actions == ["apply bundle", "sync bundle", "delete bundle"]


def test_the_example_in_the_docs_works(world, bundle, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "bundles.md").read_text()
    manifests, commands = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)[:2]
    (tmp_path / "quotas.yaml").write_text(manifests.replace("payments", f"{world.ns}-payments"))
    monkeypatch.chdir(tmp_path)
    outputs = [bundle(*command.split()[2:]) for command in commands.splitlines()]
    assert "applied on 2 of 2 clusters" in outputs[-1]


def test_waiting_fails_with_the_causes_grouped(world, bundle):
    output = bundle(*APPLY, "--wait", objects=[world.config_map() | {"misspelt": 1}], fails="base is stopped")
    assert f"rejected on {A}:" in output and "misspelt" in output
    for name in (A, C):
        world.gateway.disconnect(name)
    output = bundle(*APPLY, "--wait", "--timeout", "0.3", objects=[world.config_map()], fails="base is incomplete")
    assert f"unreachable on {A}, {C}:" in output


def test_a_folder_is_read_like_kubectl_reads_it(world, bundle, tmp_path):
    folder = tmp_path / "manifests"
    (folder / "more").mkdir(parents=True)
    (folder / "one.yml").write_text(yaml.safe_dump(world.config_map("one")))
    (folder / "two.json").write_text(json.dumps(world.config_map("two")))
    (folder / "README.md").write_text("# Not a manifest: [")
    (folder / "more" / "three.yaml").write_text(yaml.safe_dump(world.config_map("three")))
    arguments = ("apply", "base", "-f", str(folder), "--all", "-o", "json")
    assert (bundle(*arguments)["objects"], bundle(*arguments, "-R")["objects"]) == (2, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("apply", "base", "-f", "-", "--scope", "wbe"), "no scope named 'wbe'"),
        (("apply", "base", "-f", "-", "--scope", ""), "no scope named ''"),
        (("apply", "base", "-f", "-", "-l", ""), "selector is empty"),
        (("apply", "base", "-f", "-", "-l", "env=prod", "-l", "tier=web"), "-l is given twice"),
        (("apply", "base", "-f", "-", "--all", "--project", ""), "--project is empty"),
        (("apply", "base", "-f", "-", "-l", "a b"), "not a label selector"),
        (("apply", "base", "-f", "-", "--all", "--scope", "pay"), "either the whole fleet"),
        (("apply", "other", "-f", "-"), "Say where the bundle goes"),
        (("apply", "Base!", "-f", "-", "--all"), "cannot name a bundle"),
        (("apply", "base", "-f", "missing.yaml"), "missing.yaml cannot be read"),
        (("apply", "base", "-f", "-"), "removes 1 of the 1 objects.*--yes"),
        (("rollback", "base"), "no earlier revision"),
        (("status", "bsae"), "no bundle named 'bsae'"),
    ],
)
def test_a_bad_request_is_refused_and_the_current_revision_stays(world, bundle, arguments, message):
    world.submit([world.config_map()])
    bundle(*arguments, objects=[world.config_map("else")], fails=message)
    assert list(Bundle.objects.values_list("revision__number", "scopes")) == [(1, ["pay"])]


def test_the_client_side_diff_groups_clusters_and_sends_no_request(world, bundle):
    def secret(value):
        return manifest("v1", "Secret", "token", world.ns, stringData={"password": value})

    world.apply([role_binding("team", world.ns, "edit"), secret("hunter2"), world.config_map("old")])
    world.gateway.calls.clear()
    objects = [role_binding("team", world.ns, "view"), secret("hunter3")]
    result = bundle(*DIFF, "--scope", "pay", "--scope", "web", objects=objects)
    assert [(group["clusters"], entries(group)) for group in result["groups"]] == [
        ([A, C], [("recreated", "team"), ("updated", "token"), ("deleted", "old")]),
        ([B], [("created", "team"), ("created", "token")]),
    ]
    assert "aHVudGVy" not in str(result) and not world.gateway.calls


def test_the_server_side_diff_tells_what_each_cluster_would_do_and_writes_nothing(world, bundle):
    world.apply([role_binding("team", world.ns, "edit"), world.config_map(), world.config_map("old")])
    world.gateway.calls.clear()
    group, new = f"{world.ns}.example.com", f"{world.ns}-new"
    objects = [role_binding("team", world.ns, "view"), world.config_map(x="2"), crd(group)]
    objects += [manifest("v1", "Namespace", new), manifest("v1", "ConfigMap", "inside", new)]
    objects += [manifest(f"{group}/v1", "Widget", "one", world.ns)]
    [both] = bundle(*DIFF, "--server", objects=objects)["groups"]
    assert both["clusters"] == [A, C]
    assert entries(both)[2:] == [
        ("recreated", "team"),
        ("created", "inside"),
        ("updated", "settings"),
        ("created", "one"),
        ("deleted", "old"),
    ]
    assert [entry["reason"] for entry in both["entries"] if entry["unvalidated"]] == [
        "cannot be validated until its namespace exists",
        "cannot be validated until its CRD exists",
    ]
    assert not world.writes()


def test_the_server_side_diff_fails_on_an_invalid_object_or_an_unreachable_cluster(world, bundle):
    world.gateway.disconnect(C)
    objects = [world.config_map() | {"misspelt": 1}]
    output = bundle("diff", "base", "-f", "-", "--scope", "pay", "--server", objects=objects, fails="dry run failed")
    assert "misspelt" in output and "not connected" in output
