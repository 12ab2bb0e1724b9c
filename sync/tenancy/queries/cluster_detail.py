"""One cluster: where it stands, its Secret, and which ApplicationSets pick it."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sync import config
from sync.argo.core.appsets.index import ArgoIndex
from sync.argo.core.secrets import is_valid_label, secret_labels
from sync.argo.models import Application
from sync.argo.queries.objects import cached_sets, stored_view
from sync.argo.queries.verdicts import Explanation, explain
from sync.common.core.errors import NotFound
from sync.common.core.modes import Mode
from sync.common.models import Installation
from sync.fleet.core.topology import Cluster, Kind
from sync.fleet.models.fleet import Fleet, Problem
from sync.fleet.models.topology import Binding, Layer, Membership
from sync.fleet.queries.moments import travel
from sync.guard.core.removals import RemovalState, state_of
from sync.guard.core.wording import summary, why
from sync.guard.models import Protection, current_controls
from sync.guard.queries.prune import id_of, terminating
from sync.guard.store import load_removals


class Bound(NamedTuple):
    scope: str
    since: datetime
    status: str


class Secret(NamedTuple):
    namespace: str
    # registered, conflict, failed, unknown or absent
    state: str
    explanation: str
    labels: dict[str, str]
    # Labels of the membership that Kubernetes would refuse.
    left_off: list[str]


class ClusterRemoval(NamedTuple):
    id: str
    kind: str
    scope: str
    label: str
    old: str | None
    new: str | None
    summary: str
    state: RemovalState
    why: str
    since: datetime
    hold: str
    reason: str
    evidence: str
    approved_by: str


@dataclass(frozen=True)
class ClusterDetail:
    at: datetime | None
    name: str
    short_name: str
    project: str
    location: str
    server: str
    labels: dict[str, str]
    platform: str
    state: str
    uid: str
    cluster_missing: bool
    # As in the list; or "waiting" before it is published, or "absent" when it is not in the fleet.
    status: str
    published: bool
    observed: bool
    first_seen: datetime
    # When it left, if it is absent.
    left_at: datetime | None
    scopes: list[Bound]
    # The rest is known only for the present.
    secret: Secret | None
    stale_since: datetime | None
    protection: Protection | None
    problems: list[Problem]
    removals: list[ClusterRemoval]
    terminating: list[Application]


def cluster_detail(name: str, at: str = "") -> ClusterDetail:
    memberships = Membership.objects.filter(name=name).select_related("fleet")
    first = memberships.order_by("first_seen").first()
    if first is None:
        raise NotFound(f"No cluster is named {name}. A full name looks like ID.LOCATION.PROJECT_NUMBER.")
    moment = travel(at, first.fleet_id)
    published, observed = (memberships.at(moment, layer).first() for layer in (Layer.PUBLISHED, Layer.OBSERVED))
    ended = memberships.filter(last_seen__lte=moment) if moment else memberships.filter(last_seen__isnull=False)
    row = published or observed or ended.order_by("-last_seen").first() or first
    problems = [] if moment else list(Problem.objects.filter(subject=name).exclude(kind=Problem.Kind.REFRESH))
    removals = [] if moment else _removals(first.fleet_id, name)
    going = {
        (item.kind, item.scope, item.label): "held" if item.state is RemovalState.HELD else "pending"
        for item in removals
    }
    bindings = sorted(Binding.objects.at(moment).filter(cluster=name).values_list("scope", "first_seen"))
    scopes = [
        Bound(scope, since, going.get((Kind.BINDING, scope, "")) or going.get((Kind.MEMBERSHIP, "", ""), "bound"))
        for scope, since in bindings
    ]
    unreachable = None if moment else first.fleet.stale_locations.get(row.location)
    blocking = next((p for p in problems if p.kind in (Problem.Kind.CONFLICT, Problem.Kind.FAILED)), None)
    standing = ("published" if scopes else "unbound") if published else "waiting" if observed else "absent"
    trouble = blocking.kind if blocking else min(going.values(), default="stale" if unreachable and published else "")
    return ClusterDetail(
        moment,
        name,
        row.short_name,
        row.fleet_id,
        row.location,
        row.server,
        row.labels,
        row.platform,
        row.state,
        row.uid,
        row.cluster_missing,
        status=trouble or standing,
        published=bool(published),
        observed=bool(observed),
        first_seen=first.first_seen,
        left_at=row.last_seen if standing == "absent" and not (moment and moment < first.first_seen) else None,
        scopes=scopes,
        secret=None if moment else _secret(row, scopes, bool(published), blocking, first.fleet),
        stale_since=datetime.fromisoformat(unreachable) if unreachable else None,
        protection=None if moment else Protection.objects.filter(cluster=name).first(),
        problems=problems,
        removals=removals,
        terminating=[] if moment else list(terminating().filter(cluster=name)),
    )


def _removals(project: str, cluster: str) -> list[ClusterRemoval]:
    found = load_removals(project, cluster=cluster)
    if not found:
        return []
    controls = current_controls()
    return [
        ClusterRemoval(
            id=id_of(project, key),
            kind=key.kind,
            scope=key.scope,
            label=key.label,
            old=removal.change.old,
            new=removal.change.new,
            summary=summary([removal]),
            state=state_of(removal, controls),
            why=why(removal, controls),
            since=removal.since,
            hold=removal.hold,
            reason=removal.reason,
            evidence=removal.evidence,
            approved_by=removal.approved_by,
        )
        for key, removal in sorted(found.items())
    ]


def _secret(row: Membership, scopes: list[Bound], published: bool, blocking: Problem | None, fleet: Fleet) -> Secret:
    if blocking:
        state, explanation = blocking.kind, blocking.message
    elif not published:
        state, explanation = "absent", "fleetui keeps no Secret for a cluster that is not published."
    elif Installation.get().effective_mode is Mode.OBSERVE:
        state, explanation = "unknown", "In observe mode fleetui writes nothing. This is what it would write."
    elif fleet.error:
        state, explanation = "unknown", f"It was written, but the last pass failed: {fleet.error}"
    else:
        state, explanation = "registered", "It matched the published state at the last pass."
    cluster = Cluster(row.name, row.short_name, row.location, row.server, row.labels)
    labels = secret_labels(cluster, [bound.scope for bound in scopes]) if published else {}
    left_off = sorted(key for key, value in row.labels.items() if not is_valid_label(key, value))
    return Secret(config.current().argocd_namespace, state, explanation, labels, left_off)


@dataclass(frozen=True)
class Picks:
    sets_error: str
    applications_error: str
    # Those that include the cluster come first.
    sets: list[Explanation]
    applications: list[Application]


def picks(cluster: ClusterDetail) -> Picks:
    """Why the cluster is in, or not in, each ApplicationSet now."""
    argo = cached_sets()
    index = ArgoIndex(argo.sets, None)
    sets = explain(index, stored_view(cluster.project, None if index.joining else cluster.name), cluster.name)
    applications = [] if argo.applications_error else Application.objects.filter(cluster=cluster.name).order_by("name")
    return Picks(argo.sets_error, argo.applications_error, sets, list(applications))
