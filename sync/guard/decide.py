"""The stage of a pass that sorts a poll's changes into those that go at once and those that the guard keeps."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.conf import settings as django_settings
from django.utils import timezone
from django.utils.module_loading import import_string

from sync.argo import cache
from sync.argo.core.appsets.index import ArgoIndex
from sync.argo.core.hub import HubSecrets, recover, sort_secrets, unverifiable
from sync.argo.core.objects import CostGap
from sync.common.core.modes import Mode
from sync.common.models import Installation
from sync.config import Config
from sync.fleet.client import fleet_api
from sync.fleet.core.poll import Poll
from sync.fleet.core.topology import Topology
from sync.guard import lookups
from sync.guard.core import holds, publish
from sync.guard.core.changes import is_written, view_of
from sync.guard.core.costs import Dependent, Estimator
from sync.guard.core.proposal import Proposal, Triage, is_news, propose, triage
from sync.guard.core.removals import Policy, Removal, RemovalKey, may_go
from sync.guard.core.secret_plan import out_of_step
from sync.guard.models import current_controls
from sync.guard.state import ArgoReading, FleetState
from sync.kube.core.steps import Obj

# Removals that only wait are judged anew as often as takes this share of the time.
_REREADING_SHARE = 0.05


@dataclass(frozen=True)
class Decision:
    now: datetime
    policy: Policy
    hub: HubSecrets
    # The clusters whose Secret is not as published.
    out_of_step: set[str]
    # The clusters whose scopes are still unknown.
    unverified: frozenset[str]
    proposal: Proposal
    triage: Triage
    # The triage's removals, with their holds.
    removals: dict[RemovalKey, Removal]
    # The earlier removals that count against the limit.
    recent: list[holds.Tally]
    reading: ArgoReading
    # Set when all of Argo CD's objects were read.
    argo: cache.ArgoObjects | None


def decide(
    state: FleetState, poll: Poll, secrets: list[Obj], settings: Config, *, forced: bool, report: Callable[[str], None]
) -> Decision:
    now = timezone.now()
    policy = Policy(timedelta(seconds=settings.prune_grace_seconds), settings.prune_limit_percent)
    hub = sort_secrets(secrets, state.project)
    stray = out_of_step(state.published, hub)
    known = recover(state.published, hub, stray, poll, written_since=None if state.version else state.attempted_at)
    unverified = state.unverified | unverifiable(state.published, hub, imported=bool(state.imported_at))
    verified: set[str] = set()
    if unverified and not poll.incomplete:
        report("Verifying the scopes of existing Secrets")
        verified = lookups.verify(fleet_api(settings), poll, unverified, known, hub)
        unverified -= verified
    grown = publish.grow(
        known, poll, hub, unverified=unverified, answered=state.statuses, imported_at=state.imported_at
    )
    known = _with_verified_bindings(known, grown, verified)
    stray |= verified
    proposal = propose(known, grown, poll, hub, stray, state.removals, state.statuses)
    due = forced or not state.reading.argo_due_at or state.reading.argo_due_at <= now
    if proposal.updates and not due and Installation.get().effective_mode is Mode.OBSERVE:
        # They are never written, so every pass would meet them as new and read Argo CD.
        proposal = proposal.without_new_repairs(state.removals)

    reading, argo, estimator, started = state.reading, None, None, time.monotonic()
    if _must_read_argo(state, proposal, poll, policy, now, due=due):
        report("Working out the effect on Argo CD")
        found, estimator = _read_argo(proposal, hub, state.project)
        argo = found if found.applications is not None else None
    sorted_out = triage(proposal, poll, state.removals, estimator, now)
    if estimator:
        pause = 0 if found.gap is CostGap.FAILED else (time.monotonic() - started) / _REREADING_SHARE
        reading = ArgoReading(found.read_at, list(found.namespaces), found.error, now + timedelta(seconds=pause))
    # A pass that was cut off after its writes has not counted them, and the holds on the rest depend on that count.
    ended = (item for key, item in state.removals.items() if key not in sorted_out.removals)
    recent = state.recent_removals + holds.tally((item for item in ended if is_written(item.change, hub)), now)
    removals = holds.judge(known, sorted_out.removals, recent, policy, now)
    return Decision(now, policy, hub, stray, unverified, proposal, sorted_out, removals, recent, reading, argo)


def _with_verified_bindings(known: Topology, grown: Topology, verified: set[str]) -> Topology:
    """These were answered before fleetui knew them, so they are no change, and must never be kept back."""
    if not (names := verified & known.clusters.keys()):
        return known
    found = {pair: ids for pair, ids in grown.bindings.items() if pair[0] in names}
    # A scope that is known only through them still has to be judged before it answers.
    scopes = {name: grown.scopes[name]._replace(unconfirmed=True) for _, name in found if name not in known.scopes}
    return Topology(known.clusters, {**known.scopes, **scopes}, {**known.bindings, **found})


def _must_read_argo(
    state: FleetState, proposal: Proposal, poll: Poll, policy: Policy, now: datetime, *, due: bool
) -> bool:
    if is_news(proposal, poll, state.removals, now):
        return True
    if not state.removals:
        return False
    if due:
        return True
    controls = current_controls()
    standing = triage(proposal, poll, state.removals, None, now).removals
    judged = holds.judge(proposal.known, standing, state.recent_removals, policy, now)
    return any(may_go(removal, controls, policy, now) for removal in judged.values())


def _read_argo(proposal: Proposal, hub: HubSecrets, project: str) -> tuple[cache.ArgoObjects, Estimator]:
    found = cache.read_sets()
    dependents: list[Dependent] = [each for path in django_settings.FLEET_DEPENDENTS for each in import_string(path)()]
    view, unseen = view_of(project, proposal.known, hub), frozenset(item.name for item in found.unseen)
    estimator = Estimator(view, proposal.arrivals(), _index(found), found.gap, dependents, unseen)
    # Applications can be many, and most changes make no set drop one.
    cost = estimator.cost([*proposal.updates, *proposal.first_answers(())])
    if proposal.removals or cost.sets or cost.bundles or cost.gap:
        found = cache.with_applications(found)
    return found, replace(estimator, argo=_index(found), gap=found.gap)


def _index(found: cache.ArgoObjects) -> ArgoIndex | None:
    return None if found.sets is None else ArgoIndex([*found.sets, *found.unseen], found.applications)
