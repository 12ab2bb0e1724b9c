"""Response schemas made from the queries' own types. `sync.common.core.shapes` says how to annotate those."""

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic import Field, create_model

from fleetui.common.api.base import Output, Page, word
from sync.common.core.shapes import Choices, is_shape, json_fields, name_in_api, split_hint


def schema_of(shape: type, base: type[Output] = Output, /, **changes: Any) -> type[Output]:
    """Each of `changes` adds a field, gives one another type, or with None leaves it out."""
    hints = json_fields(shape)
    fields: dict[str, Any] = {
        name: _field(hint, split_hint(hints.get(name))[1])
        for name, hint in {**hints, **changes}.items()
        if hint is not None
    }
    return create_model(name_in_api(shape), __base__=base, **fields)


def page_of(item: type) -> type[Output]:
    """A page of a query's type, or of a schema."""
    page: Any = Page
    schema: type[Output] = page[_converted(item)]
    return schema


def _field(hint: Any, declared_marks: list[Any]) -> tuple[Any, Any]:
    kind, marks = split_hint(hint)
    marks += declared_marks
    description = next((mark for mark in marks if isinstance(mark, str)), None)
    if choices := next((mark for mark in marks if isinstance(mark, Choices)), None):
        return str, word(choices.words, description)
    return _converted(kind), Field(description=description)


@cache
def _converted(kind: Any) -> Any:
    if is_shape(kind):
        return schema_of(kind)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is None:
        return kind
    parts = tuple(map(_converted, arguments))
    if origin is UnionType:
        return reduce(or_, parts)
    if origin is Sequence or (origin is tuple and ... in arguments):
        origin, parts = list, parts[:1]
    return (dict if origin is Mapping else origin)[parts]
