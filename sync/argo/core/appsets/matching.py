"""Selectors whose keys, values or labels may hold placeholders."""

from collections.abc import Callable, Mapping

from sync.argo.core.appsets.templates import Row, Style, could_be, is_known, placeholder, readable, render
from sync.common.core.names import is_dns_subdomain, is_label_name, is_label_value
from sync.common.core.selectors import Requirement, Selector

# Each way in which a selector can match, as the conditions that it rests on. No way at all means that it fails.
Ways = list[frozenset[str]]
CERTAIN: Ways = [frozenset()]
# Conditions on Argo CD's version, which fleetui does not know.
NEWER_ARGO, OLDER_ARGO = placeholder("newer Argo CD"), placeholder("older Argo CD")
VERSIONS = frozenset({NEWER_ARGO, OLDER_ARGO})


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


def by_version(newer: Ways, older: Ways) -> Ways:
    if newer == older:
        return newer
    return [*(way | {NEWER_ARGO} for way in newer), *(way | {OLDER_ARGO} for way in older)]


def is_invalid(requirement: Requirement) -> bool:
    """Whether Kubernetes refuses it, as it does a template that was not filled in."""
    prefix, _, name = requirement.key.rpartition("/")
    if is_known(requirement.key) and not (is_label_name(name) and (not prefix or is_dns_subdomain(prefix))):
        return True
    return any(is_known(value) and not is_label_value(value) for value in requirement.values)


def describe(selector: Selector) -> str:
    return readable(", ".join(map(str, selector)))


def mismatch(requirement: Requirement, labels: Mapping[str, str], holder: str) -> str:
    has = f"{requirement.key}={labels[requirement.key]}" if requirement.key in labels else "no such label"
    return readable(f"needs {requirement}; {holder} has {has}.")
