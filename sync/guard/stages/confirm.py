"""Confirm: asking Google directly about each removal that is otherwise free to go."""

from dataclasses import dataclass

from sync.common.core.modes import Controls
from sync.fleet.client import fleet_api
from sync.guard import lookups
from sync.guard.core.removals import Removal, RemovalKey, may_go
from sync.guard.models import current_controls
from sync.guard.stages.decide import Decision
from sync.guard.stages.read import Inputs, Options
from sync.guard.store import load_removals


@dataclass(frozen=True)
class Confirmation:
    # Every removal, with its newest evidence.
    removals: dict[RemovalKey, Removal]
    # Those that this pass carries out.
    confirmed: list[Removal]
    controls: Controls


def confirm(inputs: Inputs, decision: Decision, options: Options) -> Confirmation:
    poll, now, removals, policy = inputs.poll, inputs.now, decision.removals, decision.policy
    controls, estimator = current_controls(), decision.triage.estimator
    if poll.incomplete or not removals:
        return Confirmation(removals, [], controls)
    options.report("Confirming removals with Google")
    # Without an estimator, Argo CD was not read in this pass, and nothing may go on an older cost.
    ready = [item for item in removals.values() if estimator and may_go(item, controls, policy, now)]
    api = fleet_api(options.settings)
    removals, confirmed = lookups.confirm(api, poll, inputs.known, removals, ready, controls, now)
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
