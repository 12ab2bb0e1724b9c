"""Grants with the real worker, from the simulated Fleet API to real API servers."""

import secrets
import threading

from sync.sandbox.kube import manifest
from sync.sandbox.web import Reply
from tests.access.helpers import TEAM, allowed, cluster_role
from tests.bundles.fixtures import A, C
from tests.processes import run, run_json, wait_for


def test_a_role_change_and_its_proof_survive_kill_9_and_a_grant_expires_by_itself(
    small_fleet, gateway, serve, environment, members
):
    name = f"team-{secrets.token_hex(4)}"
    for member in members:
        member.apply(manifest("v1", "Namespace", name))
        member.apply(cluster_role(f"{name}-edit", "get", "delete"))
        member.apply(cluster_role(f"{name}-view", "get"))
    small_fleet.add_role_binding("pay", "google", "VIEW", user="one@example.com")

    def apply(role):
        text = f"grants: [{{scope: pay, role: {name}-{role}, groups: [{TEAM}], namespaces: [{name}]}}]"
        result = run(environment, "grant", "apply", "-f", "-", "--yes", stdin=text)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def may(verb, **who):
        return [allowed(member, name, verb, **who) for member in members]

    server = serve()
    wait_for(lambda: server.listed("123", "pay"))
    apply("edit")
    wait_for(lambda: may("delete") == [True, True])

    midway, killed = threading.Event(), threading.Event()

    def stall(call):
        if (call.cluster, call.method) == (A, "PATCH") and not killed.is_set():
            midway.set()
            killed.wait(60)
            return Reply(502)
        return None

    gateway.intercept = stall
    gateway.disconnect(C)
    assert "~ recreated" in apply("view")
    assert midway.wait(60)
    server.kill()
    killed.set()
    serve()
    wait_for(lambda: (may("get"), may("delete")) == ([True, True], [False, True]))
    wait_for(lambda: "revoking: gone from 1 of 2, 1 unreachable since" in run(environment, "grant", "list").stdout)

    gateway.connect(C, members[1])
    flags = ("--scope", "pay", "--role", f"{name}-edit", "--user", "urgent", "--namespace", name)
    [urgent] = run_json(environment, "grant", "add", *flags, "--for", "2s")["grants"]
    wait_for(lambda: run_json(environment, "grant", "status", urgent["id"])[0]["state"] == "expired")
    wait_for(lambda: (may("get"), may("delete", user="urgent")) == ([True, True], [False, False]))
    expected = [("one@example.com", "VIEW"), (TEAM, f"{name}-view")]
    report = ("access", "--cluster", "c")
    wait_for(lambda: [(row["subject"], row["role"]) for row in run_json(environment, *report)["access"]] == expected)
