from dataclasses import replace
from importlib import import_module

import pytest

from benchmarks.seed import PROJECT, seed
from fleetui.admin import site
from sync.accounts.models import OperatorAction
from sync.fleet.models.history import Run
from sync.fleet.models.topology import Snapshot

SNAPSHOTS = "/admin/sync/snapshot/"


@pytest.fixture(autouse=True)
def fleets(db, settings):
    settings.FLEETUI = replace(settings.FLEETUI, projects=(PROJECT, "456"))
    return [seed(clusters=4, scopes=1, days=1, project=project) for project in settings.FLEETUI.projects]


def queued():
    return sorted(Run.objects.filter(status="queued").values_list("fleet", "actor"))


def test_force_resync_queues_the_ticked_rows_fleet_or_all(operator):
    ticked = Snapshot.objects.filter(fleet="456")[0].pk
    page = operator.post(SNAPSHOTS, {"action": "force_resync", "_selected_action": ticked}, follow=True)
    assert "of fleet 456. A resync overrides no hold." in page.text
    assert queued() == [("456", "operator")]
    operator.post("/admin/sync/operatoraction/", {"action": "force_resync"})
    assert queued() == [(PROJECT, "operator"), ("456", "operator")]
    assert OperatorAction.objects.filter(action="sync", actor="operator").count() == 2


def test_only_an_operator_is_offered_or_allowed_a_resync(viewer, deployer, operator):
    assert "Force resync" in operator.get(SNAPSHOTS).text
    for client in (viewer, deployer):
        assert "Force resync" not in client.get(SNAPSHOTS).text
        assert client.post(SNAPSHOTS, {"action": "force_resync"}).status_code == 403
    assert queued() == []


def test_no_list_offers_a_viewer_an_action_that_writes(viewer):
    import_module("fleetui.urls")
    for each in site.admins:
        offered = viewer.get(f"/admin/{each.opts.app_label}/{each.opts.model_name}/").context["actions"]
        assert {name for name, _ in offered} <= {"export", "prune_preview"}, each.model


def test_prune_preview_opens_the_whole_plan(viewer):
    assert viewer.post(SNAPSHOTS, {"action": "prune_preview"}).url == "/prune/"
