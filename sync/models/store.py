"""Between the core's values and their rows."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from django.db.models import Model

from sync.core.effects import Fate, Loss
from sync.core.removals import Change, Cost, Key, Removal
from sync.core.topology import Cluster, Scope, Topology, differing
from sync.models import bulk, guard, topology

_REMOVAL_KEY = ("fleet", *Key._fields)
_REMOVAL_FIELDS = (*Change._fields[1:], *Removal._fields[1:-2])
_APPROVAL_FIELDS = Removal._fields[-2:]
_FATES = {fate.value: fate for fate in Fate}


def load_topology(project: str, layer: str) -> Topology:
    clusters = topology.Membership.objects.at(layer=layer).filter(fleet=project).values_list(*Cluster._fields)
    scopes = topology.Scope.objects.at(layer=layer).filter(fleet=project).values_list(*Scope._fields)
    bindings = topology.Binding.objects.at(layer=layer).filter(fleet=project)
    return Topology(
        {row[0]: Cluster(*row) for row in clusters},
        {row[0]: Scope(*row) for row in scopes},
        {(row[0], row[1]): tuple(row[2]) for row in bindings.values_list("cluster", "scope", "binding_ids")},
    )


def save_topology(project: str, layer: str, before: Topology, after: Topology, now: datetime) -> None:
    """Close the interval of each row that changed or went, and open one for each that changed or came."""

    def replace(model: type[Model], key: list[str], fields: Iterable[str], old: list[Any], new: list[Any]) -> None:
        closing = [(project, layer, *row) for row in old]
        bulk.update(model, {"last_seen": now}, [], ["fleet", "layer", *key], closing, "AND last_seen IS NULL")
        bulk.insert(model, {"fleet": project, "layer": layer, "first_seen": now}, list(fields), new)

    named: list[tuple[type[Model], Iterable[str], Mapping[str, Any], Mapping[str, Any]]] = [
        (topology.Membership, Cluster._fields, before.clusters, after.clusters),
        (topology.Scope, Scope._fields, before.scopes, after.scopes),
    ]
    for model, fields, old, new in named:
        names = differing(old, new)
        replace(model, ["name"], fields, [(n,) for n in names if n in old], [new[n] for n in names if n in new])
    pairs = differing(before.bindings, after.bindings)
    replace(
        topology.Binding,
        ["cluster", "scope"],
        ["cluster", "scope", "binding_ids"],
        [pair for pair in pairs if pair in before.bindings],
        [(*pair, after.bindings[pair]) for pair in pairs if pair in after.bindings],
    )


def load_removals(project: str, **only: str) -> dict[Key, Removal]:
    removals = {}
    found = guard.Removal.objects.filter(fleet=project, **only)
    rows = found.values_list(*Key._fields, *_REMOVAL_FIELDS, *_APPROVAL_FIELDS)
    for kind, cluster, scope, label, old, new, bindings, since, polls, cost, *rest in rows:
        change = Change(Key(kind, cluster, scope, label), old, new, tuple(map(tuple, bindings)))
        removals[change.key] = Removal(change, since, polls, _cost(*cost) if cost else Cost(), *rest)
    return removals


def _cost(sets: Any, applications: Any, bundles: Any, gap: str, pools: Any) -> Cost:
    losses = (Loss(name, owner, cluster, _FATES[fate]) for name, owner, cluster, fate in applications or ())
    return Cost(
        None if sets is None else tuple(sets),
        None if applications is None else tuple(losses),
        tuple(bundles),
        gap,
        {pool: (size, per_cluster) for pool, (size, per_cluster) in pools.items()},
    )


def save_removals(project: str, before: Mapping[Key, Removal], after: Mapping[Key, Removal]) -> None:
    def values(key: Key) -> tuple[object, ...]:
        removal = after[key]
        return *removal.change[1:], *removal[1:-2], sorted(removal.clusters - {key.cluster}), project, *key

    keys, fields = differing(before, after), [*_REMOVAL_FIELDS, "other_clusters"]
    kept = [key for key in keys if key in before and key in after]
    bulk.delete(guard.Removal, _REMOVAL_KEY, [(project, *key) for key in keys if key not in after])
    new = [values(key) for key in keys if key not in before]
    bulk.insert(guard.Removal, {"approved_by": "", "approved": {}}, [*fields, *_REMOVAL_KEY], new)
    bulk.update(guard.Removal, {}, fields, _REMOVAL_KEY, map(values, kept))
    # An operator may have approved meanwhile, so an approval is written only when the pass ended it.
    save_approvals([(project, after[key]) for key in kept if before[key][-2:] != after[key][-2:]])


def save_approvals(removals: Iterable[tuple[str, Removal]]) -> None:
    rows = [(removal.approved_by, removal.approved, project, *removal.key) for project, removal in removals]
    bulk.update(guard.Removal, {}, _APPROVAL_FIELDS, _REMOVAL_KEY, rows)
