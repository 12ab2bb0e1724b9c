"""Whatever happens, nothing that truly exists and was published goes missing; afterwards everything converges."""

from datetime import timedelta

from django.db import transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from sync.argo.queries import answers
from sync.guard import state
from sync.guard.queries.prune import preview
from sync.sandbox.argo import VERSION, cluster_generator, plugin_generator
from sync.sandbox.fleet import COLLECTIONS
from sync.sandbox.kube import manifest

LOCATIONS = {"a": "us-east1", "b": "us-east1", "c": "europe-west1", "d": "europe-west1", "e": "global", "f": "us-east1"}
SCOPES = ["pay", "web"]
clusters, scopes = st.sampled_from(sorted(LOCATIONS)), st.sampled_from(SCOPES)
labels = st.sampled_from([{"env": "prod"}, {"env": "prod", "tier": "web"}, {"env": "staging"}, {}])
lists = st.sampled_from([(), "memberships", "bindings", "scopes"])
faults = st.one_of(
    st.fixed_dictionaries(
        {"kind": st.just("unreachable"), "location": st.sampled_from(sorted(set(LOCATIONS.values())))}
    ),
    st.fixed_dictionaries({"kind": st.just("unreachable"), "location": st.just("us-east1"), "entry": st.just("?")}),
    st.fixed_dictionaries({"kind": st.just("short"), "on": lists, "hide": st.sets(clusters | scopes, min_size=1)}),
    st.fixed_dictionaries({"kind": st.sampled_from(["empty", "misspelt", "html", "no-content"]), "on": lists}),
    st.fixed_dictionaries({"kind": st.just("status"), "page": st.sampled_from([None, 2])}),
)
# Two ways to select the prod clusters.
SETS = {
    "secrets": cluster_generator({"label.fleetui/env": "prod"}),
    "rows": plugin_generator("123", details=True) | {"selector": {"matchLabels": {"labels.env": "prod"}}},
}


class Machine(RuleBasedStateMachine):
    def __init__(self, world, fleet, argo):
        super().__init__()
        self.world, self.fleet, self.argo = world, fleet, argo
        self.sets = {name: argo.add_application_set(name, generator) for name, generator in SETS.items()}

    @initialize()
    def start(self):
        self.fleet.heal()
        for cluster, _ in self.fleet.clusters():
            self.fleet.remove_cluster(cluster)
        self.fleet.items = {collection: {} for collection in COLLECTIONS}
        self.world.hub.call("DELETE", self.world.path)
        self.world.hub.call("DELETE", f"{self.argo.root}/applications")
        self.world.lose_database()
        for scope in SCOPES:
            self.fleet.add_scope(scope)
        for cluster in "abcde":
            self.fleet.add_cluster(cluster, LOCATIONS[cluster], {"env": "prod" if cluster in "ace" else "staging"})
        for cluster, scope in zip("abccd", ["pay", "web", "pay", "web", "pay"], strict=True):
            self.fleet.bind(cluster, scope)
        self.promised = {scope: set() for scope in [None, *SCOPES]}
        self.deployed = {name: set() for name in SETS}
        self.poll(1)
        self.copy_database()

    @rule(changed=st.sets(clusters, min_size=1), labels=labels)
    def relabel(self, changed, labels):
        for cluster, _ in self.fleet.clusters():
            if cluster in changed:
                self.fleet.relabel(cluster, labels)

    @rule(stale=st.sets(clusters, min_size=1), labels=labels, passes=st.integers(1, 3))
    def list_old_labels(self, stale, labels, passes):
        self.fail({"kind": "stale", "labels": dict.fromkeys(stale, labels)}, passes)
        self.approve_blindly()

    @rule(cluster=clusters)
    def toggle_cluster(self, cluster):
        if (cluster, LOCATIONS[cluster]) in self.fleet.clusters():
            self.fleet.remove_cluster(cluster)
        else:
            self.fleet.add_cluster(cluster, LOCATIONS[cluster])

    @rule(cluster=clusters, scope=scopes)
    def toggle_binding(self, cluster, scope):
        if (cluster, LOCATIONS[cluster]) in self.fleet.clusters(scope):
            self.fleet.unbind(cluster, scope)
        elif (cluster, LOCATIONS[cluster]) in self.fleet.clusters() and scope in self.fleet.scopes():
            self.fleet.bind(cluster, scope)

    @rule(scope=scopes)
    def toggle_scope(self, scope):
        (self.fleet.remove_scope if scope in self.fleet.scopes() else self.fleet.add_scope)(scope)

    @rule(fault=faults, passes=st.integers(1, 3))
    def fail(self, fault, passes):
        self.fleet.fail(**fault)
        self.poll(passes)

    @rule()
    def heal(self):
        self.fleet.heal()

    @rule(passes=st.integers(1, 3))
    def poll(self, passes):
        for _ in range(passes):
            self.world.sync()
            self.nothing_is_lost()

    @rule()
    def approve_blindly(self):
        if preview().plan:
            self.world.approve()
            self.poll(1)

    @rule(database_too=st.booleans())
    def restart(self, database_too):
        state._topologies.clear()
        answers._cache.clear()
        if database_too:
            self.world.lose_database()

    @rule()
    def copy_database(self):
        self.copy = transaction.savepoint()

    @rule(promoted=st.sets(clusters), fault=faults)
    def go_back_to_the_copy(self, promoted, fault):
        """The Secrets then have newer labels than the database, and Google may be no help."""
        self.relabel(promoted, {"env": "prod"})
        self.poll(1)
        transaction.savepoint_rollback(self.copy)
        self.restart(database_too=False)
        state.distrust_if_old(timedelta())  # as `serve` does when it starts
        self.fail(fault, 1)

    @invariant()
    def nothing_is_lost(self):
        secrets = self.world.secrets()
        for scope, promised in self.promised.items():
            promised &= self.fleet.secret_names(scope)
            if isinstance(listed := self.world.listed(scope), list):
                assert promised <= set(listed)
                promised |= self.fleet.secret_names(scope).intersection(listed)
            assert promised <= secrets.keys()
            assert not scope or all(f"scope.fleetui/{scope}" in secrets[n]["metadata"]["labels"] for n in promised)
        for name, selected in self.selections(secrets).items():
            assert not (self.deployed[name] - selected) & self.truly_prod(), name
            self.deploy(name, selected)

    def truly_prod(self):
        items = ((path.split("/"), item) for path, item in self.fleet.items["memberships"].items())
        return {f"{path[2]}.{path[0]}.123" for path, item in items if item.get("labels", {}).get("env") == "prod"}

    def selections(self, secrets):
        """The clusters that each set selects, unless it is in error."""
        env = {name: secret["metadata"]["labels"].get("label.fleetui/env") for name, secret in secrets.items()}
        found = {"secrets": {name for name in env if env[name] == "prod"}}
        if (reply := self.world.ask(details=True)).status_code == 200:
            rows = reply.json()["output"]["parameters"]
            found["rows"] = {row["name"] for row in rows if row["labels"].get("env") == "prod"}
        return found

    def deploy(self, name, selected):
        """Stands in for the ApplicationSet controller, which would take too long."""
        owner = {"apiVersion": VERSION, "kind": "ApplicationSet", "name": name, "controller": True}
        for cluster in selected - self.deployed[name]:
            spec = {"destination": {"name": cluster}}
            body = manifest(VERSION, "Application", f"{name}-{cluster}", self.world.namespace, spec=spec)
            body["metadata"]["ownerReferences"] = [owner | {"uid": self.sets[name]["metadata"]["uid"]}]
            self.world.hub.apply(body)
        for cluster in self.deployed[name] - selected:
            self.world.hub.call("DELETE", f"{self.argo.root}/applications/{name}-{cluster}")
        self.deployed[name] = selected

    def teardown(self):
        self.fleet.heal()
        for _ in range(4):
            self.poll(1)
            self.approve_blindly()
        assert (self.world.secrets().keys(), preview().removals) == (self.fleet.secret_names(), [])
        assert self.deployed["secrets"] == self.truly_prod()
        for scope in [None, *self.fleet.scopes()] if self.fleet.clusters() else []:
            assert self.world.listed(scope) == sorted(self.fleet.secret_names(scope))


def test_nothing_that_exists_is_ever_lost(world, fleet, fleet_api, configure, idle_argo):
    configure(FLEETUI_PRUNE_GRACE_SECONDS="0")
    fleet_api.page_cap = 4
    limits = settings(max_examples=12, stateful_step_count=20, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Machine(world, fleet, idle_argo), settings=limits)
