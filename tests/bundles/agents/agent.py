"""An agent with credentials and a cache, as a registration system would issue it."""

import base64

import yaml

from sync.sandbox.kube import manifest
from tests.bundles.fixtures import annotated, deployment, live
from tests.processes import wait_for

STOP_FIRST = {"fleetui/restart": "stop-first", "fleetui/reset": "ConfigMap/session, Lease/absent"}
HOLD = "example.com/shutting-down"


def credentials(namespace, token, name="credentials"):
    return manifest("v1", "Secret", name, namespace, stringData={"token": token})


def agent(namespace, version=1, replicas=2):
    return annotated(deployment("agent", namespace, replicas, f"example.com/agent:{version}"), STOP_FIRST)


def cache(namespace):
    return manifest("v1", "ConfigMap", "session", namespace)


def publish(hub, namespace, cluster, content, key="yaml"):
    """Write a cluster's source Secret, from objects or from bytes."""
    data = content if isinstance(content, bytes) else yaml.safe_dump_all(content).encode()
    return hub.apply(
        manifest("v1", "Secret", f"{cluster}-manifest", namespace, data={key: base64.b64encode(data).decode()})
    )


def token_on(server, namespace, name="credentials"):
    secret = live(server, credentials(namespace, "", name))
    return secret and base64.b64decode(secret["data"]["token"]).decode()


def state_of(server, namespace):
    """The agent's replicas, whether it has its cache, its token and its version."""
    spec = live(server, agent(namespace))["spec"]
    version = int(spec["template"]["spec"]["containers"][0]["image"].rpartition(":")[2])
    return spec["replicas"], bool(live(server, cache(namespace))), token_on(server, namespace), version


def slow_pod(server, namespace):
    """Make one of the agent's pods linger when it is deleted. Returns the function that lets it go."""
    pods = f"/api/v1/namespaces/{namespace}/pods"
    name = min(wait_for(lambda: server.items(pods)))
    server.call("PATCH", f"{pods}/{name}", {"metadata": {"finalizers": [HOLD]}})
    return lambda: server.call("PATCH", f"{pods}/{name}", {"metadata": {"finalizers": None}})
