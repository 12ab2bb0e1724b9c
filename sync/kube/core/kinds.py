"""What is known of kinds without asking a cluster, and the order in which they are written."""

from enum import IntEnum
from typing import NamedTuple

from sync.kube.core.steps import Obj, Ref

RBAC = "rbac.authorization.k8s.io"
_ADMISSION = "admissionregistration.k8s.io"

NAMESPACE = ("", "Namespace")
SECRET = ("", "Secret")
CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
BINDINGS = frozenset({(RBAC, "RoleBinding"), (RBAC, "ClusterRoleBinding")})
WEBHOOKS = frozenset({(_ADMISSION, "MutatingWebhookConfiguration"), (_ADMISSION, "ValidatingWebhookConfiguration")})
# Deleting one of these destroys what it holds.
PRECIOUS = frozenset({NAMESPACE, CRD, ("", "PersistentVolume"), ("", "PersistentVolumeClaim")})


class Resource(NamedTuple):
    plural: str
    namespaced: bool


def _plural(kind: str) -> str:
    name = kind.lower()
    return f"{name[:-1]}ies" if name.endswith("y") else f"{name}es" if name.endswith("s") else f"{name}s"


# Stable kinds that every cluster serves, which need no discovery: API version, namespaced kinds, cluster-wide kinds.
BUILT_IN = {
    (api_version, kind): Resource(_plural(kind), kind in namespaced.split())
    for api_version, namespaced, cluster_wide in (
        ("v1", "ConfigMap LimitRange PersistentVolumeClaim Pod ResourceQuota", "Namespace PersistentVolume"),
        ("v1", "Secret Service ServiceAccount", ""),
        ("apps/v1", "DaemonSet Deployment ReplicaSet StatefulSet", ""),
        ("autoscaling/v2", "HorizontalPodAutoscaler", ""),
        ("batch/v1", "CronJob Job", ""),
        ("networking.k8s.io/v1", "Ingress NetworkPolicy", "IngressClass"),
        ("policy/v1", "PodDisruptionBudget", ""),
        ("scheduling.k8s.io/v1", "", "PriorityClass"),
        ("storage.k8s.io/v1", "", "CSIDriver StorageClass"),
        (f"{CRD[0]}/v1", "", CRD[1]),
        (f"{RBAC}/v1", "Role RoleBinding", "ClusterRole ClusterRoleBinding"),
        (f"{_ADMISSION}/v1", "", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"),
    )
    for kind in f"{namespaced} {cluster_wide}".split()
}


class Stage(IntEnum):
    NAMESPACES = 1
    SERVICE_ACCOUNTS = 2
    CRDS = 3
    CLUSTER_ROLES = 4
    CLUSTER_ROLE_BINDINGS = 5
    CLUSTER_WIDE = 6
    ROLES = 7
    ROLE_BINDINGS = 8
    NETWORK_POLICIES = 9
    SECRETS = 10
    CONFIG_MAPS = 11
    REST = 12
    WEBHOOKS = 13


_STAGES = {
    NAMESPACE: Stage.NAMESPACES,
    ("", "ServiceAccount"): Stage.SERVICE_ACCOUNTS,
    CRD: Stage.CRDS,
    (RBAC, "ClusterRole"): Stage.CLUSTER_ROLES,
    (RBAC, "ClusterRoleBinding"): Stage.CLUSTER_ROLE_BINDINGS,
    (RBAC, "Role"): Stage.ROLES,
    (RBAC, "RoleBinding"): Stage.ROLE_BINDINGS,
    ("networking.k8s.io", "NetworkPolicy"): Stage.NETWORK_POLICIES,
    SECRET: Stage.SECRETS,
    ("", "ConfigMap"): Stage.CONFIG_MAPS,
    **dict.fromkeys(WEBHOOKS, Stage.WEBHOOKS),
}


def kind_of(ref: Ref) -> tuple[str, str]:
    return ref.group, ref.kind


def needs_approval(ref: Ref) -> str:
    return f"needs approval: deleting a {ref.kind} destroys what it holds"


def stage_of(ref: Ref) -> Stage:
    return _STAGES.get(kind_of(ref), Stage.REST if ref.namespace else Stage.CLUSTER_WIDE)


def order(ref: Ref) -> tuple[Stage, str, Ref]:
    return stage_of(ref), ref.name, ref


def placed(obj: Obj, resource: Resource | None, default_namespace: str) -> Obj:
    """The object with a namespace exactly if its kind has one. An unknown kind stays as written."""
    if resource is None:
        return obj
    metadata = dict(obj["metadata"])
    namespace = metadata.pop("namespace", "") or default_namespace
    return obj | {"metadata": metadata | ({"namespace": namespace} if resource.namespaced else {})}


def defined_by(objects: list[Obj]) -> dict[tuple[str, str], Resource]:
    """The kinds that the CRDs among these objects define, by group and kind."""
    kinds = {}
    for obj in objects:
        match obj:
            case {
                "kind": "CustomResourceDefinition",
                "spec": {"group": str(group), "scope": scope, "names": {"kind": str(kind), "plural": str(plural)}},
            }:
                kinds[group, kind] = Resource(plural, scope == "Namespaced")
    return kinds
