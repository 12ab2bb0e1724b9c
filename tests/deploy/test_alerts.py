import re

import pytest
import urllib3
import yaml
from prometheus_client.parser import text_string_to_metric_families

from sync.guard.passes import run_pass
from sync.sandbox.binaries import find
from sync.sandbox.process import LOOPBACK, Child, listening
from sync.sandbox.web import Reply, WebServer
from sync.worker import schedule
from tests.deploy.image import CHECKOUT
from tests.processes import free_port, wait_for

ALERTS = CHECKOUT / "deploy/chart/alerts.yaml"
RULES = {rule["alert"]: rule for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]}
OPERATIONS = CHECKOUT / "docs/operations.md"

pytestmark = pytest.mark.django_db


class Target(WebServer):
    body = b""

    def answer(self, request):
        return Reply(200, self.body, "text/plain; version=0.0.4")


class Prometheus(Child):
    def __init__(self, target, folder):
        self.port = free_port()
        scrape = {"job_name": "fleetui", "static_configs": [{"targets": [f"{LOOPBACK}:{target.port}"]}]}
        settings = {"global": {"scrape_interval": "200ms"}, "rule_files": [str(ALERTS)], "scrape_configs": [scrape]}
        (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
        super().__init__([find("prometheus"), f"--web.listen-address={LOOPBACK}:{self.port}"], folder / "log")

    def ready(self):
        return listening(self.port) and self._get("/-/ready").status == 200

    def holding(self):
        """The alerts whose condition is true now."""
        replies = {name: self._get("/api/v1/query", query=rule["expr"]).json() for name, rule in RULES.items()}
        return {name for name, reply in replies.items() if reply["data"]["result"]}

    def _get(self, path, **fields):
        return urllib3.request("GET", f"http://{LOOPBACK}:{self.port}{path}", fields=fields)


def metric_names(client):
    return {family.name for family in text_string_to_metric_families(client.get("/metrics").text)}


def test_each_metric_that_an_alert_names_exists(client):
    named = {name for rule in RULES.values() for name in re.findall(r"fleetui_\w+", rule["expr"])}
    assert named
    assert named <= metric_names(client)


def test_the_operations_page_lists_every_metric_and_alert(client):
    page = OPERATIONS.read_text()
    assert [name for name in (*metric_names(client), *RULES) if f"`{name}" not in page] == []


def test_prometheus_loads_the_rules_and_they_follow_the_state(client, configured, small_fleet, tmp_path):
    def expect(*alerts):
        target.body = client.get("/metrics").content
        wait_for(lambda: prometheus.holding() == set(alerts), f"alerts {alerts}")

    with Target() as target, Prometheus(target, tmp_path) as prometheus:
        assert prometheus.holding() == {"FleetuiDown"}
        expect("FleetuiWorkerStopped", "FleetuiPollStale")
        schedule.register()
        schedule.run("pass:123")
        expect()
        small_fleet.unbind("b", "web")
        small_fleet.make_unreachable("europe-west1")
        run_pass("123")
        expect("FleetuiRemovalsHeld", "FleetuiLocationUnreachable")
