"""The bundle file: all that a bundle is but for its manifests, which it names by path."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from sync.bundles.core.content import Content, Target
from sync.bundles.core.documents import Allowance, Document, File, read_documents
from sync.bundles.core.waves import RolloutPolicy, Wave
from sync.common.core.errors import Refused

_KEYS = ("name", "target", "namespace", "options", "waves", "manifests", "fromSecret", "only", "sentinel")
_OPTIONS = ("adopt", "forceConflicts", "clusterValues", "recursive", "healthGate", "deadline", "canary")


@dataclass(frozen=True)
class BundleFile:
    """As it was written. Only the types are checked."""

    place: str
    name: str
    target: Target
    # Without its objects.
    content: Content
    manifests: list[str]
    recursive: bool


class _Fields:
    """A mapping with known keys. A key that is misspelt or left empty is refused, as it could widen the target."""

    def __init__(self, value: Any, path: str, known: Collection[str]) -> None:
        if not isinstance(value, dict):
            keys = f"{', '.join(known)}, each followed by a colon and a plain space"
            raise Refused(f"{path or 'a bundle file'} must be a mapping with the keys {keys}.")
        self.values, self._prefix = value, f"{path}." if path else ""
        for key, each in value.items():
            if key not in known:
                raise Refused(f"{self._prefix + key[:60]!r} is not a key. Those are {', '.join(known)}.")
            if each is None or (isinstance(each, str) and not each.strip()):
                raise Refused(f"{self._prefix}{key} is empty. Give it a value, or leave it out.")

    def text(self, key: str, default: str = "") -> str:
        return self._text(key, self.values.get(key, default))

    def texts(self, key: str) -> list[str]:
        value = self.values.get(key, [])
        if key in self.values and not value:
            raise Refused(f"{self._prefix}{key} is empty. Give it a value, or leave it out.")
        return [self._text(key, each) for each in (value if isinstance(value, list) else [value])]

    def flag(self, key: str, *, default: bool = False) -> bool:
        if not isinstance(value := self.values.get(key, default), bool):
            raise Refused(f"{self._prefix}{key} must be true or false.")
        return value

    def _text(self, key: str, value: Any) -> str:
        if key == "project" and type(value) is int:
            return str(value)
        if not isinstance(value, str):
            raise Refused(f"{self._prefix}{key} must be text. Put it in quotes.")
        if not value.isprintable():
            raise Refused(f"{self._prefix}{key} holds a line break or an invisible character: {value[:60]!a}.")
        return value


def is_manifest(value: Any) -> bool:
    return isinstance(value, dict) and "apiVersion" in value and not value.keys() & {"manifests", "fromSecret"}


def read_bundle_files(file: File) -> Iterator[BundleFile]:
    """One for each document. A file of Kubernetes objects has none."""
    first = True
    for document in read_documents(file, Allowance()):
        if first and is_manifest(document.value):
            return
        if document.value is not None:
            first = False
            try:
                yield _parsed(document)
            except Refused as error:
                raise Refused(f"{document.place}: {error}") from None


def _parsed(document: Document) -> BundleFile:
    top = _Fields(document.value, "", _KEYS)
    for key in ("name", "target"):
        if key not in top.values:
            raise Refused(f"{key} is missing.")
    if ("manifests" in top.values) == ("fromSecret" in top.values):
        raise Refused("give either manifests, with their paths, or fromSecret.")
    where = _Fields(top.values["target"], "target", ("scopes", "selector", "all", "project"))
    if where.flag("all") == bool(where.texts("scopes") or where.text("selector")):
        raise Refused("target needs either scopes or a selector, or `all: true` for the whole fleet.")
    options = _Fields(top.values.get("options", {}), "options", _OPTIONS)
    if not isinstance(waves := top.values.get("waves", []), list):
        raise Refused("waves must be a list.")
    rollout = RolloutPolicy(
        tuple(_wave(wave, number) for number, wave in enumerate(waves, 1)),
        options.text("canary"),
        options.flag("healthGate", default=True),
        options.text("deadline", RolloutPolicy.deadline),
    )
    content = Content(
        objects=[],
        namespace=top.text("namespace", Content.namespace),
        adopt=options.flag("adopt"),
        force_conflicts=options.flag("forceConflicts"),
        source=top.text("fromSecret"),
        only=top.texts("only"),
        sentinel=top.text("sentinel"),
        cluster_values=options.flag("clusterValues"),
    )
    target = Target(tuple(where.texts("scopes")), where.text("selector"), where.text("project"), rollout)
    paths = top.texts("manifests")
    return BundleFile(document.place, top.text("name"), target, content, paths, options.flag("recursive"))


def _wave(value: Any, number: int) -> Wave:
    fields = _Fields(value, f"wave {number}", ("selector", "soak", "promote"))
    if (promote := fields.values.get("promote", "auto")) not in ("auto", "manual"):
        raise Refused(f"promote in wave {number} must be manual or auto, not {str(promote)[:60]!r}.")
    return Wave(fields.text("selector"), fields.text("soak"), promote == "manual")


def as_document(name: str, target: Target, content: Content, manifests: list[str]) -> dict[str, Any]:
    """What `read_bundle_files` reads, without the keys that have their default."""
    rollout = target.rollout
    options = _given(
        adopt=content.adopt,
        forceConflicts=content.force_conflicts,
        clusterValues=content.cluster_values,
        deadline=rollout.deadline != RolloutPolicy.deadline and rollout.deadline,
        canary=rollout.canary,
    )
    everywhere = not (target.scopes or target.selector)
    return _given(
        name=name,
        target=_given(scopes=list(target.scopes), selector=target.selector, all=everywhere, project=target.project),
        namespace=content.namespace,
        options=options | ({} if rollout.health_gate else {"healthGate": False}),
        waves=[_given(selector=w.selector, soak=w.soak, promote=w.manual and "manual") for w in rollout.waves],
        manifests=manifests,
        fromSecret=content.source,
        only=content.only,
        sentinel=content.sentinel,
    )


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
