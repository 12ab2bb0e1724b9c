"""What each call of the Fleet API returns for one fleet: items, pages and masks."""

import re
from dataclasses import dataclass
from typing import Any

import orjson

from sync.sandbox import masks
from sync.sandbox.faults import Call, Fault
from sync.sandbox.fleet import Fleet
from sync.sandbox.web import Reply, google_error


@dataclass(frozen=True)
class Route:
    pattern: str
    collection: str
    schema: str
    key: str = ""  # of the items; a direct GET has none
    regional: bool = False  # its reply has `unreachable`


SCOPE = "global/scopes/[^/:]+"
ROUTES = {
    "memberships": Route("[^/]+/memberships", "memberships", "ListMembershipsResponse", "resources", True),
    "bindings": Route(
        "[^/]+/memberships/[^/]+/bindings", "bindings", "ListMembershipBindingsResponse", "membershipBindings", True
    ),
    "members": Route(f"{SCOPE}:listMemberships", "memberships", "ListBoundMembershipsResponse", "memberships", True),
    "scopes": Route("global/scopes", "scopes", "ListScopesResponse", "scopes"),
    "namespaces": Route(f"{SCOPE}/namespaces", "namespaces", "ListScopeNamespacesResponse", "scopeNamespaces"),
    "rbacrolebindings": Route(
        f"{SCOPE}/rbacrolebindings", "rbacrolebindings", "ListScopeRBACRoleBindingsResponse", "rbacrolebindings"
    ),
    "get-membership": Route("[^/]+/memberships/[^/:]+", "memberships", "Membership"),
    "get-binding": Route("[^/]+/memberships/[^/]+/bindings/[^/]+", "bindings", "MembershipBinding"),
    "get-scope": Route(SCOPE, "scopes", "Scope"),
    "get-namespace": Route(f"{SCOPE}/namespaces/[^/]+", "namespaces", "Namespace"),
    "get-rbacrolebinding": Route(f"{SCOPE}/rbacrolebindings/[^/]+", "rbacrolebindings", "RBACRoleBinding"),
}
KEPT_LISTINGS = 1000


def kind_of(name: str) -> str | None:
    return next((kind for kind, route in ROUTES.items() if re.fullmatch(route.pattern, name)), None)


def page_of(token: str) -> int:
    """A page token is `<listing>.<page>.<offset>`."""
    return int(token.split(".")[1]) if token else 1


class Listings:
    """Call it with the fleet's lock held."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._unfinished: dict[str, list[Any]] = {}  # later pages come from the list as it was on the first
        self._count = 0

    def reply(self, call: Call, token: str, size: int, faults: list[Fault]) -> Reply:
        route = ROUTES[call.kind]
        mask = masks.parse(call.fields, route.schema)
        unreachable = {fault.location: fault.entry or fault.location for fault in faults if fault.kind == "unreachable"}
        if _one_location(call) and call.name.split("/")[0] in unreachable:
            return google_error(503, "The service is currently unavailable.")
        if missing := self._missing(call):
            return google_error(404, f"Resource '{self.fleet.prefix}{missing}' was not found")
        if not route.key:
            return self._encode(masks.select(self.fleet.items[route.collection][call.name], mask))
        body = self._page(call, token, size, faults)
        if route.regional and unreachable and not _one_location(call):
            body["unreachable"] = list(unreachable.values())
        body = masks.select({key: value for key, value in body.items() if value}, mask)
        if route.key in body and any(fault.kind == "misspelt" for fault in faults):
            body[route.key[:-1]] = body.pop(route.key)
        return self._encode(body)

    def _missing(self, call: Call) -> str | None:
        """The resource, or the parent of the list, if it does not exist."""
        if call.kind.startswith("get-"):
            collection, name = ROUTES[call.kind].collection, call.name
        elif parent := re.match("[^/]+/(memberships|scopes)/[^/:-][^/:]*", call.name):
            collection, name = parent[1], parent[0]
        else:
            return None
        return None if name in self.fleet.items[collection] else name

    def _page(self, call: Call, token: str, size: int, faults: list[Fault]) -> dict[str, Any]:
        if token:
            listing, _, offset = token.split(".")
            if listing not in self._unfinished:
                raise ValueError("Invalid page token")
            start, items = int(offset), self._unfinished[listing]
        else:
            self._count += 1
            listing, start, items = str(self._count), 0, self._visible(call, faults)
        end = start + size if size else len(items)
        body: dict[str, Any] = {ROUTES[call.kind].key: items[start:end]}
        if end < len(items):
            self._unfinished[listing] = items
            self._unfinished.pop(str(self._count - KEPT_LISTINGS), None)
            body["nextPageToken"] = f"{listing}.{call.page + 1}.{end}"
        return body

    def _visible(self, call: Call, faults: list[Fault]) -> list[Any]:
        route = ROUTES[call.kind]
        items = self.fleet.items[route.collection]
        if call.kind == "members":
            scope = call.name.split("/")[2].partition(":")[0]
            names = [f"{location}/memberships/{cluster}" for cluster, location in sorted(self.fleet.clusters(scope))]
        else:
            parent = re.compile("/".join("[^/]+" if part == "-" else re.escape(part) for part in call.name.split("/")))
            names = list(filter(parent.match, items))
        for fault in faults:
            if fault.kind == "unreachable" and route.regional:
                names = [name for name in names if not name.startswith(f"{fault.location}/")]
            elif fault.kind == "short" and fault.hide:
                names = [name for name in names if set(fault.hide).isdisjoint(name.split("/"))]
            elif fault.kind == "short":
                names = names[: len(names) // 2]
        return [*(items[name] for name in names), *self.fleet.raw[route.collection]]

    def _encode(self, body: dict[str, Any]) -> Reply:
        data, fleet = orjson.dumps(body), self.fleet
        if fleet.naming != "number":
            start = '"scope":"projects/' if fleet.naming == "mixed" else '"projects/'
            data = data.replace(f"{start}{fleet.number}/".encode(), f"{start}{fleet.project_id}/".encode())
        return Reply(200, data)


def _one_location(call: Call) -> bool:
    """Whether one location alone must answer the call."""
    location, collection, *_ = call.name.split("/")
    return collection == "memberships" and location != "-"
