"""The ServiceAccount and Roles that Google's fleet-argocd-plugin runs with, and fleetui takes over."""

from pathlib import Path

from sync.sandbox.kube import ApiServer, Object, manifest
from sync.sandbox.process import wait_for

NAME = "argocd-fleet-sync"
RBAC = "rbac.authorization.k8s.io"
SECRET_RULES = [
    {
        "apiGroups": [""],
        "resources": ["secrets"],
        "verbs": ["get", "list", "watch", "create", "update", "patch", "delete"],
    }
]


def user(namespace: str) -> str:
    """The ServiceAccount's name in RBAC and in the audit log."""
    return f"system:serviceaccount:{namespace}:{NAME}"


def install_account(hub: ApiServer, namespace: str) -> Path:
    """Upstream's ServiceAccount and Role, which covers only Secrets. Returns a kubeconfig for it."""
    grant(hub, namespace, "secrets", SECRET_RULES)
    return hub.service_account_kubeconfig(namespace, NAME)


def grant(hub: ApiServer, namespace: str, topic: str, rules: list[Object]) -> None:
    """Gives the ServiceAccount a Role, and waits until the API server honours it."""
    role = f"{NAME}-{topic}-role"
    hub.apply(manifest(f"{RBAC}/v1", "Role", role, namespace, rules=rules))
    reference = {"apiGroup": RBAC, "kind": "Role", "name": role}
    subjects = [{"kind": "ServiceAccount", "name": NAME, "namespace": namespace}]
    hub.apply(manifest(f"{RBAC}/v1", "RoleBinding", f"{role}binding", namespace, roleRef=reference, subjects=subjects))
    wait_for(lambda: allowed(hub, namespace, rules[0]), f"Role {role}")


def revoke(hub: ApiServer, namespace: str, topic: str) -> None:
    role = hub.call("GET", f"/apis/{RBAC}/v1/namespaces/{namespace}/roles/{NAME}-{topic}-role")
    hub.call("DELETE", hub.path(role))
    wait_for(lambda: not allowed(hub, namespace, role["rules"][0]), f"the end of Role {role['metadata']['name']}")


def allowed(hub: ApiServer, namespace: str, rule: Object) -> bool:
    attributes = {"group": rule["apiGroups"][0], "resource": rule["resources"][0], "verb": rule["verbs"][0]}
    review = {"spec": {"user": user(namespace), "resourceAttributes": {"namespace": namespace, **attributes}}}
    return bool(hub.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"])
