import pytest
from django.db import OperationalError

from sync.argo.models import Caller
from sync.argo.queries import answers
from sync.fleet.models.history import Change, Run
from sync.fleet.models.topology import Binding
from tests.world import A, B, C

pytestmark = pytest.mark.usefixtures("registered")


def names(reply):
    return [row["name"] for row in reply.json()["output"]["parameters"]]


def test_rows_are_sorted_and_have_exactly_upstreams_keys(world):
    assert world.ask("web").json() == {
        "output": {"parameters": [{"server": world.data(B)["server"], "name": B, "nameShort": "b"}]}
    }
    assert world.listed() == [A, B, C]


def test_every_way_to_name_the_scope_gives_the_scope(world):
    for parameters in (
        {"fleetProjectNumber": 123, "scopeId": "pay"},
        {"FLEETPROJECTNUMBER": 123.0, "SCOPEID": "pay", "unrelated": [1]},
        {"fleetProjectNumber": "123", "scopeID": "projects/some-id/locations/global/scopes/pay"},
    ):
        assert names(world.post({"Input": {"Parameters": parameters}})) == [A, C]
    assert names(world.ask(scopeId="")) == [A, B, C]


def test_an_unclear_question_is_refused_and_never_means_the_whole_fleet(world):
    for parameters in (
        {"scope": "pay"},
        {"scope_id": "pay"},
        {"scopeId": None},
        {"scopeId": 7},
        {"scopeId": ["pay"]},
        {"scopeId": "pay\0"},
        {"scopeId": "projects/456/locations/global/scopes/pay"},
        {"scopeId": "projects/123/locations/global/scopes/"},
        {"scopeId": "", "SCOPEID": "pay"},
        {"details": "yes"},
        {"project": "456"},
        {"project": True},
    ):
        reply = world.ask(**parameters)
        assert (reply.status_code, bool(reply.json()["message"])) == (400, True), parameters
    stray = {"input": {"scopeId": "pay", "parameters": {"fleetProjectNumber": "123"}}}
    for body in ("", "{", "[]", '{"input": {}}', "[" * 5000, stray):
        assert world.post(body).status_code == 400


def test_details_carry_only_the_clusters_own_labels(world, registered):
    registered.relabel("a", {"env": "prod"})
    registered.bind("a", "web")
    world.sync()
    first, second = world.ask("pay", details=True).json()["output"]["parameters"]
    assert (first["location"], first["project"], first["scopes"]) == ("us-east1", "123", ["pay", "web"])
    assert (first["labels"], second["labels"], first.keys()) == ({"env": "prod"}, {}, second.keys())


@pytest.mark.parametrize(
    "key", ["selector", "labelSelector", "labels", "location", "Regions", "match_labels", "exclude"]
)
def test_a_parameter_that_looks_like_a_filter_is_refused_and_any_other_is_allowed(world, registered, key):
    refused = world.ask(**{key: "env=prod"})
    assert (refused.status_code, "looks like a filter" in refused.json()["message"]) == (400, True)
    assert world.ask(team="pay", revision="main", namespace="pay").status_code == 200


def test_other_methods_and_large_bodies_are_refused(world, client):
    assert client.get("/api/v1/getparams.execute").status_code == 405
    assert world.ask(padding="x" * 1_100_000).status_code == 413


def test_the_token_follows_its_secret_and_without_one_nobody_gets_in(world, configure, idle_argo):
    configure(FLEETUI_PLUGIN_TOKEN="")
    assert {world.ask(token=token).status_code for token in ("", "-", "test-token")} == {403}
    for token in ("first", "second\n"):
        idle_argo.install_plugin("http://unused", token)
        world.sync()
        assert world.ask(token=token.strip()).status_code == 200
    assert {world.ask(token=token).status_code for token in ("first", "", "sécond")} == {403}


def test_the_token_follows_its_file(world, configure, tmp_path):
    file = tmp_path / "token"
    file.write_text("first\n")
    configure(FLEETUI_PLUGIN_TOKEN_FILE=str(file))
    file.write_text("second\n")
    assert [world.ask(token=token).status_code for token in ("first", "second")] == [403, 200]
    file.unlink()
    assert {world.ask(token=token).status_code for token in ("second", "", "-")} == {403}


def test_an_eager_caller_costs_no_google_calls_and_one_row(world, fleet_api):
    before = (len(fleet_api.calls), Run.objects.count(), Change.objects.count())
    assert len({world.ask("pay").content for _ in range(500)}) == 1
    assert (len(fleet_api.calls), Run.objects.count(), Change.objects.count()) == before
    assert list(Caller.objects.values_list("application_set", "scope")) == [("pay", "pay")]


def test_a_database_that_is_down_gives_503(world, monkeypatch):
    def down():
        raise OperationalError

    monkeypatch.setattr(answers, "versions", down)
    monkeypatch.setattr("fleetui.argo.generator.connection.close", lambda: None)
    assert world.listed("pay") == 503


def test_a_database_that_lost_rows_gives_503(world):
    Binding.objects.filter(cluster=A).delete()
    assert world.listed("pay") == 503
