"""Reading Argo CD's sets and Applications, and keeping a copy so that no page waits on the cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

import orjson
from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from sync import config
from sync.argo import models as stored
from sync.argo.core import objects
from sync.argo.core.appsets.view import ClusterSecret, read_secret
from sync.argo.core.objects import CostGap
from sync.argo.core.secrets import TYPE_LABEL
from sync.common import bulk
from sync.common.core.wording import some
from sync.fleet.core.topology import differing
from sync.kube import client as kube
from sync.kube.core.steps import Obj

# An Application's status can run to hundreds of kilobytes.
_PAGE_SIZE = "250"
# By default a set asks the generator every 30 minutes.
_CALLS_COUNT_FOR = timedelta(hours=1)

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class ArgoObjects:
    """None means unknown, and `error` says why."""

    read_at: datetime
    namespaces: tuple[str, ...] = ()
    sets: list[objects.ApplicationSet] | None = None
    applications: list[objects.Application] | None = None
    gap: CostGap = CostGap.NONE
    error: str = ""
    # The sets that are known only from their calls.
    unseen: Sequence[objects.ApplicationSet] = ()


def update_cache() -> None:
    found = with_applications(read_sets())
    save(found)
    try:
        selector = f"{TYPE_LABEL}=cluster"
        secrets = kube.hub(config.current()).list_objects("v1", "Secret", _own_namespace(), labelSelector=selector)
    except kube.KubeError:
        return  # every pass reports this
    save_secrets(secrets, found.sets or [])


def read_sets() -> ArgoObjects:
    """From every namespace if the rights allow, or else from Argo CD's own and those that are configured."""
    settings, now = config.current(), timezone.now()
    namespaces: tuple[str, ...] = (objects.ALL_NAMESPACES,)
    try:
        try:
            sets = _read("ApplicationSet", namespaces, objects.read_set)
        except kube.KubeError as error:
            if error.status != 403:
                raise
            namespaces = tuple(dict.fromkeys([settings.argocd_namespace, *settings.applicationset_namespaces]))
            sets = _read("ApplicationSet", namespaces, objects.read_set)
    except kube.KubeError as error:
        return _unknown(ArgoObjects(now), "ApplicationSets", error)
    return _with_unseen_callers(ArgoObjects(now, namespaces, sets))


def with_applications(found: ArgoObjects) -> ArgoObjects:
    if found.gap is CostGap.FAILED:
        return found
    try:
        applications = _read("Application", found.namespaces or (_own_namespace(),), objects.read_application)
    except kube.KubeError as error:
        return _unknown(found, "Applications", error)
    return replace(found, applications=applications)


def _unknown(found: ArgoObjects, what: str, error: kube.KubeError) -> ArgoObjects:
    # Without Argo CD's CRDs the answer is a 404, which lasts as a missing right does.
    if error.status not in (403, 404):
        return replace(found, gap=CostGap.FAILED, error=f"Argo CD's {what} could not be read. {error}")
    text = f"fleetui has no right to list {what}. {error}" if error.status == 403 else f"The cluster has no {what} API."
    return replace(found, gap=CostGap.FORBIDDEN, error=found.error if found.sets is None and found.error else text)


def _with_unseen_callers(found: ArgoObjects) -> ArgoObjects:
    """A set that calls the generator and is in no list lives in a namespace that cannot be read."""
    if objects.ALL_NAMESPACES in found.namespaces:
        return found
    callers = stored.Caller.objects.filter(last_seen__gt=found.read_at - _CALLS_COUNT_FOR)
    known = {item.name.rpartition("/")[2] for item in found.sets or ()}
    calls = callers.filter(from_argo=True, listed=False).values_list(*stored.Caller.CALL)
    if not (unseen := objects.guessed_sets(call for call in calls if call[0] not in known)):
        return found
    error = (
        f"These sets call the generator from a namespace that fleetui cannot read: {some([x.name for x in unseen])}. "
        "Let it list ApplicationSets and Applications in all namespaces, or set FLEETUI_APPLICATIONSET_NAMESPACES."
    )
    return replace(found, unseen=unseen, error=error)


def _own_namespace() -> str:
    return config.current().argocd_namespace


def _read(kind: str, namespaces: Iterable[str], read: Callable[[Obj, str], _Item]) -> list[_Item]:
    own = _own_namespace()
    return [read(obj, own) for namespace in namespaces for obj in _objects(kind, namespace)]


def _objects(kind: str, namespace: str) -> Iterator[Obj]:
    namespace = "" if namespace == objects.ALL_NAMESPACES else namespace
    return kube.hub(config.current()).iter_objects(objects.API_VERSION, kind, namespace, {"limit": _PAGE_SIZE})


@transaction.atomic
def save(found: ArgoObjects) -> None:
    row, _ = stored.ArgoCache.objects.select_for_update().get_or_create(pk=1)
    if row.read_at and found.read_at < row.read_at <= timezone.now():
        return
    stored.ArgoCache.objects.update(
        read_at=found.read_at,
        namespaces=found.namespaces,
        sets_error=found.error if found.sets is None else "",
        applications_error=found.error if found.applications is None else "",
    )
    _replace(stored.ApplicationSet, ("name", "spec"), [(item.name, item.source) for item in found.sets or ()])
    _replace(stored.Application, objects.Application._fields, found.applications or [])
    # So that a set which is deleted later is not taken for one in another namespace.
    names = {item.name.rpartition("/")[2] for item in found.sets or ()}
    unlisted = stored.Caller.objects.filter(listed=False).values_list("pk", "application_set")
    bulk.update(stored.Caller, {"listed": True}, [], ["id"], [(pk,) for pk, name in unlisted if name in names])


@transaction.atomic
def save_secrets(secrets: Iterable[Obj], sets: Iterable[objects.ApplicationSet]) -> None:
    """Only the annotations that a set names are kept, since others can hold a copy of the Secret's data."""
    mentioned = orjson.dumps([item.source for item in sets]).decode()
    rows = []
    for obj in secrets:
        secret = read_secret(obj)
        annotations = {key: value for key, value in secret.annotations.items() if key in mentioned}
        rows.append((obj["metadata"]["name"], *secret._replace(annotations=annotations)))
    _replace(stored.ClusterSecret, ("secret", *ClusterSecret._fields), rows)


def _replace(model: type[Model], fields: Sequence[str], live: Sequence[Any]) -> None:
    old, new = ({row[0]: row for row in rows} for rows in (model._default_manager.values_list(*fields), live))
    names = differing(old, new)
    bulk.delete(model, fields[:1], [(name,) for name in names if name in old])
    bulk.insert(model, {}, fields, [new[name] for name in names if name in new])
