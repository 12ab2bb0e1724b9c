"""Diffs that are safe to store and show: a Secret's values never appear in them."""

import base64
import difflib
import json
import re
from collections import Counter
from itertools import pairwise

import yaml

from sync.kube.core.steps import Obj

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# Annotations in which kubectl, kapp, Rancher and others keep a copy of the whole object.
_COPY = re.compile(r"/(last-applied.*|applied|original)$")
# Anything else in a Secret is masked, as a misspelt `stringData` holds the same values.
_PLAIN = frozenset({"apiVersion", "kind", "metadata", "type", "immutable"})
# difflib reads the text again for each change, which takes minutes for a large object that changed all over.
_MAX_LINES_TIMES_CHANGES = 500_000


def masked_diff(before: Obj | None, after: Obj | None) -> str:
    old, new = _render(before, after, "old"), _render(after, before, "new")
    changes = (Counter(pairwise(old)) - Counter(pairwise(new))).total()
    if new and len(old) * changes > _MAX_LINES_TIMES_CHANGES:
        gone, come = Counter(old) - Counter(new), Counter(new) - Counter(old)
        lines = [f"-{line}" for line in gone.elements()] + [f"+{line}" for line in come.elements()]
        return "\n".join(["@@ too many changes to show in their places @@", *lines])
    return "\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:])


def scrubbed(message: str, *objects: Obj | None) -> str:
    """A server's message without the values of these Secrets, which an admission policy may quote."""
    values: set[str] = set()
    for obj in objects:
        if obj and (obj.get("apiVersion"), obj.get("kind")) == ("v1", "Secret"):
            for encoded in (obj.get("data") or {}).values():
                text = base64.b64decode(encoded or "").decode(errors="replace")
                values |= {encoded or "", " ".join(text.split()), json.dumps(text, ensure_ascii=False)[1:-1]}
    for value in sorted(filter(None, values), key=len, reverse=True):
        # A short value would otherwise blot out parts of ordinary words.
        pattern = re.escape(value) if len(value) > 5 else rf"(?<!\w){re.escape(value)}(?!\w)"
        message = re.sub(pattern, "***", message)
    return message


def _render(obj: Obj | None, other: Obj | None, side: str) -> list[str]:
    if obj is None:
        return []
    shown = {key: value for key, value in obj.items() if key != "status"}
    shown["metadata"] = metadata = {
        key: value for key, value in obj["metadata"].items() if key in ("name", "namespace", "labels", "annotations")
    }
    if copies := list(filter(_COPY.search, metadata.get("annotations") or {})):
        metadata["annotations"] = metadata["annotations"] | dict.fromkeys(copies, "***")
    if obj.get("kind", "").lower() in ("secret", "secrets"):
        for part in shown.keys() - _PLAIN:
            shown[part] = _masked(obj[part], (other or {}).get(part), side)
    return yaml.dump(shown, Dumper=yaml.CSafeDumper, allow_unicode=True).splitlines()


def _masked(values: object, others: object, side: str) -> object:
    if not isinstance(values, dict):
        return "***"
    theirs = others if isinstance(others, dict) else {}
    return {key: "***" if theirs.get(key, value) == value else f"*** ({side})" for key, value in values.items()}
