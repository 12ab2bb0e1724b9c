"""Which workloads' replicas are an autoscaler's. Only a workload that someone else has scaled costs a request."""

from collections.abc import Mapping

from sync.bundles.delivery.live import Found
from sync.kube.client import KubeError
from sync.kube.core import managers
from sync.kube.core.steps import Obj, Ref
from sync.kube.gateway import Member

# Where fleetui may not list autoscalers, the names under which they write have to do.
_MANAGERS = ("kube-controller-manager", "vpa-recommender", "keda")


def autoscaled(member: Member, found: Mapping[Ref, Found]) -> set[Ref]:
    scalers = {
        ref: managers.scaler(live)
        for ref, live in found.items()
        if ref.namespace and isinstance(live, dict) and (managers.scaler(live) or managers.scaled_to_zero(live))
    }
    # Such as the cluster-proportional one, which has no object that names its workload.
    refs = {ref for ref, name in scalers.items() if name.endswith("autoscaler")}
    for namespace in {ref.namespace for ref in scalers.keys() - refs}:
        here = [ref for ref in scalers if ref.namespace == namespace]
        try:
            listed = member.list_by_name("autoscaling/v2", "HorizontalPodAutoscaler", namespace).values()
        except KubeError as error:
            if error.outage:
                raise
            refs |= {ref for ref in here if scalers[ref] in _MANAGERS}
        else:
            refs |= {ref for ref in here for each in listed if _names(each, ref) and (scalers[ref] or _may_stop(each))}
    return refs


def _names(autoscaler: Obj, ref: Ref) -> bool:
    target = autoscaler["spec"]["scaleTargetRef"]
    return (target["kind"], target["name"]) == (ref.kind, ref.name)


def _may_stop(autoscaler: Obj) -> bool:
    """Whether it scales to zero. KEDA does so itself, beside the autoscaler that it owns."""
    owners = {each["kind"] for each in autoscaler["metadata"].get("ownerReferences", [])}
    return autoscaler["spec"].get("minReplicas") == 0 or "ScaledObject" in owners
