"""Drives the real ApplicationSet controller, and reads what it did."""

import itertools
import re
from typing import NamedTuple

import urllib3

from sync.sandbox.argo import VERSION
from sync.sandbox.kube import manifest
from tests.argo.differential.sets import FINALIZER
from tests.processes import wait_for

REFRESH = "argocd.argoproj.io/application-set-refresh"


class Deletion(NamedTuple):
    application_set: str
    with_workloads: bool


class Oracle:
    def __init__(self, argo):
        self.argo, self.hub, self.sets = argo, argo.hub, []
        address = next(flag for flag in map(str, argo.command) if flag.startswith("--metrics-addr=")).partition("=")[2]
        self._metrics_url = f"http://{address}/metrics"
        self._http = urllib3.PoolManager(retries=False, timeout=30)
        self._serial = itertools.count()
        self._read = len(self.hub.audit.writes("argocd"))

    def add_set(self, name, spec):
        self.sets.append(name)
        self.hub.apply(manifest(VERSION, "ApplicationSet", name, self.argo.namespace, spec=spec))

    def reconcile(self):
        """Returns when the controller has been through every set since the call, and has nothing left to do."""
        self.await_rest()
        before = self._reconciles(self._metrics())
        patch = {"metadata": {"annotations": {REFRESH: f"oracle-{next(self._serial)}"}}}
        for name in self.sets:
            self.hub.call("PATCH", f"{self.argo.root}/applicationsets/{name}", patch)

        def all_counted():
            after = self._reconciles(self._metrics())
            return all(after.get(name, 0) > before.get(name, 0) for name in self.sets)

        wait_for(all_counted, "the controller to reconcile every set")
        self.await_rest()

    def await_rest(self):
        """A set whose Application is refused is retried for ever, so rest also means that no write succeeds."""
        seen = [None]

        def at_rest():
            metrics = self._metrics()
            busy = re.search(r"^(workqueue_depth|controller_runtime_active_workers)\{.*\} [1-9]", metrics, re.MULTILINE)
            seen.append(None if busy else self._versions())
            return not busy and seen[-1] == seen[-2]

        wait_for(at_rest, "the controller to come to rest")

    def in_error(self):
        sets = self.hub.items(f"{self.argo.root}/applicationsets").items()
        # The controller takes the annotation off at the end. A panic on the way leaves no condition.
        unfinished = {name: "unfinished" for name, each in sets if REFRESH in each["metadata"].get("annotations", {})}
        return unfinished | {
            name: condition["message"]
            for name, each in sets
            for condition in each.get("status", {}).get("conditions", ())
            if (condition["type"], condition["status"]) == ("ErrorOccurred", "True")
        }

    def deletions(self):
        """What it deleted since the last call, even if it then made it again. Those deletions are then finished."""
        writes = self.hub.audit.writes("argocd")
        new, self._read = writes[self._read :], len(writes)
        wanted = ("delete", "applications", self.argo.namespace)
        names = {write.name for write in new if (write.verb, write.resource, write.namespace) == wanted}
        if not names:
            return {}
        cascading = {
            name
            for name, each in self.hub.items(f"{self.argo.root}/applications").items()
            if "deletionTimestamp" in each["metadata"] and FINALIZER in each["metadata"].get("finalizers", ())
        }
        deletions = {name: Deletion(name.partition("-")[0], name in cascading) for name in names}
        if self.argo.finish_deletions():
            self.await_rest()
        # The controller deletes a terminating Application again on each reconcile.
        return self.deletions() | deletions

    def _metrics(self):
        return self._http.request("GET", self._metrics_url).data.decode()

    def _reconciles(self, metrics):
        counts = re.findall(r'^argocd_appset_reconcile_count\{name="([^"]+)".*\} (\d+)', metrics, re.MULTILINE)
        return {name: int(count) for name, count in counts}

    def _versions(self):
        applications = self.hub.items(f"{self.argo.root}/applications")
        return {name: each["metadata"]["resourceVersion"] for name, each in applications.items()}
