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
# These put a check on other objects' writes into force.
ADMISSION = WEBHOOKS | {(_ADMISSION, f"{verb}AdmissionPolicyBinding") for verb in ("Mutating", "Validating")}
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
    LIMITS = 9
    NETWORK_POLICIES = 10
    SECRETS = 11
    CONFIG_MAPS = 12
    SERVICES_AND_CLAIMS = 13
    WORKLOADS = 14
    API_SERVICES = 15
    # From here on come the objects that a workload may have to serve, or to finalize.
    CUSTOM_CLUSTER_WIDE = 16
    REST = 17
    WEBHOOKS = 18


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
# Apart from those above, as they do not count for `stored_order`.
_FINER_STAGES = {
    **{("", kind): Stage.LIMITS for kind in ("LimitRange", "ResourceQuota")},
    **{("", kind): Stage.SERVICES_AND_CLAIMS for kind in ("Service", "PersistentVolumeClaim")},
    **{("", kind): Stage.WORKLOADS for kind in ("Pod", "ReplicationController")},
    **{("apps", kind): Stage.WORKLOADS for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")},
    **{("batch", kind): Stage.WORKLOADS for kind in ("CronJob", "Job")},
    ("apiregistration.k8s.io", "APIService"): Stage.API_SERVICES,
    **dict.fromkeys(ADMISSION, Stage.WEBHOOKS),
}
_BUILT_IN_GROUPS = {"", _ADMISSION} | {
    f"{name}.k8s.io"
    for name in ("certificates", "flowcontrol.apiserver", "networking", "node", "resource", "scheduling", "storage")
}


def kind_of(ref: Ref) -> tuple[str, str]:
    return ref.group, ref.kind


def needs_approval(ref: Ref) -> str:
    return f"needs approval: deleting a {ref.kind} destroys what it holds"


def stage_of(ref: Ref) -> Stage:
    stage = _FINER_STAGES.get(kind_of(ref)) or stored_order(ref)[0]
    return Stage.CUSTOM_CLUSTER_WIDE if stage is Stage.CLUSTER_WIDE and ref.group not in _BUILT_IN_GROUPS else stage


def stored_order(ref: Ref) -> tuple[Stage, str, Ref]:
    """Hashes cover this order, so a change to it would make new revisions and restart every agent."""
    return _STAGES.get(kind_of(ref), Stage.REST if ref.namespace else Stage.CLUSTER_WIDE), ref.name, ref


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
