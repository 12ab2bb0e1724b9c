"""What is known of a stop-first Deployment without asking its cluster."""

from collections.abc import Iterable, Mapping

from sync.bundles.core import marks
from sync.bundles.core.annotations import stops_first
from sync.kube.core import kinds
from sync.kube.core.steps import FIELD_MANAGER, Obj, Ref


def with_bundle_hash(desired: dict[Ref, Obj], key: bytes) -> dict[Ref, Obj]:
    """Each agent's hash covers the whole bundle, so that new credentials call for a restart until it has happened."""
    if not (agents := [ref for ref, obj in desired.items() if stops_first(obj)]):
        return desired
    hashes = [marks.mark(desired[ref], marks.HASH) for ref in sorted(desired, key=kinds.stored_order)]
    whole = {marks.HASH: marks.digest(key, hashes)}
    return desired | {ref: marks.with_metadata(desired[ref], "annotations", whole) for ref in agents}


def at_zero(deployment: Obj) -> Obj:
    return deployment | {"spec": deployment["spec"] | {"replicas": 0}}


def replicas_manager(live: Obj) -> str:
    """Who has scaled it, if that was not the bundle."""
    for entry in live["metadata"].get("managedFields") or []:
        if entry.get("manager") != FIELD_MANAGER and "f:replicas" in entry.get("fieldsV1", {}).get("f:spec", {}):
            return str(entry.get("manager") or FIELD_MANAGER)
    return FIELD_MANAGER


def why_running(live: Obj, pods: Iterable[Obj]) -> str:
    """Empty once it has stopped. Its status leaves out the pods that are shutting down, so they are listed."""
    status = live.get("status", {})
    if status.get("observedGeneration", 0) < live["metadata"]["generation"]:
        return "its controller has not seen the scale-down"
    if running := sorted(pod["metadata"]["name"] for pod in pods if _may_run(pod, live["metadata"]["name"])):
        return f"pod {running[0]} is still there"
    return "it still counts replicas" if status.get("replicas") or live["spec"]["replicas"] else ""


def _may_run(pod: Mapping[str, Obj], deployment: str) -> bool:
    """Another workload's pods may carry the same labels."""
    owners = [each for each in pod["metadata"].get("ownerReferences", []) if each.get("controller")]
    ours = all(each["kind"] == "ReplicaSet" and each["name"].rpartition("-")[0] == deployment for each in owners)
    return ours and pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")
