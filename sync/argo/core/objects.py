"""Reading Argo CD's ApplicationSets and Applications."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from sync.argo.core.appsets.spec import Clusters, Plugin, Spec, read_spec, trimmed
from sync.argo.core.requests import GeneratorRequest, read_parameters
from sync.common.core.errors import Refused
from sync.fleet.core.addresses import cluster_at
from sync.kube.core.steps import Obj

API_VERSION = "argoproj.io/v1alpha1"
REFRESH_ANNOTATION = "argocd.argoproj.io/application-set-refresh"
# Stands for a project or scope that a template fills in.
ANY = "*"
ALL_NAMESPACES = "*"

_IN_ERROR = "inError"
_CASCADE_FINALIZER = "resources-finalizer.argocd.argoproj.io"
# Nested generators have no schema. Argo CD fails a set whose spec it cannot read, and deletes nothing of it.
_UNREADABLE = (AttributeError, KeyError, TypeError)


@dataclass(frozen=True)
class ApplicationSet:
    # As Argo CD writes it: NAMESPACE/NAME outside its own namespace.
    name: str
    source: Obj = field(default_factory=dict)

    @cached_property
    def spec(self) -> Spec:
        with suppress(*_UNREADABLE):
            return read_spec(self.source)
        return Spec()

    @property
    def in_error(self) -> bool:
        """Whether Argo CD reports an error that keeps it from deleting the set's Applications."""
        return _IN_ERROR in self.source

    @cached_property
    def requests(self) -> list[GeneratorRequest]:
        """What it asks fleetui's generator, leaving out what the generator would refuse."""
        requests = []
        for generator in self.spec.walk():
            if isinstance(generator, Plugin):
                with suppress(Refused):
                    requests.append(read_parameters({k: _untemplated(k, v) for k, v in generator.parameters.items()}))
        return requests

    def asks_for(self, project: str, scope: str, *, details_only: bool = False) -> bool:
        return any(
            request.project in (project, ANY)
            and request.scope in (scope, ANY)
            and (request.details or not details_only)
            for request in self.requests
        )

    def selects_on(self, label: str) -> bool:
        generators = list(self.spec.walk())
        own = (need.key for each in generators if isinstance(each, Clusters) for need in each.selector)
        post = (need.key.removeprefix("metadata.labels.") for each in generators for need in each.post_selector)
        return label in own or label in post


class Application(NamedTuple):
    name: str
    application_set: str
    # Its destination: a fleet cluster's name, or another name or address.
    cluster: str
    # Whether Argo CD deletes its workloads with it.
    cascades: bool
    terminating_since: datetime | None = None


def read_set(obj: Obj, argo_namespace: str) -> ApplicationSet:
    name = _qualified(obj["metadata"]["name"], obj, argo_namespace)
    with suppress(*_UNREADABLE):
        return ApplicationSet(name, trimmed(obj["spec"]) | ({_IN_ERROR: True} if _reports_error(obj) else {}))
    return ApplicationSet(name)


def guessed_sets(calls: Iterable[tuple[str, str, str, bool]]) -> list[ApplicationSet]:
    """For sets that are known only from their calls: each call's set, project, scope and whether it had details."""
    plugins = defaultdict(list)
    for name, project, scope, details in calls:
        parameters = {"fleetProjectNumber": project, "scopeId": scope, "details": details}
        plugins[name].append({"plugin": {"input": {"parameters": parameters}}})
    # Its Applications may depend on anything in a row.
    unknown = {"goTemplate": True, "template": {"metadata": {"name": "{{ toJson . }}"}}}
    return [ApplicationSet(name, {"generators": each, **unknown}) for name, each in sorted(plugins.items())]


def _reports_error(obj: Obj) -> bool:
    # An Application that fails validation is skipped, and the rest of the set goes on.
    return any(
        (each.get("type"), each.get("status")) == ("ErrorOccurred", "True")
        and each.get("reason") != "ApplicationValidationError"
        for each in (obj.get("status") or {}).get("conditions") or ()
    )


def read_application(obj: Obj, argo_namespace: str) -> Application:
    metadata = obj["metadata"]
    destination = (obj.get("spec") or {}).get("destination") or {}
    server, deleted_at = destination.get("server") or "", metadata.get("deletionTimestamp")
    owners = [owner["name"] for owner in metadata.get("ownerReferences", ()) if owner["kind"] == "ApplicationSet"]
    return Application(
        _qualified(metadata["name"], obj, argo_namespace),
        _qualified(owners[0], obj, argo_namespace) if owners else "",
        cluster_at(server) or server or destination.get("name") or "",
        any(finalizer.startswith(_CASCADE_FINALIZER) for finalizer in metadata.get("finalizers", ())),
        datetime.fromisoformat(deleted_at) if deleted_at else None,
    )


def split_name(qualified: str, argo_namespace: str) -> tuple[str, str]:
    namespace, _, name = qualified.rpartition("/")
    return namespace or argo_namespace, name


def _qualified(name: str, obj: Obj, argo_namespace: str) -> str:
    namespace = obj["metadata"]["namespace"]
    return name if namespace == argo_namespace else f"{namespace}/{name}"


def _untemplated(key: str, value: object) -> object:
    if isinstance(value, str) and "{{" in value:
        return True if key.lower() == "details" else ANY
    return value


class CostGap(StrEnum):
    """Why a cost is not fully known."""

    NONE = ""
    NOT_READ = "not-read"  # no pass has judged it yet
    FORBIDDEN = "forbidden"
    OTHER_NAMESPACE = "other-namespace"  # a set that cannot be read calls the generator
    FAILED = "failed"
    TOO_LARGE = "too-large"
