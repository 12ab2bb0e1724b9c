"""What ties an exported object to the cluster that it came from, and would get a copy deleted or fought over."""

from sync.kube.core.steps import Obj

_TIES = {
    "labels": ("argocd.argoproj.io/instance",),
    "annotations": (
        "argocd.argoproj.io/tracking-id",
        "argocd.argoproj.io/installation-id",
        "deployment.kubernetes.io/revision",
        "deprecated.daemonset.template.generation",
    ),
}


def ties(obj: Obj) -> list[str]:
    metadata = obj["metadata"]
    found = [key for part, keys in _TIES.items() for key in keys if key in metadata.get(part, {})]
    return ["ownerReferences", *found] if metadata.get("ownerReferences") else found


def cleaned(obj: Obj) -> Obj:
    if not ties(obj):
        return obj
    metadata = {key: value for key, value in obj["metadata"].items() if key != "ownerReferences"}
    for part, keys in _TIES.items():
        if kept := {key: value for key, value in metadata.pop(part, {}).items() if key not in keys}:
            metadata[part] = kept
    return obj | {"metadata": metadata}
