import json
import random

from tests.argo.differential.changes import HAND_EDIT, Changes
from tests.argo.differential.conftest import CHANGES, SETS
from tests.argo.differential.sets import draw_set
from tests.argo.differential.trial import carry_out


def test_the_controller_deletes_what_was_predicted_and_nothing_else(batch, world, fleet, oracle, tally):
    chance = random.Random(batch)
    changes = Changes(chance, fleet, world)
    changes.populate()
    world.sync()
    changes.add_foreign_labels()
    sets = {f"s{number}": draw_set(chance, f"s{number}") for number in range(SETS)}
    for name, drawn in sets.items():
        oracle.add_set(name, drawn.spec)
    oracle.reconcile()
    faults = []

    for _ in range(CHANGES):
        before = _state(world)
        change = changes.draw()
        if change[0].startswith(HAND_EDIT):
            oracle.reconcile()
            oracle.deletions()  # the editor's doing, not fleetui's
        trial = carry_out(world, oracle)
        if found := tally.add(trial, sets):
            faults += found
            _explain(found, change, before, trial, sets)

    assert faults == []


def _state(world):
    return {name: _short(each["metadata"]["labels"]) for name, each in world.secrets().items() if name.endswith(".123")}


def _short(labels):
    return ",".join(f"{key.partition('/')[2]}={value}" for key, value in labels.items() if value != "cluster")


def _explain(faults, change, before, trial, sets):
    print(f"\nSecrets: {before}\nChange: {change}\nRemovals: {trial.removals}")
    for name in sorted({name for _, name, _ in faults}):
        print(f"  Set {name}: {json.dumps(sets[name].spec)}\n    error: {trial.in_error.get(name)}")
        for kind, _, application in (fault for fault in faults if fault[1] == name):
            loss = trial.predicted.get(application)
            print(f"    {application}: {kind} (predicted: {loss and loss.fate})")
