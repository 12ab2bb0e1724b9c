"""Who else has set fields on an object: a person, whose edits are drift, or a program, which is left alone."""

import re
from typing import Any

from sync.kube.core import fields
from sync.kube.core.fields import Fields
from sync.kube.core.steps import FIELD_MANAGER, Obj

# A program can have any name, so only these tools count as people. A browser's requests are named Mozilla.
_INTERACTIVE = re.compile(r"kubectl([-.].*)?|oc|k9s|headlamp|dashboard|GoogleCloudConsole|Mozilla")
_CONFLICT = re.compile(r'conflict with "(.*?)"')


def is_program(manager: str) -> bool:
    return manager != FIELD_MANAGER and not _INTERACTIVE.fullmatch(manager)


def _entries(live: Obj) -> list[Obj]:
    return live["metadata"].get("managedFields") or []


def _manager(entry: Obj) -> str:
    return str(entry.get("manager", ""))


def contested(causes: list[Obj]) -> list[str]:
    """Of the conflicts that refused an apply, those with a program, each as "FIELD (MANAGER)"."""
    named = [(cause.get("field", ""), _CONFLICT.match(cause.get("message", ""))) for cause in causes]
    held = [(field, found[1] if found else "another manager") for field, found in named]
    return [f"{field} ({manager})" for field, manager in held if is_program(manager)]


def _scalers(live: Obj) -> list[str]:
    return [_manager(each) for each in _entries(live) if "f:replicas" in each.get("fieldsV1", {}).get("f:spec", {})]


def scaler(live: Obj) -> str:
    """The program that set the object's replicas, if any."""
    return next(filter(is_program, _scalers(live)), "")


def scaled_to_zero(live: Obj) -> bool:
    """Kubernetes records no manager for a zero that came through the scale subresource."""
    return isinstance(live.get("spec"), dict) and live["spec"].get("replicas") == 0 and not _scalers(live)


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


def displacing(live: Obj, desired: Obj) -> dict[str, Fields]:
    """By manager, the list items that others have put where a desired item is missing."""
    found = {
        _manager(entry): fields.displacing(entry.get("fieldsV1", {}), live, desired)
        for entry in _entries(live)
        if _manager(entry) != FIELD_MANAGER and "subresource" not in entry
    }
    return {manager: items for manager, items in found.items() if items}


def taken_over(live: Obj, items: Fields, *, adopt: bool) -> list[Obj]:
    """managedFields in which the list items are ours, and with `adopt` all that people set.

    The next apply then removes those that it leaves out.
    """
    kept, ours = [], [items]
    for entry in _entries(live):
        manager, held = _manager(entry), entry.get("fieldsV1", {})
        if "subresource" in entry or (is_program(manager) if adopt else manager != FIELD_MANAGER):
            kept.append(entry | {"fieldsV1": _less(held, items)})
        else:
            ours.append(held)
    entry = {"manager": FIELD_MANAGER, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1"}
    return [*kept, entry | {"fieldsV1": fields.union(ours)}]


def after_takeover(obj: Obj, entries: list[Obj], desired: Obj) -> Obj:
    """The object without what an apply removes once `taken_over` has made these its managedFields."""
    *others, ours = (entry["fieldsV1"] for entry in entries)
    left: Obj = fields.without(obj, ours, desired, fields.union(others))
    return left


def _less(held: Fields, items: Fields) -> dict[str, Any]:
    left = {key: _less(below, items[key]) if key in items else below for key, below in held.items()}
    return {key: below for key, below in left.items() if below or key not in items}
