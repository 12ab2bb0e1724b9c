"""Whether an applied object also works, judged from its status."""

from enum import StrEnum
from typing import NamedTuple

from sync.kube.core.steps import Obj

# The status fields that count an object's updated and available replicas.
_REPLICAS = {
    "Deployment": ("updatedReplicas", "availableReplicas"),
    "StatefulSet": ("updatedReplicas", "readyReplicas"),
    "ReplicaSet": ("replicas", "availableReplicas"),
    "DaemonSet": ("updatedNumberScheduled", "numberAvailable"),
}
_MUST_HOLD = {"CustomResourceDefinition": "Established", "Job": "Complete", "APIService": "Available"}


class Health(StrEnum):
    READY = "ready"
    PROGRESSING = "progressing"
    FAILED = "failed"  # an object has failed, or was not ready by the deadline


class Unready(NamedTuple):
    cause: str
    # Waiting is unlikely to help.
    failed: bool = False


def why_unready(live: Obj) -> str:
    """Empty when it is ready."""
    status, kind = _status(live), live["kind"]
    if not _is_observed(live):
        return "its controller has not yet seen this version"
    if _is_workload(live):
        wanted = status.get("desiredNumberScheduled", live["spec"].get("replicas", 1))
        updated, available = (status.get(key, 0) for key in _REPLICAS[kind])
        if available < wanted or updated < _to_update(live, wanted):
            return f"{updated} of {wanted} replicas are updated, {available} available"
        return "old replicas are still running" if status.get("replicas", 0) > wanted else ""
    if kind == "PersistentVolumeClaim" and status.get("phase") != "Bound":
        return "it is not bound to a volume"
    if kind == "Service" and live.get("spec", {}).get("type") == "LoadBalancer":
        return "" if status.get("loadBalancer", {}).get("ingress") else "it has no load balancer address"
    if status.get("phase") == "Succeeded" or (kind == "Job" and live.get("spec", {}).get("suspend")):
        return ""
    return _unmet_condition(kind, status)


def why_failed(live: Obj) -> str:
    """Empty unless the object itself says that this version has failed."""
    conditions = conditions_of(_status(live)) if _is_observed(live) else {}
    if conditions.get("Progressing", {}).get("reason") == "ProgressDeadlineExceeded":
        return "it has exceeded its progress deadline"
    for bad in ("Failed", "Stalled"):
        if conditions.get(bad, {}).get("status") == "True":
            return f"its condition is {bad} ({str(conditions[bad].get('reason', 'no reason'))[:100]})"
    return "its phase is Failed" if _status(live).get("phase") == "Failed" else ""


def has_pods(live: Obj) -> bool:
    """Whether it is a workload whose controller has seen this version, so that its Pods can be judged."""
    return (_is_workload(live) or (live["apiVersion"], live["kind"]) == ("batch/v1", "Job")) and _is_observed(live)


def why_no_pods(live: Obj) -> Unready | None:
    refused = conditions_of(_status(live)).get("ReplicaFailure")
    return Unready(f"its Pods cannot be created ({refused.get('message', 'no details')[:300]})") if refused else None


def conditions_of(status: Obj) -> dict[str, Obj]:
    listed = status["conditions"] if isinstance(status.get("conditions"), list) else []
    return {str(entry.get("type")): entry for entry in listed if isinstance(entry, dict)}


def _status(live: Obj) -> Obj:
    return live["status"] if isinstance(live.get("status"), dict) else {}


def _is_workload(live: Obj) -> bool:
    return live["kind"] in _REPLICAS and live["apiVersion"].startswith("apps/")


def _is_observed(live: Obj) -> bool:
    generation = live["metadata"].get("generation")
    return str(_status(live).get("observedGeneration", None if _is_workload(live) else generation)) == str(generation)


def _to_update(live: Obj, wanted: int) -> int:
    """How many replicas its controller will update by itself."""
    strategy = live["spec"].get("updateStrategy") or {}
    if strategy.get("type") == "OnDelete":
        return 0
    return wanted - int((strategy.get("rollingUpdate") or {}).get("partition", 0))


def _unmet_condition(kind: str, status: Obj) -> str:
    holds = {name: entry.get("status") == "True" for name, entry in conditions_of(status).items()}
    for bad in ("Failed", "Stalled", "Reconciling"):
        if holds.get(bad):
            return f"its condition is {bad}"
    needed = _MUST_HOLD.get(kind, "Ready")
    return "" if holds.get(needed, kind not in _MUST_HOLD) else f"it is not {needed}"
