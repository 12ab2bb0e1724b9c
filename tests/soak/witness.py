"""Judges the product from outside: by its answers, and by the API server's audit log."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import urllib3

from sync.sandbox import upstream
from sync.sandbox.process import SandboxError

PROD = "env=prod"  # stands beside the scopes, for the clusters with that label


class Witness:
    def __init__(self, fleet, argo, server, sets):
        self.fleet, self.argo, self.server, self.sets = fleet, argo, server, sets
        self.scopes = ["", *fleet.scopes()]  # "" is the whole fleet
        self.owed = {scope: set() for scope in self.scopes}  # published, and still true
        self.answers = 0
        self.wrong = []
        self.rightful = 0
        self._doomed = set()  # Secrets and Applications whose cluster truly left, or truly lost its label
        self._judged = len(argo.hub.audit.writes())
        self._asking = threading.Lock()

    def truth(self):
        with self.fleet.lock:
            prod = {name for name, labels in self._own_labels().items() if labels.get("env") == "prod"}
            return {scope: self.fleet.secret_names(scope) for scope in self.scopes} | {PROD: prod}

    def settle(self):
        with self._asking:
            self.owed = self.truth()

    @contextmanager
    def expecting_removals(self):
        with self._asking:
            before = self.truth()
            yield
            after = self.truth()
            self.owed = {scope: names & after[scope] for scope, names in self.owed.items()}
            self._doomed |= (before[""] - after[""]) | (self._applications(before) - self._applications(after))

    def ask(self, scope):
        """One call to the generator. A successful answer must hold everything that is owed."""
        owed = self.owed[scope]
        listed = self.server.listed(self.fleet.number, scope)
        if listed is not None:
            with self._asking:
                self.answers += 1
                if missing := (owed & self.owed[scope]) - listed:
                    self.wrong.append(f"the answer for {scope or 'the fleet'} lacked {sorted(missing)}")
        return listed

    @contextmanager
    def watching(self):
        done = threading.Event()

        def keep_asking():
            for scope in itertools.cycle(self.scopes):
                if done.wait(0.02):
                    return
                self.ask(scope)

        with ThreadPoolExecutor(1) as pool:
            asker = pool.submit(keep_asking)
            try:
                yield
            finally:
                done.set()
        asker.result()

    def judge_deletions(self):
        writes = self.argo.hub.audit.writes()
        for write in writes[self._judged :]:
            by_them = write.user in ("argocd", upstream.user(self.argo.namespace))
            if by_them and write.namespace == self.argo.namespace and write.verb.startswith("delete"):
                if write.name in self._doomed:
                    self.rightful += 1
                else:
                    self.wrong.append(f"{write.user} deleted {write.resource}/{write.name}")
        self._judged = len(writes)

    def converged(self):
        try:
            secrets = self.argo.cluster_secrets()
        except (SandboxError, urllib3.exceptions.HTTPError):
            return False
        truth = self.truth()
        labels = {
            name: {key: value for key, value in secret["metadata"]["labels"].items() if ".fleetui/" in key}
            for name, secret in secrets.items()
        }
        return labels == self._true_labels(truth) and all(self.ask(scope) == truth[scope] for scope in self.scopes)

    def argo_converged(self):
        self.argo.finish_deletions()
        return set(self.argo.applications()) == self._applications(self.truth())

    def _applications(self, truth):
        return {f"{name}-{cluster}" for name, scope in self.sets.items() for cluster in truth[scope]}

    def _own_labels(self):
        with self.fleet.lock:
            memberships = [(path.split("/"), item) for path, item in self.fleet.items["memberships"].items()]
        return {f"{path[2]}.{path[0]}.{self.fleet.number}": item.get("labels", {}) for path, item in memberships}

    def _true_labels(self, truth):
        return {
            name: {f"label.fleetui/{key}": value for key, value in labels.items()}
            | {f"scope.fleetui/{scope}": "true" for scope in self.scopes[1:] if name in truth[scope]}
            for name, labels in self._own_labels().items()
        }
