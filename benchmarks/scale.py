"""Grants, revocations and bundles on many clusters, beside `xargs -P 32 kubectl`, and among dead clusters."""

import json
import os
import shutil
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import count

import psutil
import psycopg
from django.utils import timezone

from benchmarks.harness import PROJECT
from benchmarks.stand_ins import StandIns
from sync.access.actions import grants
from sync.access.core.terms import RequestedGrant
from sync.bundles.actions import submit
from sync.bundles.core.content import Content, Target
from sync.bundles.models.bundles import Delivery
from sync.bundles.models.delivery import GatewayUsage, Heartbeat, Outage
from sync.sandbox import product
from sync.sandbox.binaries import find
from sync.sandbox.kube import manifest
from sync.sandbox.process import wait_for
from tests.sandbox.postgres import Postgres

LATENCY = 0.05
SIZES = (100, 1_000)
DEAD = 200
WORKS = ("Grant", "Revocation", "Bundle of 10 objects")
_names = (f"team-{number}" for number in count())


def run(bench):
    """With `--sizes A B` in place of the default, those are the two numbers of clusters."""
    sizes = bench.sizes if len(bench.sizes) == 2 else SIZES
    with bench.site() as site, StandIns(LATENCY) as gateway:
        dead = min(DEAD, sizes[1])
        names = _publish(site, gateway, {"small": sizes[0], "large": sizes[1], "live": 1}, dead)
        with site.server("--only", "worker") as worker:
            wait_for(Heartbeat.is_fresh, "the worker")
            _all_three(gateway, "small", sizes[0])  # starts the threads, and signs in
            small = _all_three(gateway, "small", sizes[0])
            cpu = {}
            large = _all_three(gateway, "large", sizes[1], lambda work: _cpu(worker, cpu, work))
            for work in WORKS:
                bench.row(f"{work}, requests for each cluster", sizes[1], large[work][1], "requests")
                bench.row(f"{work}, the worker's CPU for each cluster", sizes[1], cpu[work] / sizes[1] * 1000, "ms")
                bench.row(work, sizes[1], large[work][0], "s", small[work][0], f"at {sizes[0]:,}")
            granted = _grant("small")
            _among_the_dead(bench, gateway, names["large"][:dead])
        _default_budget(bench, site, granted, sizes[0], small["Revocation"][0])
        for size, scope, ours in zip(sizes, ("small", "large"), (small, large), strict=True):
            for work, theirs in _kubectl(site, gateway, names[scope]).items():
                bench.row(work, size, ours[work][0], "s", theirs, "xargs -P 32 kubectl")
        _two_workers(bench, site, gateway, sizes[1])


def _publish(site, gateway, sizes, dead):
    """Scopes of these sizes, and `dead`, which has the first clusters of the large one."""
    names = {scope: [f"{scope}-{number}" for number in range(size)] for scope, size in sizes.items()}
    with site.fleet.changing():
        for scope in (*names, "dead"):
            site.fleet.add_scope(scope)
        for scope, clusters in names.items():
            for name in clusters:
                site.fleet.add_cluster(name, "us-east1")
                site.fleet.bind(name, scope)
        for name in names["large"][:dead]:
            site.fleet.bind(name, "dead")
    site.configure(
        FLEETUI_GATEWAY_URL=gateway.url,
        FLEETUI_GATEWAY_REQUESTS_PER_MINUTE="100000000",
        FLEETUI_DRIFT_CHECK_SECONDS="604800",
        FLEETUI_POLL_SECONDS="3600",
    )
    _fleetui(site.environment, "sync")
    return {scope: [f"{name}.us-east1.{PROJECT}" for name in clusters] for scope, clusters in names.items()}


def _fleetui(environment, *arguments):
    result = product.run(environment, *arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def _grant(scope):
    request = RequestedGrant(scope, "view", groups=[f"{next(_names)}@example.com"], cluster_wide=True)
    return grants.add(request, "benchmark").grants[0].name


def _objects(name):
    return [manifest("v1", "ConfigMap", f"{name}-{number}", "default", data={"x": "1"}) for number in range(10)]


@contextmanager
def _cpu(worker, seconds, work):
    def used():
        return sum(sum(each.cpu_times()[:2]) for each in psutil.Process(worker.process.pid).children(recursive=True))

    before = used()
    yield
    seconds[work] = used() - before


def _all_three(gateway, scope, size, watch=lambda work: ExitStack()):
    """Each work's seconds from the request until fleetui has recorded every cluster, and its requests for each."""
    figures = {}

    def timed(work, start):
        gateway.calls.clear()
        with watch(work):
            started = time.perf_counter()
            name = start()
            unfinished = Delivery.objects.filter(bundle__name=name).exclude(state="applied")
            while unfinished.exists():
                assert time.perf_counter() - started < 600, list(unfinished.values_list("state", "reason")[:3])
                time.sleep(0.02)
            figures[work] = time.perf_counter() - started, len(gateway.calls) / size
        return name

    def revoke():
        grants.revoke_named([granted], "benchmark")
        return granted

    def apply():
        name = next(_names)
        submit.apply(name, Content(_objects(name)), Target((scope,)), "benchmark")
        return name

    granted = timed(WORKS[0], lambda: _grant(scope))
    assert gateway.count("clusterrolebindings", f"fleetui-{granted}") == size
    timed(WORKS[1], revoke)
    assert not gateway.count("clusterrolebindings", f"fleetui-{granted}")
    assert gateway.count("configmaps", f"{timed(WORKS[2], apply)}-") == 10 * size
    return figures


def _among_the_dead(bench, gateway, dead):
    """The dead clusters have each of the three works pending, and fleetui does not know yet that they are dead."""
    _all_three(gateway, "live", 1)  # lets what the large bundle left behind settle
    usual = _all_three(gateway, "live", 1)
    for how, clusters in (("answering 404", gateway.disconnected), ("hanging", gateway.hanging)):
        granted = _grant("dead")
        wait_for(lambda: not Delivery.objects.exclude(state="applied").exists(), "every cluster", timeout=300)
        clusters.update(dead)
        grants.revoke_named([granted], "benchmark")
        _grant("dead")
        Delivery.objects.filter(cluster__in=dead, managed=False).wake(check_at=None)
        for work, (seconds, _) in _all_three(gateway, "live", 1).items():
            bench.row(f"{work} on a live cluster", f"{len(dead)} {how}", seconds, "s", usual[work][0], "none dead")
        if clusters is gateway.disconnected:
            clusters.clear()
            Outage.objects.all().delete()
            Delivery.objects.exclude(state="applied").update(due_at=timezone.now())
    gateway.hanging.clear()


def _default_budget(bench, site, granted, size, lifted):
    """While the budget has room, it should cost next to nothing."""
    Delivery.objects.exclude(state="applied").update(due_at=None)
    for model in (GatewayUsage, Heartbeat):
        model.objects.all().delete()
    with site.server("--only", "worker", FLEETUI_GATEWAY_REQUESTS_PER_MINUTE="600"):
        wait_for(Heartbeat.is_fresh, "the worker")
        time.sleep(2)  # its first pass and chores
        started = time.perf_counter()
        grants.revoke_named([granted], "benchmark")
        wait_for(lambda: not Delivery.objects.filter(bundle__name=granted).exists(), "the revocation")
        bench.row("Revocation under the default budget", size, time.perf_counter() - started, "s", lifted, "lifted")


def _kubectl(site, gateway, clusters):
    """At its fastest: discovery is cached, nothing is validated, and each object is one request."""
    name, cache = next(_names), site.folder / "stand-ins"
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}
    binding = manifest("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", name, roleRef=role)
    kubectl = [str(find("kubectl")), f"--kubeconfig={site.hub.kubeconfig}", f"--cache-dir={cache}", "--server={}"]

    def loop(some, *arguments):
        started = time.perf_counter()
        servers = "\n".join(map(gateway.address, some))
        command = ["xargs", "-P", "32", "-I", "{}", *kubectl, *arguments]
        subprocess.run(command, input=servers, text=True, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    def apply(objects):
        path = site.folder / "objects.json"
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        return loop(clusters, "apply", "--server-side", "--validate=false", "-f", str(path))

    loop(clusters[:1], "api-resources")
    first = clusters[0].partition(".")[0].replace("-", "_")
    [cached] = cache.glob(f"discovery/**/{first}")
    for cluster in clusters[1:]:
        shutil.copytree(cached, cached.with_name(cluster.partition(".")[0].replace("-", "_")))
    return {
        WORKS[0]: apply([binding]),
        WORKS[1]: loop(clusters, "delete", "clusterrolebinding", name, "--wait=false"),
        WORKS[2]: apply(_objects(name)),
    }


def _two_workers(bench, site, gateway, size):
    """This process stays on SQLite, so it uses the command line, and sees the workers' shares in their leases."""
    leases = "SELECT name, holder_id FROM sync_lease WHERE name LIKE 'deliver %'"
    with Postgres() as postgres, ExitStack() as stack:
        shared = {"DATABASE_URL": postgres.url(), "FLEETUI_SECRET_KEY": "k" * 50, "FLEETUI_DELIVERY_WORKERS": "1"}
        environment = site.environment | shared
        _fleetui(environment, "sync")
        for _ in range(2):
            stack.enter_context(site.server("--only", "worker", **shared))
        database = stack.enter_context(psycopg.connect(postgres.url(), autocommit=True))
        wait_for(lambda: database.execute("SELECT 1 FROM sync_heartbeat").fetchone(), "the workers")
        terms = ["--scope", "large", "--role", "view", "--group", "both@example.com", "--cluster-wide", "--wait"]
        for work, verb in zip(WORKS, ("add", "revoke"), strict=False):
            holders, started = {}, time.perf_counter()
            command = [*product.FLEETUI, "grant", verb, *terms]
            with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    holders |= database.execute(leases).fetchall()
                    time.sleep(0.04)
            assert process.returncode == 0
            bench.row(f"`grant {verb} --wait`, two workers on PostgreSQL", size, time.perf_counter() - started)
            busiest = max(Counter(holders.values()).values())
            bench.row(f"{work}, the busier worker's share", size, 100 * busiest / len(holders), "%")
