"""Pages count held removals in SQL. That must give the same removals as the guard's own rule."""

from itertools import product

import pytest
from django.utils import timezone

from sync.argo.core.effects import Fate, Loss
from sync.common.core.modes import Controls, Mode
from sync.fleet.models.fleet import Fleet
from sync.guard import models
from sync.guard.core.removals import ChangeKind, Cost, FleetChange, Hold, Removal, RemovalKey, RemovalState, state_of
from sync.guard.queries.status import is_held
from sync.guard.store import load_removals, save_removals

PROTECTED = "protected.europe-west1.1"


def store_every_kind_of_removal():
    Fleet.objects.create(project="1")
    clusters = ["", "other.europe-west1.1", PROTECTED]
    cases = product(["", *Hold], ["", "operator"], clusters, clusters[1:], clusters[1:])
    for number, (hold, approved_by, cluster, bound, losing) in enumerate(cases):
        key = RemovalKey(ChangeKind.BINDING if cluster else ChangeKind.SCOPE, cluster, f"scope-{number}", "")
        cost = Cost(applications=(Loss("app", "set", losing, Fate.WORKLOADS_DELETED),))
        removal = Removal(FleetChange(key, bindings=((bound, key.scope),)), timezone.now(), cost=cost, hold=hold)
        save_removals("1", {}, {key: removal})
        models.Removal.objects.filter(scope=key.scope).update(approved_by=approved_by)


@pytest.mark.parametrize("protected", [frozenset(), frozenset({PROTECTED})])
def test_sql_and_the_guard_agree_on_what_is_held(db, protected):
    store_every_kind_of_removal()
    for cluster in protected:
        models.Protection.objects.create(cluster=cluster, actor="operator", since=timezone.now())
    removals = load_removals("1")
    for mode, frozen in product(Mode, [False, True]):
        controls = Controls(mode, frozen, protected)
        held = {key.scope for key, each in removals.items() if state_of(each, controls) is RemovalState.HELD}
        assert 0 < len(held) < len(removals)
        assert set(models.Removal.objects.filter(is_held(controls)).values_list("scope", flat=True)) == held, controls
