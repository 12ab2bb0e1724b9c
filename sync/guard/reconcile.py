"""One pass, from reading both sides to the next state. Nothing here writes to the database."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import uuid4

from sync.argo.cache import ArgoObjects
from sync.argo.core import answers
from sync.common.core.modes import Controls, Mode
from sync.common.google import GoogleError
from sync.config import Config
from sync.fleet.client import fleet_api
from sync.fleet.core.events import Event
from sync.fleet.core.poll import Poll, observe
from sync.fleet.core.topology import Topology
from sync.guard import lookups
from sync.guard.core import changes, events, holds, publish
from sync.guard.core.removals import UPDATES, ChangeKind, FleetChange, Removal, RemovalKey, may_go
from sync.guard.core.secret_plan import plan_secrets
from sync.guard.decide import Decision, decide
from sync.guard.models import current_controls
from sync.guard.state import FleetState
from sync.guard.store import load_removals
from sync.kube import client as kube
from sync.kube.apply import apply_steps
from sync.kube.core.steps import WRITES, Obj, Outcome, Step

_ROLE_FIX = "Check FLEETUI_ARGOCD_NAMESPACE, and give fleetui a Role for the Secrets there."


@dataclass(frozen=True)
class Confirmation:
    # Every removal, with its newest evidence.
    removals: dict[RemovalKey, Removal]
    # Those that this pass carries out.
    confirmed: list[Removal]
    controls: Controls


@dataclass(frozen=True)
class Plan:
    # The topology with every update that may go, before the confirmed absences.
    topology: Topology
    steps: list[Step]


@dataclass(frozen=True)
class Writes:
    # The steps that were tried or cannot be, with their outcomes.
    steps: list[Step]
    # The clusters whose Secret is not as planned.
    unwritten: set[str]


@dataclass(frozen=True)
class Result:
    state: FleetState
    events: list[Event]
    error: str
    # Set when the pass read all of Argo CD's objects.
    argo: ArgoObjects | None = None


def read(project: str, settings: Config) -> tuple[Poll, list[Obj]]:
    """A failed poll comes back as one that vouches for nothing. Without the Secrets, no pass is possible."""
    with ThreadPoolExecutor(1) as pool:
        secrets = pool.submit(_list_secrets, settings)
        try:
            poll = fleet_api(settings).poll(project)
        except GoogleError as error:
            poll = Poll(project, incomplete=str(error))
        return poll, secrets.result()


def _list_secrets(settings: Config) -> list[Obj]:
    """Not by label: Argo CD can strip it, and any Secret can hold a name that we need."""
    try:
        return kube.hub(settings).list_objects(
            "v1", "Secret", settings.argocd_namespace, fieldSelector="type!=helm.sh/release.v1"
        )
    except kube.KubeError as error:
        if error.status in (401, 403):
            raise kube.KubeError(f"Kubernetes refused to list Secrets: {error}. {_ROLE_FIX}", error.status) from error
        raise


def reconcile(
    state: FleetState,
    poll: Poll,
    secrets: list[Obj],
    settings: Config,
    *,
    dry_run: bool,
    forced: bool,
    report: Callable[[str], None],
) -> Result:
    decision = decide(state, poll, secrets, settings, forced=forced, report=report)
    confirmation = _confirm(decision, poll, settings, report)
    plan = _plan(decision, confirmation, settings)
    # A set-up that has never worked may be aimed at the wrong project, so it writes nothing.
    writable = confirmation.controls.mode is not Mode.OBSERVE and bool(state.imported_at or poll.clusters)
    writes = _apply(plan, settings, writable=writable, dry_run=dry_run, report=report)
    return _result(state, poll, decision, confirmation, plan, writes)


def _confirm(decision: Decision, poll: Poll, settings: Config, report: Callable[[str], None]) -> Confirmation:
    removals, policy, now = decision.removals, decision.policy, decision.now
    controls, estimator = current_controls(), decision.triage.estimator
    if poll.incomplete or not removals:
        return Confirmation(removals, [], controls)
    report("Confirming removals with Google")
    # Only on Argo CD's objects as they are in this pass.
    ready = [item for item in removals.values() if estimator and may_go(item, controls, policy, now)]
    known = decision.proposal.known
    removals, confirmed = lookups.confirm(fleet_api(settings), poll, known, removals, ready, controls, now)
    if not (estimator and confirmed):
        return Confirmation(removals, [], controls)
    confirmed.sort(key=lambda item: item.key)
    if not estimator.is_foreseen([item.change for item in confirmed], (item.cost for item in confirmed)):
        confirmed = confirmed[:1]  # the next pass puts a new cost on the others
    # Google may have been slow, and a freeze or a withdrawal must hold from the moment that it is made.
    controls, stored = current_controls(), load_removals(poll.project)
    withdrawn = {key for key, item in stored.items() if not item.approved_by}
    confirmed = [item for item in confirmed if not (item.approved_by and item.key in withdrawn)]
    return Confirmation(removals, [item for item in confirmed if may_go(item, controls, policy, now)], controls)


def _plan(decision: Decision, confirmation: Confirmation, settings: Config) -> Plan:
    proposal, going = decision.proposal, {item.change for item in confirmation.confirmed}
    waiting = {
        change for change in decision.triage.waiting if change not in going or change.key.kind == ChangeKind.ANSWER
    }
    made = [*(change for change in proposal.updates if change not in waiting), *going]
    topology = changes.withheld(proposal.grown, proposal.known, waiting)
    repairs = {changes.secret_field(change) for change in waiting if change.key.kind == ChangeKind.REPAIR}
    released = {(name, changes.secret_field(change)[1]) for change in made for name in change.clusters}
    steps = plan_secrets(
        topology,
        confirmation.confirmed,
        decision.hub,
        settings.argocd_namespace,
        clusters=decision.out_of_step | {name for name, _ in released},
        left_alone=(proposal.left_alone | repairs) - released,
    )
    return Plan(topology, steps)


def _apply(plan: Plan, settings: Config, *, writable: bool, dry_run: bool, report: Callable[[str], None]) -> Writes:
    steps = plan.steps
    if not writable:
        unwritten = {step.ref.name for step in steps if step.outcome in WRITES}
        return Writes([step for step in steps if step.outcome not in WRITES], unwritten)
    if steps and not dry_run:
        report("Writing Secrets")
        steps = apply_steps(kube.hub(settings), steps)
    return Writes(steps, {step.ref.name for step in steps if step.outcome in (Outcome.FAILED, Outcome.HELD)})


def _result(
    state: FleetState, poll: Poll, decision: Decision, confirmation: Confirmation, plan: Plan, writes: Writes
) -> Result:
    now, removals = decision.now, confirmation.removals
    published, done = publish.settle(
        decision.proposal.known,
        plan.topology,
        confirmation.confirmed,
        decision.hub,
        writes.unwritten,
        observing=confirmation.controls.mode is Mode.OBSERVE,
    )
    published = publish.confirm_scopes(published, decision.triage.answering, state.statuses)
    unready = _unready_answers(decision, plan.topology, published, done)
    published = changes.withheld(published, published, unready)
    done = [removal for removal in done if all(removal.key != change.key for change in unready)]
    finished = {removal.key for removal in done}
    after = replace(
        state,
        version=state.version or uuid4().hex,
        observed=observe(state.observed, poll),
        published=published,
        unverified=decision.unverified - {key.cluster for key in finished if key.kind == ChangeKind.MEMBERSHIP},
        removals={key: item for key, item in removals.items() if key not in finished and _stands(key, published)},
        recent_removals=holds.relevant(decision.recent, removals.values(), now) + holds.tally(done, now),
        reading=decision.reading,
    )
    return replace(_conclude(state, _dated(after, poll, now), poll, writes.steps, done), argo=decision.argo)


def _unready_answers(
    decision: Decision, planned: Topology, published: Topology, done: list[Removal]
) -> list[FleetChange]:
    """First answers that were judged with a binding which a failed write has kept back, and that need it."""
    approved = {removal.key.scope for removal in done if removal.key.kind == ChangeKind.ANSWER}
    scopes, estimator = decision.triage.answering | approved, decision.triage.estimator
    if not (scopes and estimator):
        return []
    first = {name: FleetChange(RemovalKey(ChangeKind.ANSWER, scope=name)) for name in scopes}
    added = planned.bindings.keys() - decision.proposal.known.bindings.keys()
    missing = [pair for pair in added if pair[1] in scopes and pair not in published.bindings]
    return [first[name] for name in estimator.after(first.values()).scopes_that_need(missing)]


def _stands(key: RemovalKey, published: Topology) -> bool:
    """False when it went with its cluster or scope."""
    if key.kind in UPDATES:
        return key.kind == ChangeKind.NEW_MEMBERSHIP or key.cluster in published.clusters
    if key.kind == ChangeKind.BINDING:
        return (key.cluster, key.scope) in published.bindings
    return key.cluster in published.clusters or key.scope in published.scopes


def _dated(state: FleetState, poll: Poll, now: datetime) -> FleetState:
    stale = {location: state.stale_locations.get(location, now.isoformat()) for location in poll.unreachable}
    if poll.incomplete:
        return replace(state, stale_locations={**state.stale_locations, **stale})
    return replace(state, stale_locations=stale, polled_at=now, imported_at=state.imported_at or now)


def _conclude(before: FleetState, after: FleetState, poll: Poll, steps: list[Step], done: list[Removal]) -> Result:
    problems = set(events.pass_problems(steps, poll))
    told: list[Event] = []
    if before.version and (before.published, before.unverified) == (after.published, after.unverified):
        problems.update(problem for problem in before.problems if problem.kind in events.TOPOLOGY_PROBLEMS)
    else:
        problems.update(events.topology_problems(after.published))
        statuses = answers.answer_statuses(before.published, after.published, after.unverified, before.statuses)
        after = replace(after, statuses=statuses)
        told += events.topology_events(before.published, after.published, done)
    told += events.secret_events(steps, problems - before.problems)
    told += events.removal_events(before.removals, after.removals, {removal.key for removal in done})
    told += events.location_events(before.stale_locations.keys(), after.stale_locations.keys())
    return Result(replace(after, problems=frozenset(problems)), told, poll.incomplete or _write_failure(steps))


def _write_failure(steps: list[Step]) -> str:
    if not (failed := [step for step in steps if step.outcome is Outcome.FAILED]):
        return ""
    reason = min(step.reason for step in failed).rstrip(".")
    fix = _ROLE_FIX if "forbidden" in reason or reason.startswith("namespaces ") else "The next pass tries again."
    return f"Could not write {len(failed):,} of the Secrets: {reason}. {fix}"
