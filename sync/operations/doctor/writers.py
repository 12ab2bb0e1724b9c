"""Signs that something else writes our cluster Secrets."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from django.db.models import Count, Exists, OuterRef
from django.utils import timezone

from sync.argo.core.hub import sort_secrets
from sync.argo.core.secrets import PREFIXES, secret_labels
from sync.common.core.modes import Mode
from sync.common.models import Installation
from sync.config import Config
from sync.fleet import store
from sync.fleet.models.history import Change
from sync.fleet.models.topology import Layer
from sync.kube.core.steps import FIELD_MANAGER, WRITES, Obj
from sync.operations.doctor.findings import Finding, failure, note, passed

_CHECK = "other writers"
_UPSTREAM = "fleet-argocd-sync"
# Argo CD rewrites a Secret's data whenever someone edits the cluster through it.
_WELCOME = (FIELD_MANAGER, _UPSTREAM, "argocd")
_FIGHT_WINDOW, _FIGHT_REPAIRS = timedelta(minutes=10), 3


def check(settings: Config, listed: list[Obj], *, with_history: bool) -> Iterator[Finding]:
    for project in settings.projects:
        found = list(_findings(f"kubectl -n {settings.argocd_namespace}", project, listed, with_history))
        yield from found or [passed(_CHECK, f"No sign of one on the Secrets of fleet {project}.")]


def _findings(kubectl: str, project: str, listed: list[Obj], with_history: bool) -> Iterator[Finding]:
    hub = sort_secrets(listed, project)
    stop_upstream = f"{kubectl} scale deployment argocd-fleet-sync --replicas=0"
    upstreams = {name for name, secret in hub.ours.items() if _UPSTREAM in _managers(secret)}
    undone = _undone(project, hub.ours, upstreams) if with_history else set()
    if fought := undone & upstreams:
        writing = Installation.get().effective_mode is not Mode.OBSERVE
        yield failure(_CHECK, f"The upstream plugin still overwrites {_some(fought)}.", stop_upstream, required=writing)
    elif upstreams and not any(FIELD_MANAGER in _managers(secret) for secret in hub.ours.values()):
        message = f"The upstream plugin wrote {_some(upstreams)}. If it still runs, stop it before fleetui writes."
        yield note(_CHECK, message, stop_upstream)
    intruders = {name: managers for name, secret in hub.ours.items() if (managers := _intruders(secret))}
    if changed := intruders.keys() | (undone - upstreams):
        who = ", ".join(sorted(set().union(*intruders.values()))) or "Something"
        fix = f"{kubectl} get secret {min(changed)} -o jsonpath='{{.metadata.managedFields[*].manager}}'"
        yield failure(_CHECK, f"{who} changes fleetui's fields of {_some(changed)}. Stop that writer.", fix)
    if conflicting := {secret["metadata"]["name"] for secret in hub.conflicting.values()}:
        message = f"fleetui leaves a cluster alone while another Secret has its name or server: {_some(conflicting)}."
        yield note(_CHECK, message, f"{kubectl} delete secret {min(conflicting)}")


def _managers(secret: Obj) -> set[str]:
    return {entry.get("manager", "") for entry in secret["metadata"].get("managedFields", ())}


def _intruders(secret: Obj) -> set[str]:
    """A repair takes these fields back, so another owner has written since, or applies the same values."""
    if FIELD_MANAGER not in _managers(secret):
        return set()
    found = set()
    for entry in secret["metadata"]["managedFields"]:
        fields = entry.get("fieldsV1", {})
        labels = fields.get("f:metadata", {}).get("f:labels", {})
        if fields.get("f:data", {}).keys() & {"f:name", "f:server"} or _has_our_label(key[2:] for key in labels):
            found.add(entry.get("manager", ""))
    return {manager for manager in found if not manager.startswith(_WELCOME)}


def _undone(project: str, ours: dict[str, Obj], upstreams: set[str]) -> set[str]:
    """Secrets that need the same repair again and again, or that upstream has stripped since we wrote them."""
    writes = Change.objects.filter(fleet=project, kind="Secret", bundle="", outcome__in=list(WRITES))
    recent = writes.filter(at__gt=timezone.now() - _FIGHT_WINDOW)
    # A label that really changed several times would pass for a repair.
    relabelled = Change.objects.filter(run=OuterRef("run"), cluster=OuterRef("name")).exclude(kind="Secret")
    recent = recent.filter(~Exists(relabelled))
    repeats = recent.values("name", "reason").annotate(times=Count("pk")).filter(times__gte=_FIGHT_REPAIRS)
    undone = set(repeats.values_list("name", flat=True))
    published = store.load_topology(project, Layer.PUBLISHED)
    written = upstreams.intersection(writes.values_list("name", flat=True).distinct())
    for name, scopes in published.scopes_by_cluster().items():
        if name in written:
            due, live = secret_labels(published.clusters[name], scopes), ours[name]["metadata"].get("labels", {})
            if _has_our_label(due) and not _has_our_label(live):
                undone.add(name)
    return undone


def _has_our_label(keys: Iterable[str]) -> bool:
    return any(key.startswith(PREFIXES) for key in keys)


def _some(names: set[str]) -> str:
    return f"Secret {min(names)}" + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")
