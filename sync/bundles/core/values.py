"""A cluster's own values in a bundle's objects. They go into parsed strings, so no value can change the structure."""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sync.common.core.errors import Refused
from sync.fleet.core.topology import ClusterName
from sync.kube.core import kinds
from sync.kube.core.steps import Obj, ref_of

_OPENING = "${cluster."
# A doubled dollar sign escapes it. Anything else with that opening is a mistake, and matches with no name.
_PLACEHOLDER = re.compile(r"(\$?)\$\{cluster\.(?:(name|location|project|labels\.[\w./-]{1,317})\})?")


def labels_used(objects: Sequence[Obj]) -> set[str]:
    """Refuses a malformed placeholder."""
    names: set[str] = set()

    def note(name: str) -> str:
        names.add(name)
        return ""

    for obj in objects:
        _filled(obj, note)
    return {name.removeprefix("labels.") for name in names if name.startswith("labels.")}


def with_values(objects: Sequence[Obj], cluster: str, labels: Mapping[str, str]) -> list[Obj]:
    values = dict(zip(("name", "location", "project"), ClusterName.parse(cluster), strict=True))
    values |= {f"labels.{key}": value for key, value in labels.items()}

    def value_of(name: str) -> str:
        if name not in values:
            raise Refused(f"it needs {_OPENING}{name}}}, and the cluster has no label {name.partition('.')[2]}")
        return values[name]

    return [_filled(obj, value_of) for obj in objects]


def _filled(obj: Obj, value_of: Callable[[str], str]) -> Obj:
    def replacement(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if not match[2]:
            known = ", ".join(f"{_OPENING}{name}}}" for name in ("name", "location", "project", "labels.KEY"))
            raise Refused(f"a placeholder is none of {known}. Write ${_OPENING} for that text itself")
        return value_of(match[2])

    def fill(value: Any) -> Any:
        if isinstance(value, dict):
            if any(_OPENING in key for key in value):
                raise Refused("a key holds a placeholder, and only values can")
            return {key: fill(each) for key, each in value.items()}
        if isinstance(value, list):
            return [fill(each) for each in value]
        return _PLACEHOLDER.sub(replacement, value) if isinstance(value, str) else value

    try:
        if _OPENING in obj["metadata"]["name"]:
            raise Refused("an object has the same name on every cluster, so its name cannot hold a placeholder")
        filled: Obj = fill(obj)
        if kinds.kind_of(ref_of(obj)) == kinds.SECRET and "data" in obj:
            filled["data"] = {key: _within_base64(value, fill) for key, value in obj["data"].items()}
    except Refused as error:
        raise Refused(f"{ref_of(obj)}: {error}.") from None
    return filled


def _within_base64(value: str, fill: Callable[[str], str]) -> str:
    """A Secret's stringData is stored as data."""
    try:
        text = base64.b64decode(value, validate=True).decode()
    except ValueError:
        return value  # it is not text
    return base64.b64encode(fill(text).encode()).decode()
