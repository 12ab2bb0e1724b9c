"""YAML and JSON streams, read as kubectl reads them, within limits that hold however the text is built."""

import base64
import codecs
import io
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, NamedTuple

import yaml

from sync.common.core.errors import Refused

MAX_BYTES = 20_000_000
MAX_DEPTH = 100
# Each takes far more memory than its text, which can be two bytes.
MAX_VALUES = 500_000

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
_JSON_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s,:"\[\]{}]+')
_STARTS_AS_JSON = re.compile(rb"\s*\{")
_CHUNK = 2**20
_TEXT_HEADER = sys.getsizeof("\xff" * 2) - 2
# What a document's place costs, in values.
_PER_DOCUMENT = 4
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
    """What is left of the limits. An alias is charged for all that it repeats."""

    left: int = MAX_BYTES
    values: int = MAX_VALUES

    def spend(self, size: int, values: int = 1) -> None:
        self.left -= size
        self.values -= values
        if self.left < 0:
            raise _Unreadable(
                f"with any aliases expanded, the input is larger than {MAX_BYTES // 10**6} MB. "
                "A value that is not Latin text counts two bytes for each character, and four if it has an emoji"
            )
        if self.values < 0:
            raise _Unreadable(f"with any aliases expanded, the input has more than {MAX_VALUES:,} keys and values")


def read_documents(file: File, allowance: Allowance) -> Iterator[Document]:
    data = _as_utf8(file).replace(b"\n" + codecs.BOM_UTF8, b"\n")  # files joined with cat keep their byte-order marks
    if _STARTS_AS_JSON.match(data) and (documents := _json_documents(file.name, data.decode(), allowance)):
        return iter(documents)
    return _YamlReader(file.name, data, allowance).documents()


def _as_utf8(file: File) -> bytes:
    """In pieces, as one emoji makes Python take four bytes for each character of a text."""
    pieces = (file.data[start : start + _CHUNK] for start in range(0, len(file.data), _CHUNK))
    encoding, done = json.detect_encoding(file.data), io.BytesIO()
    try:
        done.writelines(text.encode() for text in codecs.iterdecode(pieces, encoding))
    except UnicodeDecodeError as error:
        line = done.getvalue().count(b"\n") + error.object.count(b"\n", 0, error.start) + 1
        raise Refused(f"{file.name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    return file.data if encoding == "utf-8" else done.getvalue()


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


def _json_documents(name: str, text: str, allowance: Allowance) -> list[Document]:
    """Empty unless all of it is JSON: YAML can start with a brace too, and its reader explains what is broken."""
    decoder = json.JSONDecoder(object_pairs_hook=_json_mapping, parse_constant=_number, parse_float=_number)
    documents: list[Document] = []
    start, end, line, size = 0, 0, 1, 0
    # Counted beforehand, as the decoder cannot be stopped halfway.
    values = sum(1 for _ in islice(_JSON_VALUE.finditer(text), allowance.values + 1))
    while (position := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, position), position
        place = _place(name, len(documents) + 1, line)
        try:
            replace(allowance).spend(0, values := values + _PER_DOCUMENT)
            value, end = decoder.raw_decode(text, start)
            _check_depth(value)
            size += _size_of_texts(value)
            replace(allowance).spend(size, 0)
        except (ValueError, RecursionError):
            return []
        except _Unreadable as error:
            raise Refused(f"{place}: {error}.") from None
        documents.append(Document(value, place))
    allowance.spend(size, values)
    return documents


def _size_of_texts(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_size_of_texts, chain(value, value.values()) if isinstance(value, dict) else value))
    return _size(value) if isinstance(value, str) else 0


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


def _size(text: str) -> int:
    """In memory, where each character is as wide as the text's widest."""
    return len(text) if text.isascii() else sys.getsizeof(text) - _TEXT_HEADER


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

    def __init__(self, name: str, data: bytes, allowance: Allowance) -> None:
        self._name, self._data, self._allowance = name, data, allowance
        self._events = yaml.parse(data, yaml.CSafeLoader)
        self._anchors: dict[str, tuple[Any, int, int]] = {}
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
            line = self._data.count(b"\n", 0, error.position) + 1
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
            value, size, values = self._anchors[event.anchor]
            self._allowance.spend(size, values)
            _check_depth(value, depth)
            return value
        _check_depth(None, depth)
        left, values = self._allowance.left, self._allowance.values
        self._allowance.spend(_size(event.value) + 1 if isinstance(event, yaml.ScalarEvent) else 0)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(depth + 1)
        else:
            value = [self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        if event.anchor:
            self._anchors[event.anchor] = value, left - self._allowance.left, values - self._allowance.values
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
                key = sys.intern(key if isinstance(key, str) else json.dumps(key))
                _put(mapping, key, None)
                mapping[key] = self._value(self._next(), depth)
        return merged | mapping
