import json
import re
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
import urllib3
from google.auth.exceptions import RefreshError
from google.oauth2 import service_account
from googleapiclient import discovery
from googleapiclient.discovery_cache import get_static_doc

from sync.sandbox.fleet import Fleet
from sync.sandbox.population import populate
from tests.processes import wait_for

DOCUMENT = json.loads(get_static_doc("gkehub", "v1"))
MEMBERSHIPS, BINDINGS, C = "-/memberships", "-/memberships/-/bindings", "europe-west1/memberships/c"


@pytest.fixture
def get(fleet_api):
    headers = {"Authorization": f"Bearer {fleet_api.tokens.issue()}"}
    with urllib3.PoolManager(headers=headers, retries=False) as http:
        yield lambda name, project="123", **query: http.request(
            "GET", f"{fleet_api.url}/v1/projects/{project}/locations/{name}", fields=query
        )


@pytest.fixture
def locations(fleet_api):
    credentials = service_account.Credentials.from_service_account_file(fleet_api.key_file)
    with discovery.build(
        "gkehub", "v1", credentials=credentials, client_options={"api_endpoint": fleet_api.url}
    ) as hub:
        yield hub.projects().locations()


def ids(reply, key="resources"):
    return [item["name"].split("/")[5] for item in reply.json().get(key, [])]


def strict(schema):
    """A discovery schema as a JSON Schema that allows no unknown field and no empty value."""
    schema = DOCUMENT["schemas"][schema["$ref"]] if "$ref" in schema else schema
    result = {key: schema[key] for key in ("type", "enum") if key in schema} | {"minItems": 1, "minProperties": 1}
    if "properties" in schema:
        properties = {name: strict(each) for name, each in schema["properties"].items()}
        result |= {"properties": properties, "additionalProperties": False}
    return result | {key: strict(schema[key]) for key in ("items", "additionalProperties") if key in schema}


@pytest.mark.parametrize(
    ("method", "argument", "name"),
    [
        ("memberships.list", "parent", "-"),
        ("memberships.get", "name", "us-east1/memberships/a"),
        ("memberships.bindings.list", "parent", "-/memberships/-"),
        ("memberships.bindings.list", "parent", "us-east1/memberships/a"),
        ("memberships.bindings.get", "name", "us-east1/memberships/a/bindings/pay-binding"),
        ("scopes.list", "parent", "global"),
        ("scopes.get", "name", "global/scopes/payments"),
        ("scopes.listMemberships", "scopeName", "global/scopes/payments"),
        ("scopes.namespaces.list", "parent", "global/scopes/payments"),
        ("scopes.namespaces.get", "name", "global/scopes/payments/namespaces/payments"),
        ("scopes.rbacrolebindings.get", "name", "global/scopes/payments/rbacrolebindings/payments-developers"),
        ("scopes.rbacrolebindings.list", "parent", "global/scopes/payments"),
    ],
)
def test_googles_client_gets_replies_that_match_the_discovery_document(
    fleet_api, small_fleet, locations, method, argument, name
):
    populate(small_fleet).make_unreachable("europe-west1")
    fleet_api.page_cap = 39
    *resources, verb = method.split(".")
    client, described = locations, DOCUMENT["resources"]["projects"]["resources"]["locations"]
    for resource in resources:
        client, described = getattr(client, resource)(), described["resources"][resource]

    reply = getattr(client, verb)(**{argument: f"projects/123/locations/{name}"}).execute()

    jsonschema.validate(reply, strict(described["methods"][verb]["response"]))


def test_only_issued_tokens_and_known_projects_are_served(fleet_api, small_fleet, get, locations):
    assert get(MEMBERSHIPS, project="456").json()["error"]["status"] == "PERMISSION_DENIED"
    fleet_api.tokens.issued.clear()
    assert get(MEMBERSHIPS).json()["error"]["status"] == "UNAUTHENTICATED"
    fleet_api.tokens.disabled = True
    with pytest.raises(RefreshError):
        locations.scopes().list(parent="projects/123/locations/global").execute()


def test_an_empty_list_is_an_empty_object(fleet, get):
    assert get(MEMBERSHIPS).data == b"{}"


def test_pages_add_up_to_the_list_even_while_it_is_shuffled(fleet_api, fleet, get):
    populate(fleet, clusters=25).restless = True
    fleet_api.page_cap = 10
    pages = [get(MEMBERSHIPS, pageSize=500)]
    while token := pages[-1].json().get("nextPageToken"):
        get(BINDINGS)
        pages.append(get(MEMBERSHIPS, pageToken=token))

    assert [len(ids(page)) for page in pages] == [10, 10, 5]
    assert {name for page in pages for name in ids(page)} == {cluster for cluster, _ in fleet.clusters()}
    assert ids(get(MEMBERSHIPS)) != ids(pages[0])


def test_a_mask_keeps_only_what_it_names(small_fleet, get):
    small_fleet.make_unreachable("us-east1")

    reply = get(MEMBERSHIPS, fields="resources(state/code,endpoint(kubernetesMetadata(nodeCount)))")

    assert reply.json() == {
        "resources": [{"state": {"code": "READY"}, "endpoint": {"kubernetesMetadata": {"nodeCount": 3}}}]
    }


@pytest.mark.parametrize("fields", ["unreachable", "scopes(nmae)", "scopes(name", "scopes,", "scopes)"])
def test_a_wrong_mask_is_refused(small_fleet, get, fields):
    assert get("global/scopes", fields=fields).json()["error"]["status"] == "INVALID_ARGUMENT"


def test_a_cluster_made_again_has_a_new_id_and_no_bindings(small_fleet, get):
    before = get(C).json()["uniqueId"]
    small_fleet.remove_cluster("c")
    assert get(C).json()["error"]["status"] == get(f"{C}/bindings").json()["error"]["status"] == "NOT_FOUND"

    small_fleet.add_cluster("c", "europe-west1")

    assert get(C).json()["uniqueId"] != before
    assert ids(get(BINDINGS), "membershipBindings") == ["a", "b"]


def test_an_unreachable_location_is_named_left_out_and_unavailable(small_fleet, get):
    fault = small_fleet.make_unreachable("europe-west1")

    assert (ids(get(MEMBERSHIPS)), get(BINDINGS).json()["unreachable"]) == (["a", "b"], ["europe-west1"])
    assert (get(C).status, get("us-east1/memberships/a").status) == (503, 200)
    fault.clear()
    assert ids(get(MEMBERSHIPS)) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("kind", "options", "status", "body"),
    [
        ("empty", {}, 200, "{}"),
        ("short", {"hide": ["a", "b", "c"]}, 200, "{}"),
        ("misspelt", {}, 200, '{"resource":.*'),
        ("unreachable", {"location": "us-east1", "entry": "?"}, 200, r'.*"unreachable":\["\?"\]}'),
        ("no-content", {}, 204, ""),
        ("empty-body", {}, 200, ""),
        ("html", {"status": 502}, 502, "<!DOCTYPE.*"),
        ("status", {"status": 429}, 429, ".*RESOURCE_EXHAUSTED.*"),
    ],
)
def test_a_fault_lasts_for_as_many_calls_as_asked(small_fleet, get, kind, options, status, body):
    sound = get(MEMBERSHIPS).data
    small_fleet.fail(kind, times=1, **options)

    reply = get(MEMBERSHIPS)

    assert reply.status == status
    assert re.fullmatch(body, reply.data.decode())
    assert get(MEMBERSHIPS).data == sound


def test_a_fault_can_be_kept_to_one_page_of_one_list(fleet_api, small_fleet, get):
    fleet_api.page_cap = 1
    small_fleet.fail("status", on="memberships", page=2)

    second_pages = [get(name, pageToken=get(name).json()["nextPageToken"]) for name in (MEMBERSHIPS, BINDINGS)]

    assert [page.status for page in second_pages] == [503, 200]


def test_direct_gets_tell_the_truth_while_lists_lie(small_fleet, get):
    small_fleet.fail("empty")
    assert get(C).json()["name"].endswith(C)


def test_a_list_can_carry_old_labels_while_a_direct_get_has_the_new_ones(small_fleet, get):
    for cluster in "abc":
        small_fleet.relabel(cluster, {"env": "new"})
    small_fleet.fail("stale", on="memberships", labels={"b": {}, "c": {"env": "old"}})

    listed = [item.get("labels") for item in get(MEMBERSHIPS).json()["resources"]]

    assert listed == [{"env": "new"}, None, {"env": "old"}]
    assert get(C).json()["labels"] == {"env": "new"}


def test_a_hang_holds_only_its_own_call_until_cleared(small_fleet, get):
    fault = small_fleet.fail("hang", on="memberships")
    with ThreadPoolExecutor() as pool:
        hung = pool.submit(get, MEMBERSHIPS)
        wait_for(lambda: fault.hits)
        assert (get(BINDINGS).status, hung.done()) == (200, False)
        small_fleet.heal()
        assert hung.result().status == 200


def test_names_can_carry_the_project_id(small_fleet, get):
    small_fleet.naming = "mixed"
    binding = get(BINDINGS).json()["membershipBindings"][0]
    assert (binding["name"].split("/")[1], binding["scope"].split("/")[1]) == ("123", small_fleet.project_id)


@pytest.mark.parametrize(("clusters", "scopes"), [(40, 8), (3, 20), (300, 30)])
def test_a_generated_fleet_has_the_size_asked_for_no_empty_scope_and_repeats(clusters, scopes):
    first, second = (populate(Fleet("123"), clusters, scopes, seed=5) for _ in range(2))

    assert (len(first.clusters()), len(first.scopes())) == (clusters, scopes)
    assert all(map(first.clusters, first.scopes()))
    assert list(first.items["bindings"]) == list(second.items["bindings"])
