"""What a change would do to each cluster, safe to store and show."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from typing import Annotated

from sync.bundles.core import marks
from sync.bundles.core.annotations import (
    caches_of,
    client_configs,
    service_of,
    stops_first,
    strategy_of,
    wants_ca,
    why_reset,
)
from sync.bundles.core.content import Content
from sync.bundles.core.planning import recreation
from sync.common.core.shapes import Choices, api_name
from sync.common.core.wording import counted
from sync.kube.core import kinds
from sync.kube.core.diff import masked_diff
from sync.kube.core.steps import WRITES, Obj, Outcome, Ref, Strategy, ref_of

_MAX_DIFF = 20_000


@api_name("BundleEntry")
@dataclass(frozen=True)
class ObjectPreview:
    object: str
    outcome: Annotated[str, Choices(Outcome)]
    reason: str = ""
    diff: Annotated[str, "A unified diff, with secret values masked"] = ""
    # The server could not check it, as it needs something that is not there yet.
    unvalidated: bool = False


@api_name("BundleGroup")
@dataclass(frozen=True)
class PreviewGroup:
    """Clusters on which exactly the same would happen."""

    clusters: list[str]
    # Without the objects of which there is nothing to say.
    entries: list[ObjectPreview]
    counts: dict[str, int]


def object_diff(before: Obj | None, after: Obj | None) -> str:
    diff = masked_diff(before and _shown(before), after and _shown(after))
    return diff if len(diff) <= _MAX_DIFF else f"{diff[:_MAX_DIFF]}\n… and {len(diff) - _MAX_DIFF:,} more characters"


def _shown(obj: Obj) -> Obj:
    return marks.unmarked(_with_ca_counts(obj) if wants_ca(obj) else obj)


def _with_ca_counts(obj: Obj) -> Obj:
    """For a diff: each caBundle as a count, which is readable, and alike on all clusters."""
    obj = deepcopy(obj)
    for config in client_configs(obj):
        try:
            count = base64.b64decode(config["caBundle"]).count(b"BEGIN CERTIFICATE")
        except (KeyError, TypeError, ValueError):
            continue
        config["caBundle"] = f"({counted(count, 'CA certificate')})"
    return obj


def compare(before: Content | None, after: Content | None) -> tuple[ObjectPreview, ...]:
    """The client-side preview: one revision against another, without asking a cluster."""
    if after and after.source:
        return (_sourced(before, after),)
    old = {ref_of(obj): obj for obj in (before.objects if before else ())}
    objects, entries = after.objects if after else [], []
    changed = list(old.values()) != objects
    for obj in objects:
        earlier = old.pop(ref_of(obj), None)
        entry, restarted = _written(earlier, obj), bool(earlier and changed and stops_first(obj))
        if restarted and entry.outcome == Outcome.UNCHANGED:
            entry = replace(entry, outcome=Outcome.UPDATED, reason="other objects of the bundle change")
        entries.append(explained(entry, obj, restarted=restarted))
        if restarted:
            entries += [ObjectPreview(str(cache.ref), Outcome.DELETED, why_reset(obj)) for cache in caches_of(obj)]
    if before and before.source:
        reason = "those that the bundle no longer holds are removed"
        entries.append(ObjectPreview(_source_name(before), Outcome.DELETED, reason, unvalidated=True))
    return (*entries, *(removed(ref, old[ref]) for ref in sorted(old, key=kinds.order, reverse=True)))


def explained(entry: ObjectPreview, obj: Obj, *, restarted: bool) -> ObjectPreview:
    """With what the object's annotations add to a write."""
    if entry.outcome not in WRITES:
        return entry
    remarks = (
        entry.reason,
        service_of(obj) and f"it holds a certificate for {service_of(obj)}.{ref_of(obj).namespace}.svc",
        wants_ca(obj) and "its webhooks get the cluster's own CA",
        restarted and "it is scaled to zero first, and back afterwards",
    )
    return replace(entry, reason="; ".join(remark for remark in remarks if remark))


def _sourced(before: Content | None, after: Content) -> ObjectPreview:
    outcome = Outcome.CREATED if before is None else Outcome.UNCHANGED if before == after else Outcome.UPDATED
    diff = masked_diff(_options(before), _options(after)) if before else ""
    return ObjectPreview(
        _source_name(after), outcome, "they differ by cluster, and only a server dry run reads them", diff, True
    )


def _options(content: Content) -> Obj:
    return {"metadata": {}} | asdict(replace(content, objects=[]))


def _source_name(content: Content) -> str:
    return f"{', '.join(content.only) or 'All objects'} from Secret {content.source}"


def _written(old: Obj | None, new: Obj) -> ObjectPreview:
    name = str(ref_of(new))
    if old == new:
        return ObjectPreview(name, Outcome.UNCHANGED)
    if old is None:
        return ObjectPreview(name, Outcome.CREATED, "", object_diff(None, new))
    if strategy_of(new) is Strategy.CREATE:
        return ObjectPreview(name, Outcome.UNCHANGED, "it exists, and is only created if absent")
    reason = recreation(new, old, changed=True)
    return ObjectPreview(name, Outcome.RECREATED if reason else Outcome.UPDATED, reason, object_diff(old, new))


def removed(ref: Ref, obj: Obj | None) -> ObjectPreview:
    if kinds.kind_of(ref) in kinds.PRECIOUS:
        return ObjectPreview(str(ref), Outcome.HELD, kinds.needs_approval(ref))
    return ObjectPreview(str(ref), Outcome.DELETED, "", object_diff(obj, None))


def grouped(results: Mapping[str, Iterable[ObjectPreview]]) -> list[PreviewGroup]:
    clusters = defaultdict(list)
    for cluster, entries in results.items():
        clusters[tuple(entries)].append(cluster)
    return groups_of(clusters)


def groups_of(clusters: Mapping[tuple[ObjectPreview, ...], list[str]]) -> list[PreviewGroup]:
    groups = [
        PreviewGroup(
            sorted(names),
            [entry for entry in entries if entry.outcome != Outcome.UNCHANGED or entry.reason],
            dict(Counter(str(entry.outcome) for entry in entries)),
        )
        for entries, names in clusters.items()
    ]
    return sorted(groups, key=lambda group: (not group.entries, -len(group.clusters), group.clusters))
