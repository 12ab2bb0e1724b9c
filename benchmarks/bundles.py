"""A bundle to three real members through the simulated gateway, beside kubectl on all three at once."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count

import yaml

from benchmarks.harness import PROJECT
from sync.bundles.models.delivery import Heartbeat
from sync.sandbox import product
from sync.sandbox.gateway import Gateway
from sync.sandbox.kube import ApiServer, manifest
from sync.sandbox.oauth import TokenIssuer
from sync.sandbox.process import wait_for

SCOPE = "team"
SIZE = "100 objects, 3 members, 50 ms"
IDLE_SECONDS = 3


def run(bench):
    with bench.site() as site, three_members(site) as (gateway, members):
        names = (f"team-{number}" for number in count())

        def fresh():
            """Each run creates all its objects, in a new namespace."""
            path = site.folder / f"{next(names)}.yaml"
            path.write_text(yaml.dump_all(baseline(path.stem), Dumper=yaml.CSafeDumper))
            return path

        def apply(path):
            fleetui(site, "bundle", "apply", path.stem, "-f", str(path), "--scope", SCOPE, "--wait")

        def kubectl(path):
            arguments = ["apply", "--server-side", "-f", str(path)]
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda name: site.kubectl(f"--server={gateway.address(name)}", *arguments), members))

        def timed(tool):
            paths = [fresh() for _ in range(bench.rounds + 1)]
            tool(paths[0])  # fills caches, kubectl's discovery among them
            return bench.seconds(lambda: tool(paths.pop()))

        def requests(work):
            gateway.calls.clear()
            work()
            return len(gateway.calls) // len(members)

        theirs = timed(kubectl)
        bench.row("`bundle apply --wait`, no worker", SIZE, timed(apply), "s", theirs, "kubectl apply")
        with site.server("--only", "worker"):
            wait_for(Heartbeat.is_fresh, "the worker")
            bench.row("`bundle apply --wait`", SIZE, timed(apply), "s", theirs, "kubectl apply")
            ours, other = fresh(), fresh()
            apply(ours)
            kubectl(other)
            again = requests(lambda: kubectl(other))
            unchanged = requests(lambda: (apply(ours), time.sleep(IDLE_SECONDS)))
            bench.row("Unchanged bundle, for each member", SIZE, unchanged, "requests", again, "kubectl apply")
            check = requests(lambda: fleetui(site, "bundle", "sync", ours.stem))
            bench.row("Drift check of 6 kinds, for each member", SIZE, check, "requests", again, "kubectl apply")


def fleetui(site, *arguments):
    result = product.run(site.environment, *arguments)
    assert result.returncode == 0, result.stdout + result.stderr


class AnyCaller(TokenIssuer):
    def accepts(self, authorization):
        return True  # kubectl sends no token over plain HTTP


@contextmanager
def three_members(site):
    """Scope `team`, published, with neither the gateway's quota nor fleetui's budget. The hub is one member."""
    with ExitStack() as stack:
        gateway, members = stack.enter_context(Gateway(AnyCaller(), latency=0.05, quota=0)), {}
        site.fleet.add_scope(SCOPE)
        for name in "abc":
            (site.folder / name).mkdir()
            server = site.hub if name == "a" else stack.enter_context(ApiServer(site.etcd, site.folder / name))
            site.fleet.add_cluster(name, "us-east1")
            site.fleet.bind(name, SCOPE)
            members[f"{name}.us-east1.{PROJECT}"] = server
            gateway.connect(f"{name}.us-east1.{PROJECT}", server)
        site.configure(
            FLEETUI_GATEWAY_URL=gateway.url,
            FLEETUI_GATEWAY_REQUESTS_PER_MINUTE="100000000",
            FLEETUI_DRIFT_CHECK_SECONDS="86400",
        )
        fleetui(site, "sync")
        yield gateway, members


def baseline(namespace):
    """100 objects of six kinds, as a team's baseline has them."""
    rbac = "rbac.authorization.k8s.io"
    objects = [manifest("v1", "Namespace", namespace)]
    for number in range(15):
        name = f"app-{number}"
        rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]}]
        role = {"apiGroup": rbac, "kind": "Role", "name": name}
        subjects = [{"kind": "ServiceAccount", "name": name, "namespace": namespace}]
        objects += [
            manifest("v1", "ServiceAccount", name, namespace),
            manifest(f"{rbac}/v1", "Role", name, namespace, rules=rules),
            manifest(f"{rbac}/v1", "RoleBinding", name, namespace, roleRef=role, subjects=subjects),
            manifest("v1", "Secret", name, namespace, stringData={"token": "x" * 40}),
        ]
    data = {f"key-{number}": "x" * 50 for number in range(10)}
    return objects + [manifest("v1", "ConfigMap", f"map-{n}", namespace, data=data) for n in range(100 - len(objects))]
