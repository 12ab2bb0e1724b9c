"""Putting certificates into the objects that ask for them."""

import base64
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from sync.bundles.core import marks
from sync.bundles.core.annotations import TLS, client_configs
from sync.kube.core.steps import Obj, ref_of

# On a pod template. Many servers read their certificate only when they start, so a new one rolls the pods.
MOUNTED = "fleetui/certificates"
WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")


def with_certificate(secret: Obj, certificate: str, key: str, trusted: str) -> Obj:
    data = {"tls.crt": _encoded(certificate), "tls.key": _encoded(key), "ca.crt": _encoded(trusted)}
    return secret | {"type": TLS, "data": secret.get("data", {}) | data}


def with_authorities(obj: Obj, trusted: str) -> Obj:
    obj = deepcopy(obj)
    for config in client_configs(obj):
        config["caBundle"] = _encoded(trusted)
    return obj


def with_versions(obj: Obj, versions: Mapping[tuple[str, str], str]) -> Obj:
    """A workload, marked with the versions of the certificates that it mounts, given by namespace and Secret."""
    ref = ref_of(obj)
    match obj:
        case {"spec": {"template": {"metadata": {"labels": _} as metadata, "spec": {"volumes": volumes}} as template}}:
            mounted = sorted({versions.get((ref.namespace, name), "") for name in _secrets_in(volumes)} - {""})
            usable = ref.group == "apps" and isinstance(metadata.get("annotations"), dict | None)
            if mounted and usable and ref.kind in WORKLOADS:
                marked = marks.with_metadata(template, "annotations", {MOUNTED: ",".join(mounted)})
                return obj | {"spec": obj["spec"] | {"template": marked}}
    return obj


def _secrets_in(volumes: Any) -> list[str]:
    match volumes:
        case list():
            return [name for volume in volumes for name in _secrets_in(volume)]
        case {"secret": {"secretName": str(name)} | {"name": str(name)}}:
            return [name]
        case {"projected": {"sources": sources}}:
            return _secrets_in(sources)
    return []


def _encoded(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()
