"""Everything that one poll would change, and the part of it that must go through the guard."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

from sync.argo.core.answers import AnswerStatus, unconfirmed
from sync.argo.core.appsets.view import ClusterView, member_of
from sync.argo.core.hub import HubSecrets
from sync.argo.core.secrets import SCOPE_PREFIX
from sync.fleet.core.poll import Poll
from sync.fleet.core.topology import Topology
from sync.guard.core import changes, holds
from sync.guard.core.costs import Estimator
from sync.guard.core.removals import UPDATES, ChangeKind, FleetChange, Removal, RemovalKey


@dataclass(frozen=True)
class Proposal:
    # What is published, and that with every addition and update of the poll.
    known: Topology
    grown: Topology
    # Each may go at once if it loses nothing.
    updates: list[FleetChange]
    # Removals whatever they cost: absences, scopes without their clusters, and earlier ones that may still stand.
    removals: list[FleetChange]
    # Each field of a Secret that differs from what is published and that this poll gives no ground to repair.
    left_alone: frozenset[tuple[str, str]]
    statuses: Mapping[str, AnswerStatus]

    def arrivals(self) -> dict[str, ClusterView]:
        names = [change.key.cluster for change in self.updates if change.key.kind == ChangeKind.NEW_MEMBERSHIP]
        scopes = self.grown.scopes_by_cluster() if names else {}
        return {name: member_of(self.grown.clusters[name], scopes[name]) for name in names}

    def without_new_repairs(self, previous: Mapping[RemovalKey, Removal]) -> "Proposal":
        judged = {removal.change for removal in previous.values()}
        new = [change for change in self.updates if change.key.kind == ChangeKind.REPAIR and change not in judged]
        left_alone = self.left_alone.union(map(changes.secret_field, new))
        return replace(self, updates=_except(self.updates, new), left_alone=left_alone)

    def first_answers(self, waiting: Collection[FleetChange]) -> list[FleetChange]:
        """For each scope that has the clusters that it needs to begin answering."""
        known = self.known.scopes
        if not (silent := [name for name in self.grown.scopes if name not in known or known[name].unconfirmed]):
            return []
        topology = changes.withheld(self.grown, self.known, waiting)
        lacking = unconfirmed(topology, topology.bindings, self.statuses)
        return [
            FleetChange(RemovalKey(ChangeKind.ANSWER, scope=name)) for name in sorted(silent) if name not in lacking
        ]


@dataclass(frozen=True)
class Triage:
    """A proposal, split by cost."""

    removals: dict[RemovalKey, Removal]
    # The updates and first answers among the removals.
    waiting: list[FleetChange]
    # The scopes that begin to answer.
    answering: frozenset[str]
    # For the fleet after everything that goes at once. None if Argo CD was not read.
    estimator: Estimator | None = None


def propose(
    known: Topology,
    grown: Topology,
    poll: Poll,
    hub: HubSecrets,
    out_of_step: Set[str],
    previous: Mapping[RemovalKey, Removal],
    statuses: Mapping[str, AnswerStatus],
) -> Proposal:
    updates, absent = list(changes.updates(known, grown)), list(changes.absences(known, poll))
    drift = list(changes.drift(known, hub, out_of_step))
    # Where the fleet itself has changed, that change decides what the Secret's field becomes.
    superseded = {changes.secret_field(change) for change in updates} if drift else set()
    leaving = {(cluster, SCOPE_PREFIX + scope) for change in absent for cluster, scope in change.bindings}
    left_alone = set()
    for change in drift:
        field = changes.secret_field(change)
        grounded = changes.repairs_data(change) or poll.lists_in_full(change.key.cluster)
        if grounded and field not in superseded and field not in leaving:
            updates.append(change)
        else:
            left_alone.add(field)
    removals = [*absent, *_unanswerable(known, grown, poll, previous, statuses)]
    current = {change.key for change in chain(updates, removals)}
    earlier = (item.change for key, item in previous.items() if key not in current and _is_open(key, known, poll))
    removals += [change for change in earlier if not changes.is_written(change, hub)]
    return Proposal(known, grown, updates, removals, frozenset(left_alone), statuses)


def _unanswerable(
    known: Topology,
    grown: Topology,
    poll: Poll,
    previous: Mapping[RemovalKey, Removal],
    statuses: Mapping[str, AnswerStatus],
) -> list[FleetChange]:
    lacking = unconfirmed(grown, chain(poll.bindings, known.bindings), statuses)
    found = (
        FleetChange(RemovalKey(ChangeKind.ANSWER, scope=name), bindings=tuple(pairs)) for name, pairs in lacking.items()
    )
    return [change for change in found if change.key.scope in poll.scopes or change.key in previous]


def _is_open(key: RemovalKey, known: Topology, poll: Poll) -> bool:
    """Whether an earlier removal that this poll does not show again still stands, as the poll cannot tell."""
    if key.kind == ChangeKind.BINDING:
        return (key.cluster, key.scope) in known.bindings and (key.cluster, key.scope) not in poll.bindings
    return key.kind in UPDATES and key.cluster in known.clusters and not poll.lists_in_full(key.cluster)


def is_news(proposal: Proposal, poll: Poll, previous: Mapping[RemovalKey, Removal], now: datetime) -> bool:
    """Whether it holds a change that no earlier pass has put a cost on."""
    judged = {removal.change for removal in previous.values()}
    tracked = (removal.change for removal in holds.track(proposal.removals, poll, previous, now).values())
    return not judged.issuperset(chain(proposal.updates, tracked, proposal.first_answers(proposal.updates)))


def triage(
    proposal: Proposal, poll: Poll, previous: Mapping[RemovalKey, Removal], estimator: Estimator | None, now: datetime
) -> Triage:
    """Without an estimator nothing is new, so every update is one that was found to lose something."""
    waiting: Sequence[FleetChange] = proposal.updates
    if estimator:
        waiting = estimator.lossy_updates(proposal.updates)
        estimator = estimator.after(_except(proposal.updates, waiting))
    answers = lossy_answers = proposal.first_answers(waiting)
    if estimator:
        lossy_answers = estimator.lossy_answers(answers)
        estimator = estimator.after(_except(answers, lossy_answers))
    removals = holds.track([*proposal.removals, *waiting, *lossy_answers], poll, previous, now)
    if estimator:
        costs = estimator.costs([removal.change for removal in removals.values()])
        removals = {key: removal._replace(cost=costs[key]) for key, removal in removals.items()}
    answering = frozenset(change.key.scope for change in _except(answers, lossy_answers))
    return Triage(removals, [*waiting, *lossy_answers], answering, estimator)


def _except(everything: Sequence[FleetChange], some: Sequence[FleetChange]) -> list[FleetChange]:
    excluded = set(some)
    return [change for change in everything if change not in excluded]
