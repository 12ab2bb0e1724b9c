"""What each benchmark is given: fresh installations, a clock, and the table of results."""

import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import connection

from sync import config
from sync.database import ensure_migrated
from sync.sandbox import argo
from sync.sandbox.binaries import find
from sync.sandbox.fleet import Fleet
from sync.sandbox.fleet_api import FleetApi
from sync.sandbox.isolation import product_environment
from sync.sandbox.kube import Etcd, manifest
from sync.sandbox.population import populate
from sync.sandbox.product import Server
from tests.sandbox.audit import AuditedApiServer

PROJECT = "481516234200"
NAMESPACE = "argocd"


@dataclass
class Site:
    """One installation. This process's Django uses its database and its configuration."""

    folder: Path
    etcd: Etcd
    hub: AuditedApiServer
    fleet_api: FleetApi
    fleet: Fleet
    environment: dict

    def configure(self, **variables):
        self.environment.update(variables)
        settings.FLEETUI = config.load(self.environment)

    def server(self, *arguments, **variables):
        return Server(self.environment | variables, *arguments)

    def kubectl(self, *arguments, server=None):
        command = [
            find("kubectl"),
            f"--kubeconfig={(server or self.hub).kubeconfig}",
            f"--cache-dir={self.folder}/kube",
        ]
        subprocess.run([*command, *arguments], check=True, stdout=subprocess.DEVNULL)


class Bench:
    def __init__(self, folder, sizes, rounds, peer):
        self.folder, self.sizes, self.rounds, self.peer = folder, sizes, rounds, peer
        ensure_migrated()
        connection.close()
        self._template = config.current().data_dir

    def database(self, **variables):
        """Points this process at a new, empty database. Returns the variables that point the product at it too."""
        data = Path(tempfile.mkdtemp(dir=self.folder)) / "data"
        connection.close()
        shutil.copytree(self._template, data)
        connection.settings_dict["NAME"] = str(data / "fleetui.sqlite3")
        environment = {"FLEETUI_DATA_DIR": str(data), "FLEETUI_PLUGIN_TOKEN": "bench-token", **variables}
        settings.FLEETUI = config.load(environment)
        return environment

    @contextmanager
    def site(self, clusters=0, scopes=0, **shape):
        """A new API server, Fleet API and database, so that no row inherits another's load."""
        environment = self.database()
        data = Path(environment["FLEETUI_DATA_DIR"])
        with ExitStack() as stack:
            etcd = stack.enter_context(Etcd(data.parent / "etcd"))
            (data.parent / "hub").mkdir()
            hub = stack.enter_context(AuditedApiServer(etcd, data.parent / "hub"))
            fleet_api = stack.enter_context(FleetApi(data.parent / "google"))
            fleet = populate(fleet_api.add_fleet(PROJECT), clusters, scopes, **shape)
            argo.install_crds(hub)
            hub.apply(manifest("v1", "Namespace", NAMESPACE))
            site = Site(data.parent, etcd, hub, fleet_api, fleet, environment)
            site.configure(**product_environment(fleet_api, argo.install_account(hub, NAMESPACE), NAMESPACE, data))
            yield site
        shutil.rmtree(data.parent / "etcd")

    def seconds(self, work, rounds=None):
        """The median time of a function."""
        times = []
        for _ in range(rounds or self.rounds):
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
        return statistics.median(times)

    def heading(self, name):
        print(f"\n## {name}\n\n| Work | Size | fleetui | Baseline | Ratio |\n|---|---|---|---|---|", flush=True)

    def row(self, work, size, value, unit="s", baseline=None, against=""):
        """The ratio is always fleetui's figure over the baseline's."""
        size = f"{size:,}" if isinstance(size, int) else size
        beside = "" if baseline is None else f"{_figure(baseline)} {unit} ({against})"
        ratio = f"{value / baseline:.2f}" if baseline else ""
        print(f"| {work} | {size} | {_figure(value)} {unit} | {beside} | {ratio} |", flush=True)


def _figure(value):
    return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:.3g}"
