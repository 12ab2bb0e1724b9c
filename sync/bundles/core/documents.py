"""YAML and JSON streams, read as kubectl reads them, within limits that hold however the text is built."""

import base64
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from sync.common.core.errors import Refused

MAX_BYTES = 20_000_000
MAX_DEPTH = 100

# kubectl's YAML 1.1 differs from PyYAML's: y and n are booleans, 1e3 is a number, dates and 12:30 are text.
_WORDS: dict[str, bool | None] = {
    spelling: value
    for words, value in (("y yes on true", True), ("n no off false", False), ("null ~ ", None))
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO]?[0-7]{1,22}|0|[1-9][0-9]{0,18})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_SPACE = re.compile(r"\s*")
_TAG = "tag:yaml.org,2002:"


class File(NamedTuple):
    name: str
    data: bytes


class Document(NamedTuple):
    value: Any
    place: str  # file, document and line


class _Unreadable(Exception):
    """Its text never quotes a value, which may be a secret."""


@dataclass
class Allowance:
    """What is left of the size limit. An alias is charged for all that it repeats."""

    left: int = MAX_BYTES

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise _Unreadable(f"with its aliases expanded, the input is larger than {MAX_BYTES // 10**6} MB")


def read_documents(file: File, allowance: Allowance) -> Iterator[Document]:
    try:
        text = file.data.decode(json.detect_encoding(file.data))
    except UnicodeDecodeError as error:
        line = file.data.count(b"\n", 0, error.start) + 1
        raise Refused(f"{file.name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    text = text.replace("\n\ufeff", "\n")  # files joined with cat keep their byte-order marks
    if text.lstrip().startswith("{") and (documents := _json_documents(file.name, text)):
        return iter(documents)
    return _YamlReader(file.name, text, allowance).documents()


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else None if _plain(text) == text else '"'
        return self.represent_scalar(f"{_TAG}str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def write_documents(values: Iterable[Any]) -> str:
    """A YAML stream that `read_documents` reads as the same values."""
    return yaml.dump_all(values, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)


def _place(name: str, document: int, line: int) -> str:
    return f"{name}, document {document}, line {line}"


def _json_documents(name: str, text: str) -> list[Document]:
    """Empty unless all of it is JSON: YAML can start with a brace too, and its reader explains what is broken."""
    decoder = json.JSONDecoder(object_pairs_hook=_json_mapping, parse_constant=_number, parse_float=_number)
    documents: list[Document] = []
    start, end, line = 0, 0, 1
    while (position := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, position), position
        place = _place(name, len(documents) + 1, line)
        try:
            value, end = decoder.raw_decode(text, start)
            _check_depth(value)
        except (ValueError, RecursionError):
            return []
        except _Unreadable as error:
            raise Refused(f"{place}: {error}.") from None
        documents.append(Document(value, place))
    return documents


def _json_mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        _put(mapping, key, value)
    return mapping


def _put(mapping: dict[str, Any], key: str, value: Any) -> None:
    if key in mapping:
        key = re.sub("[:=].*", "…", key, flags=re.DOTALL)  # a missing space makes the value part of the key
        raise _Unreadable(f"the key {key[:60]!r} appears twice. Remove one, or put --- between two objects")
    mapping[key] = value


def _check_depth(value: Any, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise _Unreadable(f"it is nested more than {MAX_DEPTH} levels deep")
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if isinstance(child, dict | list):
            _check_depth(child, depth + 1)


def _number(text: str) -> float | int:
    number = float(text)
    if not math.isfinite(number):
        raise _Unreadable("a number is not finite. Put it in quotes if it is text")
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return int(digits, 8 if re.match(r"[-+]?0[0-7]", digits) else 0)
    return _number(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def _scalar(event: yaml.ScalarEvent) -> Any:
    if event.tag is None:
        return event.value if event.style else _plain(event.value)
    if event.tag in ("!", f"{_TAG}str", f"{_TAG}timestamp"):
        return event.value
    if event.tag in (f"{_TAG}int", f"{_TAG}float", f"{_TAG}bool", f"{_TAG}null"):
        return _plain(event.value)
    if event.tag == f"{_TAG}binary":
        try:
            return base64.b64decode(event.value).decode()
        except ValueError:
            raise _Unreadable("a !!binary value is not text in base64") from None
    raise _Unreadable("a value starts with an unknown !tag. Put it in quotes if it is text")


class _YamlReader:
    """Builds values from the parser's events, so that it can stop the moment that a limit is passed."""

    def __init__(self, name: str, text: str, allowance: Allowance) -> None:
        self._name, self._text, self._allowance = name, text, allowance
        self._events = yaml.parse(text, yaml.CSafeLoader)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._line = 1

    def documents(self) -> Iterator[Document]:
        number = 1
        try:
            for event in self._events:
                if isinstance(event, yaml.DocumentStartEvent):
                    first = self._next()
                    place = _place(self._name, number, self._line)
                    yield Document(self._value(first, 0), place)
                    number += 1
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else self._line
            raise Refused(f"{_place(self._name, number, line)}: broken YAML: {error.problem}.") from None
        except yaml.reader.ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position) + 1
            raise Refused(f"{_place(self._name, number, line)}: broken YAML: {error.reason}.") from None
        except (_Unreadable, UnicodeError) as error:
            problem = error if isinstance(error, _Unreadable) else "this is not valid Unicode"
            raise Refused(f"{_place(self._name, number, self._line)}: {problem}.") from None

    def _next(self) -> Any:
        event: Any = next(self._events)
        self._line = event.start_mark.line + 1
        return event

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _Unreadable("an alias names no earlier anchor. Put it in quotes if it is text")
            value, size = self._anchors[event.anchor]
            self._allowance.spend(size)
            _check_depth(value, depth)
            return value
        _check_depth(None, depth)
        before = self._allowance.left
        if isinstance(event, yaml.ScalarEvent):
            self._allowance.spend(len(event.value) + 1)
            value = _scalar(event)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(depth + 1)
        else:
            value = [self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        if event.anchor:
            # The surcharge bounds aliases to empty values too.
            self._anchors[event.anchor] = value, before - self._allowance.left + 8
        return value

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := self._next(), end):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._until(yaml.MappingEndEvent):
            key = self._value(event, depth)
            if key is None or isinstance(key, dict | list):
                raise _Unreadable("a key is not text. Put a value that starts with {{ in quotes")
            if key == "<<" and not getattr(event, "style", ""):
                value = self._value(self._next(), depth)
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _Unreadable("<< can merge only mappings")
                    merged = source | merged
            else:
                key = key if isinstance(key, str) else json.dumps(key)
                _put(mapping, key, None)
                mapping[key] = self._value(self._next(), depth)
        return merged | mapping
