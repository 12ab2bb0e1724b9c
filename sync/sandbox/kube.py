"""Real etcd, kube-apiserver and kube-controller-manager."""

import json
import secrets
from pathlib import Path
from typing import Any

import orjson
import urllib3

from sync.sandbox.binaries import find
from sync.sandbox.keys import loopback_certificate, write_private
from sync.sandbox.process import LOOPBACK, Child, SandboxError, free_port, listening

Object = dict[str, Any]
# All are cluster administrators; separate names keep their writes apart in an audit log.
USERS = ("admin", "argocd", "gateway", "controller-manager")
WORKLOADS = "deployment,replicaset,statefulset,daemonset,job"
CONTENT_TYPES = {"PATCH": "application/merge-patch+json"}


class Etcd(Child):
    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.url, peer = f"http://{LOOPBACK}:{self.port}", f"http://{LOOPBACK}:{free_port()}"
        flags = [
            f"--data-dir={folder / 'data'}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        ]
        super().__init__([find("etcd"), *flags], folder / "etcd.log")

    def ready(self) -> bool:
        return listening(self.port)


class ApiServer(Child):
    """One cluster. Its folder's name keeps its keys apart from the others' in the shared etcd."""

    def __init__(self, etcd: Etcd, folder: Path, *extra_flags: str) -> None:
        self.folder, self.port = folder, free_port()
        self.url = f"https://{LOOPBACK}:{self.port}"
        self.certificate, key = loopback_certificate(folder)
        self.tokens = {user: secrets.token_hex(16) for user in USERS}
        self.token = self.tokens["admin"]
        self.kubeconfig = self.kubeconfig_for("admin")
        self._http = urllib3.PoolManager(maxsize=16, ca_certs=str(self.certificate), retries=False, timeout=60)
        self._kinds: dict[tuple[str, str], Object] = {}
        users = "".join(f"{token},{user},{user},system:masters\n" for user, token in self.tokens.items())
        flags = [
            f"--etcd-servers={etcd.url}",
            f"--etcd-prefix=/{folder.name}-{self.port}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={write_private(folder / 'tokens.csv', users)}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            f"--service-account-issuer={self.url}",
            "--authorization-mode=RBAC",
            "--allow-privileged=true",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/16",
        ]
        super().__init__([find("kube-apiserver"), *flags, *extra_flags], folder / "kube-apiserver.log")

    def ready(self) -> bool:
        try:
            return self.request("GET", "/readyz").status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def kubeconfig_for(self, user: str, token: str | None = None) -> Path:
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": user}}],
            "clusters": [
                {"name": "sandbox", "cluster": {"server": self.url, "certificate-authority": str(self.certificate)}}
            ],
            "users": [{"name": user, "user": {"token": token or self.tokens[user]}}],
        }
        return write_private(self.folder / f"{user}.kubeconfig", json.dumps(config, indent=2))

    def service_account_kubeconfig(self, namespace: str, name: str) -> Path:
        account = self.apply(manifest("v1", "ServiceAccount", name, namespace))
        reply = self.call("POST", f"{self.path(account)}/token", {"spec": {"expirationSeconds": 365 * 86_400}})
        return self.kubeconfig_for(f"{namespace}.{name}", reply["status"]["token"])

    def request(self, method: str, path: str, body: Any = None, content_type: str = "") -> urllib3.BaseHTTPResponse:
        """A raw request as admin. A PATCH is a merge patch unless `content_type` says otherwise."""
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": content_type or CONTENT_TYPES.get(method, "application/json"),
        }
        data = None if body is None else orjson.dumps(body)
        return self._http.request(method, self.url + path, body=data, headers=headers)

    def call(self, method: str, path: str, body: Any = None, content_type: str = "") -> Object:
        """Like `request`, but it must succeed, and the reply is decoded."""
        return _decode(self.request(method, path, body, content_type))

    def get(self, path: str) -> Object | None:
        reply = self.request("GET", path)
        return None if reply.status == 404 else _decode(reply)

    def items(self, path: str) -> dict[str, Object]:
        """A collection's objects by name."""
        return {item["metadata"]["name"]: item for item in self.call("GET", path)["items"]}

    def apply(self, body: Object, manager: str = "sandbox") -> Object:
        path = f"{self.path(body)}?fieldManager={manager}&force=true"
        return self.call("PATCH", path, body, "application/apply-patch+yaml")

    def path(self, body: Object) -> str:
        version, metadata = body["apiVersion"], body["metadata"]
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        if (version, body["kind"]) not in self._kinds:
            resources = self.call("GET", root)["resources"]
            self._kinds |= {(version, each["kind"]): each for each in resources if "/" not in each["name"]}
        resource = self._kinds[version, body["kind"]]
        namespace = f"/namespaces/{metadata.get('namespace', 'default')}" if resource["namespaced"] else ""
        return f"{root}{namespace}/{resource['name']}/{metadata['name']}"


class ControllerManager(Child):
    """Fills aggregated roles such as `view`, finishes the deletion of Namespaces and makes the Pods of workloads."""

    def __init__(self, server: ApiServer) -> None:
        self.server = server
        flags = [
            f"--kubeconfig={server.kubeconfig_for('controller-manager')}",
            f"--controllers=clusterrole-aggregation,namespace,garbagecollector,serviceaccount,{WORKLOADS}",
            "--leader-elect=false",
            "--secure-port=0",
        ]
        super().__init__([find("kube-controller-manager"), *flags], server.folder / "kube-controller-manager.log")

    def ready(self) -> bool:
        return bool(self.server.call("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/admin").get("rules"))


def manifest(
    version: str, kind: str, name: str, namespace: str = "", labels: dict[str, str] | None = None, **fields: Any
) -> Object:
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": version, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **fields}


def _decode(reply: urllib3.BaseHTTPResponse) -> Object:
    if reply.status >= 300:
        raise SandboxError(f"{reply.url} answered {reply.status}: {reply.data.decode()}")
    return dict(orjson.loads(reply.data))
