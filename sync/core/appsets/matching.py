"""Selectors whose keys, values or labels may hold placeholders."""

from collections.abc import Callable, Mapping

from sync.core.appsets.templates import Row, Style, could_be, is_known, placeholder, readable, render
from sync.core.selectors import Requirement, Selector

# Each way in which a selector can match, as the conditions that it rests on. No way at all means that it fails.
Ways = list[frozenset[str]]
CERTAIN: Ways = [frozenset()]


def rendered(selector: Selector, row: Row | None, style: Style) -> Selector:
    """A matrix fills in the keys and values of its second generator's selectors."""
    if row is None:
        return selector
    return tuple(
        Requirement(render(key, row, style), operator, tuple(render(value, row, style) for value in values))
        for key, operator, values in selector
    )


def match(
    selector: Selector, labels: Mapping[str, str], value_of: Callable[[str], str | None]
) -> tuple[Ways, Requirement | None]:
    """The ways in which it matches, or else the requirement that fails."""
    ways = CERTAIN
    for requirement in selector:
        found = _ways(requirement, labels, value_of)
        if not found:
            return [], requirement
        if found is not CERTAIN:
            ways = [earlier | further for earlier in ways for further in found]
    return ways, None


def _ways(requirement: Requirement, labels: Mapping[str, str], value_of: Callable[[str], str | None]) -> Ways:
    key, operator, values = requirement
    if is_known(key):
        value = value_of(key)
        if value is None or is_known(value + "".join(values)):
            return CERTAIN if requirement.holds({} if value is None else {key: value}) else []
        return [frozenset({placeholder(requirement, value)})]
    candidates = [placeholder(requirement, label) for label in labels.items() if could_be(key, label[0])]
    if operator in ("In", "Exists"):
        return [frozenset({candidate}) for candidate in candidates]
    return [frozenset(candidates)]


def describe(selector: Selector) -> str:
    return readable(", ".join(map(str, selector)))


def mismatch(requirement: Requirement, labels: Mapping[str, str], holder: str) -> str:
    has = f"{requirement.key}={labels[requirement.key]}" if requirement.key in labels else "no such label"
    return readable(f"needs {requirement}; {holder} has {has}.")
