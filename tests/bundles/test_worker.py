"""Bundles with the real worker, from the simulated Fleet API to real API servers."""

import secrets
import threading

import yaml

from sync.sandbox.kube import manifest
from sync.sandbox.web import Reply
from tests.bundles.fixtures import A, live, role_binding
from tests.processes import run, run_json, wait_for


def test_the_worker_follows_the_scope_and_finishes_a_recreate_that_kill_9_cut_short(
    small_fleet, gateway, serve, environment, hub, members
):
    namespace = manifest("v1", "Namespace", f"team-{secrets.token_hex(4)}")
    edit, view = (role_binding("team", namespace["metadata"]["name"], role) for role in ("edit", "view"))

    def apply(*objects):
        result = run(environment, "bundle", "apply", "base", "-f", "-", "--scope", "pay", stdin=yaml.dump_all(objects))
        assert result.returncode == 0, result.stderr

    def role_on(server):
        return (live(server, edit) or {}).get("roleRef", {}).get("name")

    server = serve(FLEETUI_PRUNE_GRACE_SECONDS="0")
    wait_for(lambda: server.listed("123", "pay"))
    apply(namespace, edit)
    wait_for(lambda: [role_on(member) for member in members] == ["edit", "edit"])

    midway, killed = threading.Event(), threading.Event()

    def stall(call):
        if (call.cluster, call.method) == (A, "PATCH") and not killed.is_set():
            midway.set()
            killed.wait(60)
            return Reply(502)
        return None

    gateway.intercept = stall
    apply(namespace, view)
    assert midway.wait(60) and role_on(members[0]) is None
    small_fleet.add_cluster("d")
    wait_for(lambda: "d.us-east1.123" in server.listed("123"))  # a stuck delivery delays no poll
    server.kill()
    killed.set()
    serve(FLEETUI_PRUNE_GRACE_SECONDS="0")
    wait_for(lambda: [role_on(member) for member in members] == ["view", "view"])

    small_fleet.bind("b", "pay")
    small_fleet.unbind("a", "pay")
    wait_for(lambda: (role_on(hub), role_on(members[0])) == ("view", None))


def test_real_workers_share_one_budget_over_200_clusters(fleet, gateway, serve, environment, hub, namespace):
    fleet.add_scope("pay")
    for number in range(200):
        fleet.add_cluster(f"c{number}", "us-east1")
        fleet.bind(f"c{number}", "pay")
        gateway.connect(f"c{number}.us-east1.123", hub)
    server = serve(FLEETUI_GATEWAY_REQUESTS_PER_MINUTE="60", FLEETUI_POLL_SECONDS="5")
    wait_for(lambda: server.listed("123", "pay"))
    settings = yaml.dump(manifest("v1", "ConfigMap", "settings", namespace))
    assert not run(environment, "bundle", "apply", "base", "-f", "-", "--scope", "pay", stdin=settings).returncode
    wait_for(lambda: len(gateway.calls) >= 48)
    assert run_json(environment, "bundle", "status", "base")["status"] == "rolling out"
    first = gateway.calls[0].at
    assert sum(call.at < first + 60 for call in list(gateway.calls)) == 48  # the rest is kept for revocations
