"""What a bundle does to the objects of real API servers."""

import base64

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from sync.bundles.models.bundles import Delivery, InventoryItem, Revision
from sync.bundles.queries import status
from sync.fleet.models.history import Change
from sync.kube import apply
from sync.sandbox.kube import manifest
from sync.sandbox.web import json_reply
from tests.bundles.fixtures import A, B, autoscaler, crd, deployment, live, role_binding
from tests.processes import wait_for

RBAC = "rbac.authorization.k8s.io/v1"
ONE = {"scopes": ["web"]}  # cluster b alone


def uid(server, obj):
    return live(server, obj)["metadata"]["uid"]


def test_a_bundle_reaches_its_scope_and_no_other_cluster(world):
    settings = world.config_map(greeting="grüß {{ .Values.name }} ${HOME}")
    summary = world.apply([settings])
    assert (summary.status, summary.applied, summary.ready) == ("applied", 2, 2)
    assert live(world.a, settings)["data"] == live(world.c, settings)["data"] == settings["data"]
    assert live(world.b, settings) is None
    assert [entry["manager"] for entry in live(world.a, settings)["metadata"]["managedFields"]] == ["fleetui"]


def test_objects_are_written_in_order_and_removed_in_reverse(world):
    new, group = f"{world.ns}-new", f"{world.ns}.example.com"
    binding = role_binding(new, "", new) | {"kind": "ClusterRoleBinding"}
    ordered = [
        manifest("v1", "Namespace", new),
        manifest("v1", "ServiceAccount", "robot", new),
        crd(group),
        manifest(RBAC, "ClusterRole", new),
        binding,
        manifest("scheduling.k8s.io/v1", "PriorityClass", new, value=5),
        manifest(RBAC, "Role", "reader", new),
        role_binding("readers", new, "view"),
        manifest("networking.k8s.io/v1", "NetworkPolicy", "closed", new, spec={"podSelector": {}}),
        manifest("v1", "Secret", "token", new, stringData={"k": "v"}),
        manifest("v1", "ConfigMap", "settings", new),
        manifest(f"{group}/v1", "Widget", "first", new, spec={"size": 1}),
        manifest("coordination.k8s.io/v1", "Lease", "second", new),
        manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", new),
    ]
    assert world.apply(ordered[::-1], **ONE).status == "applied"
    kinds = [obj["kind"] for obj in ordered]
    assert [kind for _, kind, _ in world.history(B)] == kinds
    versions = [int(live(world.b, obj)["metadata"]["resourceVersion"]) for obj in ordered]
    assert versions[:12] == sorted(versions[:12]) and versions[-1] == max(versions)

    world.apply([world.config_map()], **ONE)
    assert [kind for outcome, kind, _ in world.history(B) if outcome == "deleted"] == [
        kind for kind in kinds[::-1] if kind not in ("Namespace", "CustomResourceDefinition")
    ]


def test_a_new_revision_writes_only_what_differs(world):
    first, second = world.config_map("first"), world.config_map("second")
    world.apply([first, second], **ONE)
    world.gateway.calls.clear()
    world.apply([first, world.config_map("second", z="2")], **ONE)
    assert [(call.method, call.path.rpartition("/")[2]) for call in world.gateway.calls] == [
        ("GET", "second"),
        ("PATCH", "second"),
    ]
    revisions = [live(world.b, obj)["metadata"]["annotations"]["fleetui/revision"] for obj in (first, second)]
    assert revisions == ["1", "2"]
    assert live(world.b, second)["data"] == {"z": "2"}
    assert "+  z: '2'" in Change.objects.latest("pk").diff


def test_an_unchanged_bundle_costs_no_request_and_a_check_one_for_each_kind_and_namespace(world):
    objects = [world.config_map(f"map-{n}") for n in range(10)]
    objects += [manifest("coordination.k8s.io/v1", "Lease", f"lease-{n}", world.ns) for n in range(5)]
    world.apply(objects, **ONE)
    world.apply([world.config_map("other")], "other", **ONE)
    world.gateway.calls.clear()
    assert world.apply(objects, **ONE).revision == 1
    world.retry()
    assert not world.gateway.calls
    world.check()
    assert sorted(call.path.rpartition("/")[2] for call in world.gateway.calls) == ["configmaps", "leases"]


@pytest.mark.parametrize("manager", ["kubectl-edit", "k9s"])
def test_a_drift_check_repairs_edits_and_deletions(world, manager):
    edited, deleted, stripped, touched = objects = [world.config_map(name) for name in ("e", "d", "s", "t")]
    world.apply(objects, **ONE)

    def patch(obj, body):
        world.b.call("PATCH", f"{world.b.path(obj)}?fieldManager={manager}", body)

    patch(edited, {"data": {"x": "edited"}})
    patch(stripped, {"metadata": {"labels": None, "annotations": None}})
    patch(touched, {"metadata": {"annotations": {"note": "mine"}}})
    world.b.call("DELETE", world.b.path(deleted))
    world.gateway.calls.clear()
    world.check()
    assert [live(world.b, obj)["data"] for obj in objects] == [{"x": "1"}] * 4
    assert live(world.b, stripped)["metadata"]["labels"]["fleetui/bundle"] == "base"
    assert live(world.b, touched)["metadata"]["annotations"]["note"] == "mine"
    assert {call.path.rpartition("/")[2] for call in world.writes()} == {"e", "d", "s"}
    world.gateway.calls.clear()
    world.check()
    assert len(world.gateway.calls) == 1


def test_create_writes_only_an_absent_object(world):
    create = {"fleetui/strategy": "create"}
    world.b.apply(world.config_map("theirs", x="theirs"))
    world.apply([world.config_map("ours", create), world.config_map("theirs", create)], **ONE)
    summary = world.apply([world.config_map("ours", create, x="2"), world.config_map("theirs", create)], **ONE)
    assert summary.status == "applied"
    assert [live(world.b, world.config_map(name))["data"]["x"] for name in ("ours", "theirs")] == ["1", "theirs"]
    world.apply([world.config_map("else")], **ONE)
    assert live(world.b, world.config_map("ours")) is None
    assert live(world.b, world.config_map("theirs"))


def test_replace_updates_the_whole_object(world):
    settings = world.config_map(annotations={"fleetui/strategy": "replace"})
    world.apply([settings], **ONE)
    before = uid(world.b, settings)
    world.b.call("PATCH", world.b.path(settings), {"data": {"extra": "1"}})
    world.check()
    assert (live(world.b, settings)["data"], uid(world.b, settings)) == ({"x": "1"}, before)


def test_an_object_that_was_replaced_can_go_back_to_being_applied(world):
    replace = {"fleetui/strategy": "replace"}
    for objects in ([world.config_map(annotations=replace)], [world.config_map(annotations=replace, x="2", z="2")]):
        world.apply(objects, **ONE)
    assert world.apply([world.config_map(x="3")], **ONE).status == "applied"
    assert live(world.b, world.config_map())["data"] == {"x": "3"}


def test_recreate_changes_an_immutable_object_and_an_invalid_manifest_never_costs_it(world):
    def frozen(**data):
        return world.config_map(annotations={"fleetui/strategy": "recreate"}, **data) | {"immutable": True}

    world.apply([frozen(x="1")], **ONE)
    first = uid(world.b, frozen())
    assert world.apply([frozen(**{"not a key": "2"})], **ONE).status == "stopped"
    assert world.apply([frozen(x="2") | {"misspelt": 1}], **ONE).status == "stopped"
    assert uid(world.b, frozen()) == first
    assert world.apply([frozen(x="2")], **ONE).status == "applied"
    assert live(world.b, frozen())["data"] == {"x": "2"}
    assert world.history(B)[-1][0] == "recreated"


def test_an_immutable_object_is_not_recreated_unasked(world):
    frozen = world.config_map() | {"immutable": True}
    world.apply([frozen], **ONE)
    assert world.apply([frozen | {"data": {"x": "2"}}], **ONE).status == "stopped"
    assert live(world.b, frozen)["data"] == {"x": "1"}


def test_a_binding_whose_role_changed_is_recreated_unless_the_new_one_is_invalid(world):
    edit, view = (role_binding("team", world.ns, role) for role in ("edit", "view"))
    world.apply([edit], **ONE)
    assert world.apply([view | {"subjects": [{"kind": "Martian", "name": "x"}]}], **ONE).status == "stopped"
    assert live(world.b, edit)["roleRef"]["name"] == "edit"
    assert world.apply([view], **ONE).status == "applied"
    assert live(world.b, edit)["roleRef"]["name"] == "view"


def test_a_missing_namespace_is_waited_for_and_never_created(world):
    namespace = manifest("v1", "Namespace", f"{world.ns}-later")
    settings = manifest("v1", "ConfigMap", "settings", f"{world.ns}-later")
    assert world.apply([settings], **ONE).counts == {"waiting": 1}
    assert live(world.b, namespace) is None
    world.retry()
    assert len(world.history(B)) == 1
    world.b.apply(namespace)
    world.retry()
    assert status.summary("base").status == "applied"


def test_an_object_of_someone_else_is_a_conflict_for_that_object_alone(world):
    theirs, ours = world.config_map("theirs", x="theirs"), world.config_map("ours")
    world.b.apply(theirs)
    summary = world.apply([manifest("v1", "Namespace", world.ns), world.config_map("theirs"), ours], **ONE)
    assert (summary.status, summary.counts) == ("incomplete", {"conflict": 1})
    assert [call.path.rpartition("/")[2] for call in world.writes()] == ["ours"]
    assert world.apply([ours], **ONE).status == "applied"
    assert live(world.b, theirs)["data"] == {"x": "theirs"}


def test_adopting_removes_the_fields_that_kubectl_left(world):
    made = world.config_map(x="0", y="2")
    world.b.call("POST", f"/api/v1/namespaces/{world.ns}/configmaps?fieldManager=kubectl-create", made)
    before = uid(world.b, made)
    assert world.apply([world.config_map(x="1")], adopt=True, **ONE).status == "applied"
    assert (live(world.b, made)["data"], uid(world.b, made)) == ({"x": "1"}, before)


def test_fields_that_stay_are_reported_with_their_manager(world):
    world.b.apply(world.config_map(y="2"), manager="some-controller")
    world.apply([world.config_map(x="1")], adopt=True, **ONE)
    assert InventoryItem.objects.get().reason == "it also has fields set by some-controller"


def test_an_autoscaler_and_a_role_aggregator_are_left_alone(world):
    app = deployment("app", world.ns)
    rule = {"clusterRoleSelectors": [{"matchLabels": {"part-of": world.ns}}]}
    role = manifest(RBAC, "ClusterRole", world.ns, aggregationRule=rule, rules=[])
    world.apply([app, role], **ONE)
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    world.b.apply(manifest(RBAC, "ClusterRole", world.ns, rules=rules), manager="clusterrole-aggregation-controller")
    world.b.apply(autoscaler(app))
    world.b.call("PATCH", f"{world.b.path(app)}/scale?fieldManager=kube-controller-manager", {"spec": {"replicas": 5}})
    world.gateway.calls.clear()
    world.check()
    assert not world.writes()
    assert world.apply([deployment("app", world.ns, image="example.com/app:2"), role], **ONE).status == "applied"
    spec = live(world.b, app)["spec"]
    assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["image"]) == (5, "example.com/app:2")
    assert live(world.b, role)["rules"] == rules


def test_a_field_that_a_controller_took_is_a_conflict_until_forced(world):
    world.apply([world.config_map()], **ONE)
    world.b.apply(world.config_map(x="theirs"), manager="argocd-controller")
    world.check()
    assert ".data.x (argocd-controller)" in Delivery.objects.get().reason
    assert live(world.b, world.config_map())["data"] == {"x": "theirs"}
    assert world.apply([world.config_map()], force_conflicts=True, **ONE).status == "applied"
    assert live(world.b, world.config_map())["data"] == {"x": "1"}


def test_applied_and_ready_are_separate_facts(world):
    app = deployment("app", world.ns)
    summary = world.apply([app], **ONE)
    assert (summary.status, summary.applied, summary.ready) == ("applied", 1, 0)
    counts = dict.fromkeys(["observedGeneration", "replicas", "updatedReplicas", "readyReplicas"], 1)
    world.b.call("PATCH", f"{world.b.path(app)}/status", {"status": counts | {"availableReplicas": 1}})
    world.gateway.calls.clear()
    world.retry()
    assert (status.summary("base").ready, len(world.gateway.calls)) == (1, 1)


def test_a_kind_that_the_cluster_lacks_is_rejected_until_its_crd_arrives(world):
    group = f"{world.ns}.example.com"
    widget = manifest(f"{group}/v1", "Widget", world.ns, "ignored")
    assert world.apply([widget], **ONE).status == "stopped"
    assert "does not serve Widget" in Delivery.objects.get().reason
    world.apply([crd(group, scope="Cluster")], "crds", **ONE)
    world.retry()
    assert status.summary("base").status == "applied"
    assert InventoryItem.objects.get(kind="Widget").namespace == ""


def test_a_deleted_crd_comes_back_with_its_objects(world):
    group = f"{world.ns}.example.com"
    widget = manifest(f"{group}/v1", "Widget", "one", world.ns)
    world.apply([crd(group), widget], **ONE)
    world.b.call("DELETE", world.b.path(crd(group)))
    wait_for(lambda: live(world.b, crd(group)) is None)
    world.check()
    assert live(world.b, widget)


def test_a_job_that_cleans_itself_up_runs_once_on_each_cluster(world):
    pod = {"restartPolicy": "Never", "containers": [{"name": "once", "image": "example.com/once:1"}]}
    job = manifest("batch/v1", "Job", "once", world.ns, spec={"ttlSecondsAfterFinished": 0, "template": {"spec": pod}})
    world.apply([job], **ONE)
    world.b.call("DELETE", f"{world.b.path(job)}?propagationPolicy=Background")
    for _ in range(2):
        world.check()
    assert live(world.b, job) is None and status.summary("base").ready == 1
    world.update_cluster(B, uid="recreated")
    world.run()
    assert live(world.b, job)


def test_webhooks_wait_while_anything_before_them_is_rejected(world):
    webhook = manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", world.ns)
    world.apply([deployment("app", world.ns, replicas=-1), webhook], **ONE)
    assert live(world.b, webhook) is None


def test_secret_values_are_stored_and_shown_nowhere(world):
    def secret(**values):
        return manifest("v1", "Secret", "token", world.ns, stringData=values)

    world.apply([secret(password="first-hunter2", dropped="x")], **ONE)
    world.apply([secret(password="second-hunter2")], **ONE)
    assert live(world.b, secret())["data"] == {"password": base64.b64encode(b"second-hunter2").decode()}
    assert "+  password: '*** (new)'" in Change.objects.latest("pk").diff

    quoting = {"kind": "Status", "reason": "Invalid", "message": "denied: third-hunter2 (dGhpcmQtaHVudGVyMg==) is weak"}
    world.gateway.intercept = lambda call: json_reply(quoting, 422) if call.writes else None
    world.apply([secret(password="third-hunter2")], **ONE)
    assert Delivery.objects.get().reason.endswith("denied: *** (***) is weak")
    stored = str([list(model.objects.values()) for model in (Change, Delivery, InventoryItem, Revision)])
    assert "hunter2" not in stored and "aHVudGVy" not in stored


def test_each_write_is_a_span(world, monkeypatch):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(apply, "_tracer", provider.get_tracer("test"))
    world.submit([world.config_map()])
    world.step()
    assert [dict(span.attributes) for span in spans.get_finished_spans()] == [
        {"cluster": A, "kind": "ConfigMap", "namespace": world.ns, "name": "settings", "outcome": "created"}
    ]
