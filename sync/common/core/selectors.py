"""Kubernetes label selectors, from their text or their object form."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sync.common.core.errors import Refused

MAX_LENGTH = 2_000

# Wider than Kubernetes' grammar, as Google's labels may hold any letter and end in "_" or "-".
_KEY, _VALUE = r"[\w./-]+", r"[\w.-]*"
_EXISTS = re.compile(rf"(!?)\s*({_KEY})")
_EQUALS = re.compile(rf"({_KEY})\s*(==|!=|=)\s*({_VALUE})")
_IN = re.compile(rf"({_KEY})\s+(in|notin)\s*\(([^()]*)\)")


class Requirement(NamedTuple):
    key: str
    operator: str  # In, NotIn, Exists or DoesNotExist
    values: tuple[str, ...] = ()

    def holds(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.operator in ("In", "NotIn") else self.key in labels
        return found == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        key, operator, values = self
        if operator in ("Exists", "DoesNotExist"):
            return key if operator == "Exists" else f"!{key}"
        if len(values) == 1:
            return f"{key}{'=' if operator == 'In' else '!='}{values[0]}"
        return f"{key} {operator.lower()} ({', '.join(values)})"


Selector = tuple[Requirement, ...]


def parse(text: str) -> Selector:
    if len(text) > MAX_LENGTH:
        raise Refused(f"A label selector can have at most {MAX_LENGTH:,} characters.")
    # Commas inside parentheses separate values, not requirements.
    return tuple(_requirement(part.strip()) for part in re.split(r",(?![^()]*\))", text)) if text.strip() else ()


def _requirement(text: str) -> Requirement:
    if match := _EXISTS.fullmatch(text):
        return Requirement(match[2], "DoesNotExist" if match[1] else "Exists")
    if match := _EQUALS.fullmatch(text):
        return Requirement(match[1], "NotIn" if match[2] == "!=" else "In", (match[3],))
    if match := _IN.fullmatch(text):
        values = tuple(value.strip() for value in match[3].split(","))
        if any(values) and all(re.fullmatch(_VALUE, value) for value in values):
            return Requirement(match[1], "In" if match[2] == "in" else "NotIn", values)
    raise Refused(f"{text!r} is not a label selector. Write it like env=prod, tier!=web, zone in (a,b), gpu or !gpu.")


def from_object(selector: Mapping[str, Any]) -> Selector:
    return (
        *(Requirement(key, "In", (value,)) for key, value in (selector.get("matchLabels") or {}).items()),
        *(
            Requirement(item["key"], item["operator"], tuple(item.get("values") or ()))
            for item in selector.get("matchExpressions") or ()
        ),
    )


def matches(selector: Iterable[Requirement], labels: Mapping[str, str]) -> bool:
    return all(requirement.holds(labels) for requirement in selector)
