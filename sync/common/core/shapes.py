"""Annotations that let a query's own type describe its JSON, for both the API and `-o json`.

A field is written `Annotated[int, "Its description"]`. A property counts as a field when it returns `Annotated`.
Nothing here imports pydantic, which would slow the start of every command.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import is_dataclass
from functools import cache
from inspect import getmembers
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints, is_typeddict

_Class = TypeVar("_Class", bound=type)

# Marks a field that the JSON leaves out.
INTERNAL = object()
_api_names: dict[type, str] = {}


class Choices:
    """Marks a field that holds one of these words."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = [*map(str, words)]


def api_name(name: str) -> Callable[[_Class], _Class]:
    """Name a class in the OpenAPI document. Generated clients use these names, so they do not follow a rename."""

    def record(kind: _Class) -> _Class:
        _api_names[kind] = name
        return kind

    return record


def name_in_api(kind: type) -> str:
    return _api_names.get(kind, kind.__name__)


def is_shape(kind: object) -> bool:
    """Whether it is a dataclass, a named tuple or a TypedDict."""
    return isinstance(kind, type) and (is_dataclass(kind) or is_typeddict(kind) or hasattr(kind, "_fields"))


def split_hint(hint: Any) -> tuple[Any, list[Any]]:
    """A field's type, and its description and marks."""
    kind, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    return kind, marks


@cache
def json_fields(kind: type) -> Mapping[str, Any]:
    hints = get_type_hints(kind, include_extras=True)
    for name, member in getmembers(kind, lambda member: isinstance(member, property)):
        if get_origin(hint := member.fget.__annotations__.get("return")) is Annotated:
            hints[name] = hint
    return {name: hint for name, hint in hints.items() if INTERNAL not in split_hint(hint)[1]}


def as_data(value: Any) -> Any:
    """Shapes as dictionaries, at any depth."""
    kind: type = type(value)
    if is_shape(kind):
        return {name: as_data(getattr(value, name)) for name in json_fields(kind)}
    if isinstance(value, Mapping):
        return {key: as_data(each) for key, each in value.items()}
    return [*map(as_data, value)] if isinstance(value, list | tuple) else value
