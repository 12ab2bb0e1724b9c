"""Sets of fields as managedFields writes them: `f:NAME` for a key, `k:{…}` or `v:…` for a list item, `.` for itself."""

import json
from collections.abc import Iterable
from typing import Any

Fields = dict[str, Any]


def union(sets: Iterable[Fields]) -> Fields:
    merged: Fields = {}
    for fields in sets:
        for key, below in fields.items():
            merged[key] = union([merged.get(key, {}), below])
    return merged


def displacing(fields: Fields, live: Any, desired: Any) -> Fields:
    """Those list items among the fields that are not desired, in lists from which a desired item is missing.

    That is what an edit of an item's key, such as a port's number, leaves behind.
    """
    found = {}
    for key, below in fields.items():
        there, wanted = _child(live, key), _child(desired, key)
        if there is None:
            continue
        if wanted is not None:
            if inner := displacing(below, there, wanted):
                found[key] = inner
        elif key.startswith("k:") and "." in below and _lacks_an_item(live, desired, json.loads(key[2:])):
            found[key] = below
    return found


def without(value: Any, fields: Fields, desired: Any, kept: Fields) -> Any:
    """The value as an apply of `desired` leaves it, if the applier held `fields` and others hold `kept`."""
    if not isinstance(value, dict | list):
        return value
    left = value.copy()
    for key, below in fields.items():
        if (child := _child(value, key)) is None:
            continue
        place: Any = key[2:] if isinstance(left, dict) else left.index(child)
        wanted = _child(desired, key)
        left[place] = without(child, below, wanted, kept.get(key, {}))
        if wanted is None and key not in kept and (not below or "." in below or not left[place]):
            del left[place]
    return left


def _child(value: Any, key: str) -> Any:
    if key.startswith("f:") and isinstance(value, dict):
        return value.get(key[2:])
    if key.startswith("k:") and isinstance(value, list):
        identity = json.loads(key[2:])
        return next((item for item in value if _agree(item, identity, identity)), None)
    if key.startswith("v:") and isinstance(value, list):
        return next((item for item in value if item == json.loads(key[2:])), None)
    return None


def _agree(item: Any, other: Any, keys: Iterable[str]) -> bool:
    """A manifest may leave out a key that has a default, such as a port's protocol."""
    return isinstance(item, dict) and all(item[key] == other.get(key) for key in keys if key in item)


def _lacks_an_item(live: list[Any], desired: Any, keys: Iterable[str]) -> bool:
    return isinstance(desired, list) and any(not any(_agree(item, each, keys) for each in live) for item in desired)
