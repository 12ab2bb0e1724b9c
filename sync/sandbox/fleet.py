"""One simulated fleet: what truly exists, and the faults in force."""

import random
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Literal

from sync.sandbox.faults import Fault, Kind

Item = dict[str, Any]
COLLECTIONS = ("memberships", "scopes", "bindings", "namespaces", "rbacrolebindings")
NESTED = ("endpoint", "kubernetesMetadata")  # fields that hold further timestamps
LINKS = {
    "gkeCluster": "//container.googleapis.com/projects/{}/locations/{}/clusters/{}",
    "onPremCluster": "//gkeonprem.googleapis.com/projects/{}/locations/{}/vmwareClusters/{}",
    "multiCloudCluster": "//gkemulticloud.googleapis.com/projects/{}/locations/{}/attachedClusters/{}",
    "edgeCluster": "//edgecontainer.googleapis.com/projects/{}/locations/{}/clusters/{}",
}


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")


class Fleet:
    """Methods take a cluster's ID, and its `location` only where two clusters share the ID."""

    def __init__(self, number: str, project_id: str = "example-fleet") -> None:
        self.number, self.project_id = number, project_id
        self.prefix = f"projects/{number}/locations/"
        # Items by collection and by the name after `locations/`. A change replaces the item, so that a list
        # that is being paged through stays as it was.
        self.items: dict[str, dict[str, Item]] = {collection: {} for collection in COLLECTIONS}
        self.raw: dict[str, list[Any]] = {collection: [] for collection in COLLECTIONS}
        self.faults: list[Fault] = []
        self.naming: Literal["number", "id", "mixed"] = "number"  # mixed: only `scope` fields use the project ID
        self.restless = False  # churn before every list
        self.backdate: datetime | None = None  # the createTime of what is added; by default, the present
        self.version = 0
        self.lock = threading.RLock()
        self._locations: dict[str, set[str]] = {}
        self._random = random.Random(number)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """No request sees only a part of the changes made inside."""
        with self.lock:
            self.version += 1
            yield

    def add_cluster(
        self,
        cluster: str,
        location: str = "us-east1",
        labels: dict[str, str] | None = None,
        kind: str | None = "gkeCluster",
        state: str = "READY",
        version: str = "v1.33.5-gke.1080000",
        nodes: int = 3,
    ) -> None:
        metadata = {
            "kubernetesApiServerVersion": version,
            "nodeCount": nodes,
            "vcpuCount": nodes * 4,
            "memoryMb": nodes * 16_384,
            "updateTime": timestamp(),
        }
        endpoint: Item = {"kubernetesMetadata": _without_empty(metadata)}
        if kind:
            endpoint[kind] = {"resourceLink": LINKS[kind].format(self.project_id, location, cluster)}
        with self.changing():
            self._locations.setdefault(cluster, set()).add(location)
            self._create(
                "memberships",
                f"{location}/memberships/{cluster}",
                labels=labels,
                endpoint=endpoint,
                state={"code": state},
                externalId=str(uuid.uuid4()),
                lastConnectionTime=kind != "gkeCluster" and timestamp(),
            )

    def remove_cluster(self, cluster: str, location: str | None = None, keep_bindings: bool = False) -> None:
        with self.changing():
            name = self._membership(cluster, location)
            del self.items["memberships"][name]
            self._locations[cluster].remove(name.split("/")[0])
            if not keep_bindings:
                self._remove_below(name, "bindings")

    def update_cluster(self, cluster: str, location: str | None = None, **fields: Any) -> None:
        """Replaces top-level fields of the membership, with sound values or not. None removes a field."""
        with self.changing():
            name, memberships = self._membership(cluster, location), self.items["memberships"]
            memberships[name] = _without_empty({**memberships[name], "updateTime": timestamp(), **fields})

    def relabel(self, cluster: str, labels: dict[str, str], location: str | None = None) -> None:
        self.update_cluster(cluster, location, labels=dict(labels))

    def add_scope(self, scope: str, labels: dict[str, str] | None = None, **fields: Any) -> None:
        self._create("scopes", f"global/scopes/{scope}", labels=labels, **fields)

    def remove_scope(self, scope: str) -> None:
        name = f"global/scopes/{scope}"
        with self.changing():
            del self.items["scopes"][name]
            self._remove_below(name, "namespaces", "rbacrolebindings")
            bindings = self.items["bindings"].items()
            self.items["bindings"] = {key: item for key, item in bindings if item["scope"] != self.prefix + name}

    def bind(self, cluster: str, scope: str, location: str | None = None, binding: str | None = None) -> None:
        name = f"{self._membership(cluster, location)}/bindings/{binding or f'{scope}-binding'}"
        self._create("bindings", name, scope=f"{self.prefix}global/scopes/{scope}")

    def unbind(self, cluster: str, scope: str, location: str | None = None, binding: str | None = None) -> None:
        self.remove("bindings", f"{self._membership(cluster, location)}/bindings/{binding or f'{scope}-binding'}")

    def add_namespace(self, scope: str, namespace: str, **fields: Any) -> None:
        parent = f"global/scopes/{scope}"
        self._create("namespaces", f"{parent}/namespaces/{namespace}", scope=self.prefix + parent, **fields)

    def add_role_binding(self, scope: str, name: str, role: str, group: str = "", user: str = "") -> None:
        """`role` is ADMIN, EDIT or VIEW, or in lower case the name of a custom role."""
        roles = {"predefinedRole" if role.isupper() else "customRole": role}
        path = f"global/scopes/{scope}/rbacrolebindings/{name}"
        self._create("rbacrolebindings", path, role=roles, group=group, user=user)

    def remove(self, collection: str, name: str) -> None:
        with self.changing():
            del self.items[collection][name]

    def add_raw(self, collection: str, item: Any) -> None:
        """Puts anything at all into a list, until `heal`."""
        with self.changing():
            self.raw[collection].append(item)

    def churn(self) -> None:
        """Moves every timestamp and shuffles every list, and changes nothing that matters."""
        with self.changing():
            now = timestamp()
            for collection, items in self.items.items():
                names = self._random.sample(list(items), len(items))
                self.items[collection] = {name: _touched(items[name], now) for name in names}

    def fail(self, kind: Kind, **options: Any) -> Fault:
        """Starts a fault; the options are the fields of Fault."""
        fault = Fault(kind, **options)
        with self.lock:
            self.faults.append(fault)
        return fault

    def make_unreachable(self, location: str, **options: Any) -> Fault:
        return self.fail("unreachable", location=location, **options)

    def heal(self) -> None:
        with self.changing():
            while self.faults:
                self.faults.pop().clear()
            self.raw = {collection: [] for collection in COLLECTIONS}

    def clusters(self, scope: str | None = None) -> set[tuple[str, str]]:
        """The (ID, location) of each cluster that truly is in the fleet, or in one scope."""
        with self.lock:
            names = set(self.items["memberships"])
            if scope:
                bound = (name for name, item in self.items["bindings"].items() if item["scope"].endswith(f"/{scope}"))
                names &= {name.partition("/bindings/")[0] for name in bound}
        return {(name.split("/")[2], name.split("/")[0]) for name in names}

    def labels(self, cluster: str, location: str | None = None) -> dict[str, str]:
        with self.lock:
            return dict(self.items["memberships"][self._membership(cluster, location)].get("labels", {}))

    def labelled(self, labels: dict[str, str]) -> set[tuple[str, str]]:
        """The (ID, location) of each cluster that has all of these labels."""
        with self.lock:
            return {each for each in self.clusters() if labels.items() <= self.labels(*each).items()}

    def secret_names(self, scope: str | None = None) -> set[str]:
        """The same clusters, by the name that Argo CD should know them by."""
        return {f"{cluster}.{location}.{self.number}" for cluster, location in self.clusters(scope)}

    def scopes(self) -> list[str]:
        with self.lock:
            return sorted(name.split("/")[2] for name in self.items["scopes"])

    def _membership(self, cluster: str, location: str | None) -> str:
        if location is None:
            (location,) = self._locations[cluster]
        return f"{location}/memberships/{cluster}"

    def _create(self, collection: str, name: str, **fields: Any) -> None:
        created = timestamp(self.backdate)
        item = {
            "name": self.prefix + name,
            "uniqueId" if collection == "memberships" else "uid": str(uuid.uuid4()),
            "createTime": created,
            "updateTime": created,
            "state": {"code": "READY"},
        }
        with self.changing():
            self.items[collection][name] = _without_empty(item | fields)

    def _remove_below(self, parent: str, *collections: str) -> None:
        for collection in collections:
            items = self.items[collection].items()
            self.items[collection] = {name: item for name, item in items if not name.startswith(f"{parent}/")}


def _without_empty(item: Item) -> Item:
    return {key: value for key, value in item.items() if value}


def _touched(item: Item, now: str) -> Item:
    return {
        key: now if key in ("updateTime", "lastConnectionTime") else _touched(value, now) if key in NESTED else value
        for key, value in item.items()
    }
