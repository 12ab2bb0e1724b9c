"""Manifests that come from each cluster's own Secret on the hub: naming that Secret, and picking from it."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from sync.bundles.core.documents import Allowance, File, read_documents
from sync.bundles.core.editing import KEPT, needs_kept_values
from sync.bundles.core.manifests import check_objects
from sync.common.core.errors import Refused
from sync.fleet.core.topology import ClusterName
from sync.kube.core.steps import Obj

KEY = "yaml"
_MAX_PATTERNS = 100
_SECRET_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
_PATTERN = re.compile(r"[A-Za-z][-A-Za-z0-9]{0,62}/[-A-Za-z0-9_.:*?!\[\]]{1,253}")


def secret_of(source: str, cluster: str) -> tuple[str, str]:
    """The namespace and name of the Secret for a cluster, which is given as ID.LOCATION.PROJECT."""
    namespace, _, name = source.partition("/")
    for placeholder, value in zip(("{cluster}", "{location}", "{project}"), ClusterName.parse(cluster), strict=True):
        name = name.replace(placeholder, value)
    return namespace, name


def check_source(source: str, only: Sequence[str], allowed: Collection[str]) -> None:
    namespace, name = secret_of(source, "a.b.1")
    if "{cluster}" not in source.partition("/")[2] or not _SECRET_NAME.fullmatch(name):
        raise Refused(
            f"{source[:80]!r} does not name a Secret for each cluster. Write it like argocd/{{cluster}}-manifest; "
            "the name may also hold {location} and {project}."
        )
    if namespace not in allowed:
        raise Refused(
            f"Secrets in the namespace {namespace[:80]!r} may not be read. "
            f"FLEETUI_SOURCE_NAMESPACES allows {', '.join(allowed)}."
        )
    if len(only) > _MAX_PATTERNS:
        raise Refused(f"Pick objects with at most {_MAX_PATTERNS} patterns.")
    for pattern in only:
        if not _PATTERN.fullmatch(pattern):
            raise Refused(f"{pattern[:80]!r} is not KIND/NAME-GLOB, such as Secret/credentials-*.")


def picked(file: File, only: Sequence[str], namespace: str) -> list[Obj]:
    """The checked objects that match a pattern; with no patterns, all. Each pattern must match one."""
    objects = check_objects(read_documents(file, Allowance()), namespace)
    if lacking := [pattern for pattern in only if not any(_matches(pattern, obj) for obj in objects)]:
        raise Refused(f"{file.name} lacks {', '.join(lacking)}.")
    if needs_kept_values(objects):
        raise Refused(f"{file.name} has {KEPT} in place of a Secret's value.")
    if not objects:
        raise Refused(f"{file.name} holds no objects.")
    return [obj for obj in objects if not only or any(_matches(pattern, obj) for pattern in only)]


def _matches(pattern: str, obj: Obj) -> bool:
    kind, _, glob = pattern.partition("/")
    return kind.lower() == obj["kind"].lower() and fnmatchcase(obj["metadata"]["name"], glob)
