"""Bundles through the pages and the JSON API."""

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from sync.bundles.delivery.dry_run import run as run_dry_run
from sync.bundles.models.bundles import Bundle, Draft
from sync.bundles.models.delivery import DryRun
from sync.bundles.queries import status
from sync.sandbox.kube import manifest
from tests.bundles.fixtures import A, C, live

pytestmark = pytest.mark.usefixtures("template_queries")

FORM = {"name": "base", "scopes": "pay", "namespace": "default"}


def secret(world, value):
    return manifest("v1", "Secret", "token", world.ns, stringData={"password": value})


def test_a_deployer_pastes_previews_dry_runs_and_applies(world, deployer):
    upload = SimpleUploadedFile("more.yaml", yaml.safe_dump(world.config_map(x="<b>bold</b>")).encode("utf-8-sig"))
    form = FORM | {"manifests": yaml.safe_dump(secret(world, "hunter2")), "files": upload}
    draft = deployer.post("/bundles/+new/", form).url
    page = deployer.get(draft).text
    assert "2 clusters" in page and "&lt;b&gt;bold" in page and "hunter2" not in page and "aHVudGVy" not in page
    dry_run = deployer.post(f"{draft}dry-run/").url
    assert "2 to go" in deployer.get(dry_run).text and not world.gateway.calls
    run_dry_run(DryRun.objects.get().pk)
    assert "2 created" in deployer.get(dry_run).text
    assert deployer.post(f"{draft}apply/", {"seen": "", "reason": "first"}).url == "/bundles/base/"
    world.run()
    assert "2 of 2 clusters" in deployer.get("/bundles/base/").text and not Draft.objects.exists()


def test_the_form_names_the_line_of_a_fault_and_keeps_what_was_typed(world, deployer):
    reply = deployer.post("/bundles/+new/", FORM | {"manifests": "apiVersion: v1\nkind: [oops\n"})
    assert reply.status_code == 400 and "document 1, line 3" in reply.text and "kind: [oops" in reply.text


def test_a_draft_is_refused_once_the_bundle_has_changed_and_a_mass_removal_needs_its_tick(world, deployer):
    draft = deployer.post("/bundles/+new/", FORM | {"manifests": yaml.safe_dump(world.config_map("mine"))}).url
    world.submit([world.config_map("theirs")])
    for form in ({"seen": "", "confirm": "on"}, {"seen": "1"}):
        deployer.post(f"{draft}apply/", form)
        assert status.summary("base").revision == 1
    assert "This removes 1 of the 1 objects" in deployer.get(draft).text
    deployer.post(f"{draft}apply/", {"seen": "1", "confirm": "on"})
    assert status.summary("base").revision == 2


def test_every_page_shows_the_bundle_and_none_a_secret(world, viewer, superuser):
    world.apply([secret(world, "hunter2")])
    world.apply([secret(world, "hunter3")])
    world.apply([secret(world, "hunter3"), world.config_map() | {"misspelt": 1}])
    for path, expected in {
        "/": "1 cluster rejected it.",
        "/bundles/?status=stopped": "scope pay",
        "/bundles/base/": "misspelt",
        "/bundles/base/?phase=queued": C,
        f"/bundles/base/clusters/{A}/": "failed",
        "/bundles/base/revisions/": "Revision 3",
        "/bundles/base/revisions/2/": "*** (new)",
        "/bundles/base/history/": "*** (old)",
        f"/clusters/{A}/": "/bundles/base/",
        "/scopes/123/pay/": "/bundles/base/",
    }.items():
        page = viewer.get(path).text
        assert expected in page and "aHVudGVy" not in page and "New revision" not in page, path
    for model in ("bundle", "revision", "delivery"):
        assert "base" in superuser.get(f"/admin/sync/{model}/").text
    for path, code in {"/bundles/nope/": 404, "/bundles/base/revisions/9/": 404, "/bundles/base/?phase=x": 400}.items():
        assert viewer.get(path).status_code == code


def test_the_buttons_roll_back_delete_approve_and_abandon(world, deployer):
    namespace = manifest("v1", "Namespace", f"{world.ns}-new")
    for value in "12":
        world.apply([namespace, world.config_map(x=value)])
    deployer.post(deployer.post("/bundles/base/revisions/1/rollback/").url + "apply/", {"seen": "2"})
    world.run()
    assert live(world.a, world.config_map())["data"] == {"x": "1"}
    deployer.post("/bundles/base/delete/", {"confirm": "bass"})
    assert status.summary("base").status == "applied"
    world.gateway.disconnect(C)
    deployer.post("/bundles/base/delete/", {"confirm": "base"})
    world.run()
    plan = status.held(status.find("base")).plan
    assert plan in deployer.get("/bundles/base/").text
    deployer.post("/bundles/base/approve/", {"plan": plan, "keep": ""})
    world.run()
    deployer.post(f"/bundles/base/clusters/{C}/abandon/", {"reason": "decommissioned"})
    assert not Bundle.objects.exists() and live(world.a, namespace)


@pytest.mark.parametrize("path", ["/bundles/", "/bundles/base/"])
def test_a_page_makes_no_more_queries_for_more_clusters_and_bundles(world, viewer, path):
    def queries():
        viewer.get(path)
        with CaptureQueriesContext(connection) as captured:
            assert viewer.get(path).status_code == 200
        return len(captured)

    world.submit([world.config_map()])
    few = queries()
    for number in range(20):
        world.add_cluster(f"extra-{number}.us-east1.123")
        world.bind(f"extra-{number}.us-east1.123", "pay")
    for name in ("base", "second", "third"):
        world.submit([world.config_map()], name)
    assert queries() == few


def test_the_api_submits_previews_and_steers(world, api):
    client, root = api("deployer"), "/api/v1/bundles/base"
    body = {"manifests": yaml.safe_dump(secret(world, "hunter2")), "scopes": ["pay"]}
    assert api("operator").post(f"{root}/apply", body).status_code == 403
    assert client.post(f"{root}/diff", body).json()["groups"][0]["clusters"] == [A, C]
    number = client.post(f"{root}/diff", body | {"server": True}).json()["id"]
    run_dry_run(number)
    assert client.get(f"/api/v1/bundle-previews/{number}").json()["groups"][0]["counts"] == {"created": 1}
    assert client.post(f"{root}/apply", body).json() == {"name": "base", "revision": 1, "new_revision": True}
    assert client.post(f"{root}/pause").json()["status"] == "paused"
    client.post(f"{root}/resume")
    world.run()
    assert client.get("/api/v1/bundles").json()["items"][0]["applied"] == 2
    assert [row["phase"] for row in client.get(f"{root}/clusters").json()["items"]] == ["applied"] * 2
    assert client.get(f"{root}/clusters/{A}").json()["items"][0]["outcome"] == "created"
    assert client.get(f"{root}/revisions").json()["count"] == 1
    refusal = client.post(f"{root}/apply", {"manifests": "kind: Secret"})
    assert (refusal.status_code, refusal.json()["message"]) == (
        400,
        "manifests, document 1, line 1: apiVersion is missing.",
    )
    client.post(f"{root}/delete")
    world.run()
    assert client.get(root).status_code == 404
