"""Whether an applied object also works, judged from its status."""

from sync.kube.core.steps import Obj

# The status fields that count an object's updated and available replicas.
_REPLICAS = {
    "Deployment": ("updatedReplicas", "availableReplicas"),
    "StatefulSet": ("updatedReplicas", "readyReplicas"),
    "ReplicaSet": ("replicas", "availableReplicas"),
    "DaemonSet": ("updatedNumberScheduled", "numberAvailable"),
}
_MUST_HOLD = {"CustomResourceDefinition": "Established", "Job": "Complete", "APIService": "Available"}


def why_unready(live: Obj) -> str:
    """Empty when it is ready."""
    status = live["status"] if isinstance(live.get("status"), dict) else {}
    kind, generation = live["kind"], live["metadata"].get("generation")
    workload = kind in _REPLICAS and live["apiVersion"].startswith("apps/")
    if str(status.get("observedGeneration", None if workload else generation)) != str(generation):
        return "its controller has not yet seen this version"
    if workload:
        wanted = status.get("desiredNumberScheduled", live["spec"].get("replicas", 1))
        updated, available = (status.get(key, 0) for key in _REPLICAS[kind])
        if min(updated, available) < wanted:
            return f"{updated} of {wanted} replicas are updated, {available} available"
        return "old replicas are still running" if status.get("replicas", 0) > wanted else ""
    if kind == "PersistentVolumeClaim" and status.get("phase") != "Bound":
        return "it is not bound to a volume"
    if kind == "Service" and live.get("spec", {}).get("type") == "LoadBalancer":
        return "" if status.get("loadBalancer", {}).get("ingress") else "it has no load balancer address"
    return "" if status.get("phase") == "Succeeded" else _unmet_condition(kind, status)


def _unmet_condition(kind: str, status: Obj) -> str:
    listed = status["conditions"] if isinstance(status.get("conditions"), list) else []
    holds = {str(entry.get("type")): entry.get("status") == "True" for entry in listed if isinstance(entry, dict)}
    for bad in ("Failed", "Stalled", "Reconciling"):
        if holds.get(bad):
            return f"its condition is {bad}"
    needed = _MUST_HOLD.get(kind, "Ready")
    return "" if holds.get(needed, kind not in _MUST_HOLD) else f"it is not {needed}"
