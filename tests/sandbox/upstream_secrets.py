"""The cluster Secrets of Google's fleet-argocd-plugin, written independently of the product's own shapes."""

import json

from sync.sandbox.kube import ApiServer, Object, manifest

CONFIG = {
    "execProviderConfig": {
        "command": "argocd-k8s-auth",
        "args": ["gcp"],
        "apiVersion": "client.authentication.k8s.io/v1beta1",
    },
    "tlsClientConfig": {"insecure": False, "caData": ""},
}


def secret(namespace: str, project: str, location: str, cluster: str) -> Object:
    name = f"{cluster}.{location}.{project}"
    host = "connectgateway.googleapis.com" if location == "global" else f"{location}-connectgateway.googleapis.com"
    server = f"https://{host}/v1/projects/{project}/locations/{location}/gkeMemberships/{cluster}"
    data = {"name": name, "server": server, "config": json.dumps(CONFIG, indent=2)}
    labels = {"argocd.argoproj.io/secret-type": "cluster"}
    body = manifest("v1", "Secret", name, namespace, labels, type="Opaque", stringData=data)
    body["metadata"]["annotations"] = {"fleet.gke.io/managed-by-fleet-plugin": "true"}
    return body


def create_secret(hub: ApiServer, namespace: str, project: str, location: str, cluster: str) -> Object:
    path = f"/api/v1/namespaces/{namespace}/secrets?fieldManager=fleet-argocd-sync"
    return hub.call("POST", path, secret(namespace, project, location, cluster))
