"""The fleet and the hub around a released database. `make` builds them step by step, and the tests all at once."""

import yaml

from sync.sandbox import argo as argo_cd
from sync.sandbox.kube import manifest

PROJECT = "123"
NAMESPACE = "released"
# The only cluster that gets bundles and grants. The hub's API server stands in for it.
MEMBER = "a.us-east1.123"
PASSWORD = "only-for-these-tests"
SETTINGS = {
    "FLEETUI_SECRET_KEY": "only-for-these-tests-and-no-secret",
    "FLEETUI_PLUGIN_TOKEN": "test-token",
    "FLEETUI_PRUNE_GRACE_SECONDS": "0",
    # The stored history gets older every day, and must not be trimmed.
    "FLEETUI_HISTORY_DAYS": "36500",
}
SCOPES = {"pay": ["a"], "old": ["b"], "ops": ["b", "c"], "web": [f"w{number}" for number in range(7)]}


def name_of(cluster):
    return f"{cluster}.us-east1.{PROJECT}"


def add_cluster(fleet, cluster):
    fleet.add_cluster(cluster, labels={"env": "prod" if cluster == "a" else "test"})
    fleet.update_cluster(cluster, uniqueId=f"uid-{cluster}")  # another ID would mean a recreated cluster


def populate(fleet):
    for cluster in sorted({cluster for clusters in SCOPES.values() for cluster in clusters}):
        add_cluster(fleet, cluster)
    for scope, clusters in SCOPES.items():
        fleet.add_scope(scope, uid=f"uid-{scope}")
        for cluster in clusters:
            fleet.bind(cluster, scope)
    fleet.add_namespace("pay", "payments")
    fleet.add_role_binding("pay", "viewers", "VIEW", group="payments@example.com")


def use_up_the_limit(fleet):
    for cluster in ("w0", "w1", "w2"):
        fleet.remove_cluster(cluster)


def empty_a_scope(fleet):
    fleet.unbind("b", "old")


def pass_the_limit(fleet):
    """Only the memory of `use_up_the_limit` holds the first two: one for the fleet, and one for scope web."""
    fleet.remove_cluster("w3")
    fleet.unbind("w4", "web")
    fleet.unbind("c", "ops")


def grow(fleet):
    add_cluster(fleet, "w7")
    fleet.bind("w7", "web")


STEPS = (populate, use_up_the_limit, empty_a_scope, pass_the_limit, grow)


def furnish_hub(argo):
    """Argo CD's sets with one Application each, and the Secret that the agent's bundle is read from."""
    sets = {
        "web": ("w3", argo_cd.plugin_generator(PROJECT, "web")),
        "pay": ("a", argo_cd.plugin_generator(PROJECT, "pay")),
    }
    sets["prod"] = "a", argo_cd.cluster_generator({"label.fleetui/env": "prod"})
    for name, (cluster, generator) in sets.items():
        uid = argo.add_application_set(name, generator)["metadata"]["uid"]
        spec = {"destination": {"name": name_of(cluster)}}
        application = manifest(argo_cd.VERSION, "Application", f"{name}-{cluster}", NAMESPACE, spec=spec)
        owner = {"apiVersion": argo_cd.VERSION, "kind": "ApplicationSet", "name": name, "uid": uid, "controller": True}
        application["metadata"] |= {
            "ownerReferences": [owner],
            "finalizers": ["resources-finalizer.argocd.argoproj.io"],
        }
        argo.hub.apply(application)
    argo.hub.apply(manifest("v1", "Secret", "a-manifest", NAMESPACE, stringData={"yaml": yaml.safe_dump_all(_agent())}))


def motd(text):
    return yaml.safe_dump(manifest("v1", "ConfigMap", "motd", NAMESPACE, data={"text": text}))


def webhook():
    secret = manifest("v1", "Secret", "webhook-tls", NAMESPACE)
    secret["metadata"]["annotations"] = {"fleetui/issue-cert": "webhook"}
    return yaml.safe_dump(secret)


def team(*namespaces):
    return yaml.safe_dump_all(manifest("v1", "Namespace", f"{NAMESPACE}-{name}") for name in namespaces)


def _agent():
    labels = {"app": "agent"}
    container = {"name": "agent", "image": "example.com/agent:1", "envFrom": [{"secretRef": {"name": "agent"}}]}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    deployment = manifest("apps/v1", "Deployment", "agent", NAMESPACE, spec=spec)
    deployment["metadata"]["annotations"] = {"fleetui/restart": "stop-first"}
    return [manifest("v1", "Secret", "agent", NAMESPACE, stringData={"token": "only-for-a"}), deployment]
