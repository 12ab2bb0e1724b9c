"""Why a workload's Pods do not run."""

from collections.abc import Iterable

from sync.bundles.core.readiness import Unready, conditions_of
from sync.kube.core.steps import Obj

_TERMS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
_STARTING = ("ContainerCreating", "PodInitializing")
_BAD_IMAGE = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
# A container may crash once or twice while something that it needs is still starting.
_MAX_RESTARTS = 3


def pod_selector(live: Obj) -> str:
    selector = live["spec"]["selector"]
    terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    for term in selector.get("matchExpressions", []):
        terms.append(_TERMS[term["operator"]].format(term["key"], ",".join(term.get("values", []))))
    return ",".join(terms)


def pod_problem(pod: Obj) -> Unready | None:
    """Without the Pod's name, so that clusters with the same problem are shown as one group."""
    if pod["metadata"].get("deletionTimestamp"):
        return None
    status = pod.get("status", {})
    for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        waiting, name = container.get("state", {}).get("waiting", {}), container["name"]
        if (reason := waiting.get("reason")) == "CrashLoopBackOff":
            code = container.get("lastState", {}).get("terminated", {}).get("exitCode", "unknown")
            failed = container.get("restartCount", 0) >= _MAX_RESTARTS
            return Unready(f"its Pod's container {name} is in {reason} (exit code {code})", failed)
        if reason and reason not in _STARTING:
            message = waiting.get("message", "no details")[:300]
            return Unready(f"its Pod's container {name} is in {reason} ({message})", reason in _BAD_IMAGE)
    if (scheduled := conditions_of(status).get("PodScheduled", {})).get("status") == "False":
        return Unready(f"its Pod cannot be scheduled ({scheduled.get('message', 'no details')[:300]})")
    return None


def is_current(pod: Obj, workload: Obj, replica_sets: Iterable[Obj]) -> bool:
    """Whether the Pod is of the workload's present template. An earlier one's failure says nothing about it."""
    labels, owners = pod["metadata"].get("labels", {}), {workload["metadata"]["uid"]}
    if workload["kind"] == "Deployment":
        revision = _annotation(workload, "deployment.kubernetes.io/revision")
        owners = {
            each["metadata"]["uid"]
            for each in replica_sets
            if _owned(each, owners) and _annotation(each, "deployment.kubernetes.io/revision") == revision
        }
    elif workload["kind"] == "StatefulSet":
        owners = owners if labels.get("controller-revision-hash") == workload["status"].get("updateRevision") else set()
    elif workload["kind"] == "DaemonSet":
        generation = _annotation(workload, "deprecated.daemonset.template.generation")
        owners = owners if labels.get("pod-template-generation") == generation else set()
    return _owned(pod, owners)


def _owned(obj: Obj, owners: set[str]) -> bool:
    return any(each["uid"] in owners for each in obj["metadata"].get("ownerReferences", ()))


def _annotation(obj: Obj, key: str) -> str:
    return str(obj["metadata"].get("annotations", {}).get(key, ""))
