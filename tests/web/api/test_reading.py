from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmarks.seed import PROJECT, seed
from fleetui.common.api import base
from sync.argo.core.requests import GeneratorRequest
from sync.argo.models import ArgoCache
from sync.argo.queries.answers import answer
from sync.fleet.models.fleet import Fleet, Problem
from sync.fleet.models.history import Change, Trimmed
from sync.fleet.models.topology import Binding, Membership


def everything(read, path, **query):
    page = read(path, **query)
    items = page["items"]
    while page["next"]:
        page = read(page["next"])
        items = items + page["items"]
    assert page["count"] in (len(items), None)
    return items


def names(items):
    return [item["name"] for item in items]


def test_following_next_gives_every_match_once(seeded, read):
    assert names(everything(read, "clusters", limit=7)) == seeded.clusters
    expected = sorted(row.name for row in Membership.objects.at() if row.labels["env"] != "prod")
    assert names(everything(read, "clusters", limit=2, selector="env notin (prod)", sort="-name")) == expected[::-1]
    created = Change.objects.filter(outcome="created").order_by("-at", "-pk").values_list("pk", flat=True)
    assert [item["id"] for item in everything(read, "changes", limit=40, outcome="created")] == list(created)


def test_long_history_is_paged_without_being_counted(seeded, read, monkeypatch):
    monkeypatch.setattr(base, "COUNTED", 10)
    assert read("changes")["count"] is None
    assert len(everything(read, "changes")) == Change.objects.count()


def test_a_scope_has_the_clusters_that_the_generator_lists(seeded, read):
    scope = seeded.scopes[0]
    listed = read(f"fleets/{PROJECT}/answer", scope=scope)["output"]["parameters"]
    assert names(listed) == names(read("clusters", scope=scope)["items"]) != []
    [row] = read("scopes", q=scope)["items"]
    assert (row["clusters"], row["callers"]) == (len(listed), [f"{scope}-apps"])


def test_a_cluster_and_its_scope_tell_the_same_story(seeded, read):
    scope = seeded.scopes[0]
    name = read("clusters", scope=scope)["items"][0]["name"]
    cluster, path = read(f"clusters/{name}"), f"scopes/{PROJECT}/{scope}"
    assert scope in [bound["scope"] for bound in cluster["scopes"]]
    assert cluster["secret"]["labels"][f"scope.fleetui/{scope}"] == "true"
    verdicts = {item["application_set"]: item["verdict"] for item in read(f"clusters/{name}/application-sets")["items"]}
    assert (verdicts[f"{scope}-apps"], verdicts[f"{seeded.scopes[-1]}-apps"]) == ("included", "excluded")
    [user] = read(f"{path}/application-sets")["items"]
    applications = read(f"{path}/applications")["items"]
    assert user["applications"] == len(applications) == read(path)["clusters"]
    assert applications[0] in read(f"clusters/{name}/applications")["items"]


def test_a_cluster_that_has_left_is_there_in_its_own_time(seeded, read):
    gone = Membership.objects.filter(last_seen__isnull=False)[0]
    assert read(f"clusters/{gone.name}")["status"] == "absent"
    assert read(f"clusters/{gone.name}", at=gone.first_seen.isoformat())["published"] is True


def test_applications_that_cannot_be_read_are_an_error_and_never_an_empty_list(seeded, api):
    ArgoCache.objects.update(applications_error="forbidden")
    for path in (f"clusters/{seeded.clusters[0]}", f"scopes/{PROJECT}/{seeded.scopes[0]}"):
        response = api().get(f"/api/v1/{path}/applications")
        assert (response.status_code, response.json()) == (503, {"message": "The Applications are unknown: forbidden"})


def test_an_answer_keeps_the_generators_status_and_bytes(seeded, api):
    for scope in (seeded.scopes[0], "unknown"):
        response = api().get(f"/api/v1/fleets/{PROJECT}/answer", {"scope": scope, "details": "true"})
        assert (response.status_code, response.content) == answer(GeneratorRequest(PROJECT, scope, True))


def test_a_snapshots_time_travels_to_exactly_that_snapshot(seeded, read):
    for snapshot in read("snapshots", limit=8)["items"]:
        then = read("map", at=snapshot["taken_at"])
        assert then["clusters"] == read("clusters", at=snapshot["taken_at"])["count"] == snapshot["clusters"]


def test_the_difference_leads_from_then_to_now(seeded, read):
    since = (seeded.begins + timedelta(days=1)).isoformat()
    clusters = set(names(read("clusters", at=since)["items"]))
    for row in everything(read, "difference", since=since, kind="membership"):
        clusters ^= {row["cluster"]}
    assert clusters == set(seeded.clusters)


def test_a_trimmed_moment_has_no_data(seeded, api):
    Trimmed.advance(timezone.now() - timedelta(days=5))
    response = api().get("/api/v1/clusters", {"at": (timezone.now() - timedelta(days=6)).isoformat()})
    assert (response.status_code, "no data" in response.json()["message"]) == (400, True)


def test_the_map_drills_down_from_a_group_to_its_clusters(seeded, read):
    whole = read("map", group="location")
    assert sum(cell["bound"] for row in whole["rows"]["items"] for cell in row["cells"]) == Binding.objects.at().count()
    row = whole["rows"]["items"][0]
    assert (
        read("clusters", **row["narrow"])["count"] == read("map", **row["narrow"])["rows"]["count"] == row["clusters"]
    )


def test_a_run_lists_its_own_changes(seeded, read):
    run = read("runs", outcome="deleted")["items"][0]
    changes = everything(read, f"runs/{run['id']}/changes")
    assert ({change["run"] for change in changes}, len(changes)) == ({run["id"]}, sum(run["counts"].values()))


def test_status_shows_problems_and_a_dead_worker(seeded, read):
    Problem.objects.create(fleet_id=PROJECT, kind="conflict", subject="a", message="taken", since=timezone.now())
    Fleet.objects.update(attempted_at=timezone.now() - timedelta(hours=1))
    [fleet] = read("status")["fleets"]
    assert (fleet["health"], fleet["clusters"], fleet["problems"]) == ("stale", 30, {"conflict": 1})
    assert [problem["message"] for problem in read("problems", kind="conflict")["items"]] == ["taken"]
    assert read("activity")["steps"][-1]["clusters"] == 30


def test_no_list_asks_more_of_the_database_as_the_fleet_grows(db, read):
    def queries(clusters, project):
        seed(clusters, clusters // 5, days=10, project=project)
        paths = ["clusters", "scopes", "map", "runs", "changes", "audit", "snapshots", "problems", "protections"]
        for path in paths:
            read(path)
        with CaptureQueriesContext(connection) as captured:
            for path in paths:
                read(path)
        return len(captured)

    assert queries(5, "1") == queries(150, "2")
