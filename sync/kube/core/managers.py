"""Who else has set fields on an object: a person, whose edits are drift, or a controller, which is left alone."""

import re
from typing import Any

from sync.kube.core.steps import FIELD_MANAGER, Obj

_CONTROLLER = re.compile(r"controller|operator|scaler|injector|manager|hpa|keda|^kube-|^kubelet", re.IGNORECASE)
_CONFLICT = re.compile(r'conflict with "(?P<name>.*?)"(?P<subresource> with subresource "\w+")?(?P<update> using )?')


def _is_controller(name: str, *, applies: bool, subresource: bool) -> bool:
    if name == FIELD_MANAGER or name.startswith("kubectl"):
        return False
    return applies or subresource or _CONTROLLER.search(name) is not None


def _by_controller(entry: Obj) -> bool:
    applies = entry.get("operation") == "Apply"
    return _is_controller(entry.get("manager", ""), applies=applies, subresource="subresource" in entry)


def _entries(live: Obj) -> list[Obj]:
    return live["metadata"].get("managedFields") or []


def contested(causes: list[Obj]) -> list[str]:
    """Of the conflicts that refused an apply, those with a controller, each as "FIELD (MANAGER)"."""
    fields = []
    for cause in causes:
        found = _CONFLICT.match(cause.get("message", ""))
        if not found or _is_controller(
            found["name"], applies=not found["update"], subresource=bool(found["subresource"])
        ):
            fields.append(f"{cause.get('field', '')} ({found['name'] if found else 'another manager'})")
    return fields


def scaler(live: Obj) -> str:
    """The program that sets the object's replicas, if any."""
    for entry in _entries(live):
        name = entry.get("manager", "")
        sets_replicas = "f:replicas" in entry.get("fieldsV1", {}).get("f:spec", {})
        if sets_replicas and name != FIELD_MANAGER and not name.startswith("kubectl"):
            return str(name)
    return ""


def other_managers(live: Obj) -> list[str]:
    """Those that hold fields of the object's body, which no apply of ours removes."""
    return sorted(
        {
            entry.get("manager", "")
            for entry in _entries(live)
            if entry.get("fieldsV1", {}).keys() - {"f:metadata", "f:status"}
        }
        - {FIELD_MANAGER}
    )


def taken_over(live: Obj) -> list[Obj]:
    """managedFields in which all that people set is ours, so that the next apply removes what it leaves out."""
    kept = []
    fields: dict[str, Any] = {}
    for entry in _entries(live):
        if "subresource" in entry or _by_controller(entry):
            kept.append(entry)
        else:
            fields = _merged(fields, entry.get("fieldsV1", {}))
    ours = {"manager": FIELD_MANAGER, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1"}
    return [*kept, ours | {"fieldsV1": fields}]


def _merged(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    return {key: _merged(first.get(key, {}), second.get(key, {})) for key in first | second}
