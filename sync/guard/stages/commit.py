"""Commit: the state and the history that the writes allow. `passes` stores them in one transaction."""

from dataclasses import dataclass, replace
from datetime import datetime
from uuid import uuid4

from sync.argo.cache import ArgoObjects
from sync.argo.core import answers
from sync.common.core.modes import Mode
from sync.fleet.core.events import Event
from sync.fleet.core.poll import Poll, observe
from sync.fleet.core.topology import Topology
from sync.guard.core import changes, events, holds, publish
from sync.guard.core.removals import UPDATES, ChangeKind, FleetChange, Removal, RemovalKey
from sync.guard.stages.apply import Writes, write_failure
from sync.guard.stages.confirm import Confirmation
from sync.guard.stages.decide import Decision
from sync.guard.stages.plan import Plan
from sync.guard.stages.read import Inputs
from sync.guard.state import FleetState
from sync.kube.core.steps import StepResult

GOOGLE, KUBERNETES = "google", "kubernetes"


@dataclass(frozen=True)
class Result:
    state: FleetState
    events: list[Event]
    error: str
    # The API that made the pass fail, if one did. Fleet counts each one's errors.
    failed_api: str = ""
    # Set when the pass read all of Argo CD's objects.
    argo: ArgoObjects | None = None


def result_of(inputs: Inputs, decision: Decision, confirmation: Confirmation, plan: Plan, writes: Writes) -> Result:
    state, poll, now, removals = inputs.state, inputs.poll, inputs.now, confirmation.removals
    published, done = publish.settle(
        decision.proposal.known,
        plan.topology,
        confirmation.confirmed,
        inputs.hub,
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
        unverified=inputs.unverified - {key.cluster for key in finished if key.kind == ChangeKind.MEMBERSHIP},
        removals={
            key: item for key, item in removals.items() if key not in finished and _still_applies(key, published)
        },
        recent_removals=holds.relevant(decision.recent, removals.values(), now) + holds.tally(done, now),
        reading=decision.reading,
    )
    return replace(
        _with_history(state, _with_poll_times(after, poll, now), poll, writes.results, done), argo=decision.argo
    )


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


def _still_applies(key: RemovalKey, published: Topology) -> bool:
    """False when it went with its cluster or scope."""
    if key.kind in UPDATES:
        return key.kind == ChangeKind.NEW_MEMBERSHIP or key.cluster in published.clusters
    if key.kind == ChangeKind.BINDING:
        return (key.cluster, key.scope) in published.bindings
    return key.cluster in published.clusters or key.scope in published.scopes


def _with_poll_times(state: FleetState, poll: Poll, now: datetime) -> FleetState:
    stale = {location: state.stale_locations.get(location, now.isoformat()) for location in poll.unreachable}
    if poll.incomplete:
        return replace(state, stale_locations={**state.stale_locations, **stale})
    return replace(state, stale_locations=stale, polled_at=now, imported_at=state.imported_at or now)


def _with_history(
    before: FleetState, after: FleetState, poll: Poll, results: list[StepResult], done: list[Removal]
) -> Result:
    problems = set(events.pass_problems(results, poll))
    history: list[Event] = []
    if before.version and (before.published, before.unverified) == (after.published, after.unverified):
        problems.update(problem for problem in before.problems if problem.kind in events.TOPOLOGY_PROBLEMS)
    else:
        problems.update(events.topology_problems(after.published))
        statuses = answers.answer_statuses(before.published, after.published, after.unverified, before.statuses)
        after = replace(after, statuses=statuses)
        history += events.topology_events(before.published, after.published, done)
    history += events.secret_events(results, problems - before.problems)
    history += events.removal_events(before.removals, after.removals, {removal.key for removal in done})
    history += events.location_events(before.stale_locations.keys(), after.stale_locations.keys())
    error = poll.incomplete or write_failure(results)
    failed_api = GOOGLE if poll.incomplete else KUBERNETES if error else ""
    return Result(replace(after, problems=frozenset(problems)), history, error, failed_api)
