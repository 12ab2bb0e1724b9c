"""Bundles among the people, programs and admission checks that act on the same objects."""

import base64

import pytest

from sync.bundles.actions import control, submit
from sync.bundles.core.content import Content
from sync.bundles.delivery import dry_run
from sync.bundles.models.bundles import Delivery
from sync.bundles.queries import preview, status
from sync.sandbox.kube import manifest
from sync.sandbox.process import LOOPBACK, free_port
from sync.sandbox.web import json_reply
from tests.bundles.fixtures import A, B, annotated, autoscaler, crd, deployment, live
from tests.processes import wait_for

ONE = {"scopes": ["web"]}  # cluster b alone
CA = base64.b64encode(b"issued").decode()


def patch(world, obj, manager, body, subresource=""):
    world.b.call("PATCH", f"{world.b.path(obj)}{subresource}?fieldManager={manager}", body)


def create(world, obj, manager="kubectl-create"):
    world.b.call("POST", f"{world.b.path(obj).rpartition('/')[0]}?fieldManager={manager}", obj)


def server_diff(objects, **options):
    number = submit.request_dry_run("base", Content(objects, **options), submit.choose_target("base", ["web"]), "me")
    dry_run.run(number)
    return preview.server_side(number).groups[0].entries


def changed_lines(entry):
    return [line for line in entry.diff.splitlines() if line[0] in "+-"]


def webhook(world, policy, **config):
    """For the ConfigMaps of the test's namespace. Nothing listens at its address."""
    hook = {
        "name": f"{world.ns}.example.com",
        "clientConfig": {"url": f"https://{LOOPBACK}:{free_port()}/", **config},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["*"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": world.ns}},
        "failurePolicy": policy,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", world.ns, webhooks=[hook])


def wait_until_blocked(world):
    path = f"{world.b.path(world.config_map())}?dryRun=All"
    wait_for(lambda: world.b.request("PATCH", path, {"data": {"x": "probe"}}).status != 200)


def service(world, port):
    return manifest("v1", "Service", "web", world.ns, spec={"ports": [{"name": "http", "port": port}]})


@pytest.mark.parametrize("mended", [True, False], ids=["mended", "dropped"])
def test_a_bundle_gets_past_its_own_broken_webhook(world, mended):
    world.apply([world.config_map(), webhook(world, "Fail")], **ONE)
    wait_until_blocked(world)
    objects = [world.config_map(x="2"), *[webhook(world, "Ignore")] * mended]
    assert [(entry.outcome, entry.unvalidated) for entry in server_diff(objects)] == [
        ("updated", True),
        ("updated" if mended else "deleted", False),
    ]
    world.apply(objects, **ONE)
    wait_for(lambda: world.retry() or status.summary("base").status == "applied")
    assert live(world.b, world.config_map())["data"] == {"x": "2"}


def test_a_revision_can_loosen_its_own_admission_policy(world):
    version, hook = "admissionregistration.k8s.io/v1", webhook(world, "Fail")["webhooks"][0]
    constraints = {"resourceRules": hook["rules"], "namespaceSelector": hook["namespaceSelector"]}
    rule = {"matchConstraints": constraints, "validations": [{"expression": "false"}]}

    def objects(value, action):
        enforced = {"policyName": world.ns, "validationActions": [action]}
        return [
            world.config_map(x=value),
            manifest(version, "ValidatingAdmissionPolicy", world.ns, spec=rule),
            manifest(version, "ValidatingAdmissionPolicyBinding", f"{world.ns}-binding", spec=enforced),
        ]

    assert world.apply(objects("1", "Deny"), **ONE).status == "applied"
    wait_until_blocked(world)
    world.apply(objects("2", "Audit"), **ONE)
    wait_for(lambda: world.retry() or live(world.b, world.config_map())["data"] == {"x": "2"})
    assert status.summary("base").status == "applied"


def test_the_broken_webhook_of_someone_else_is_waited_for(world):
    world.apply([world.config_map()], **ONE)
    world.b.apply(webhook(world, "Fail"))
    wait_until_blocked(world)
    assert world.apply([world.config_map(x="2")], **ONE).counts == {"waiting": 1}
    assert "failed calling webhook" in Delivery.objects.get().reason


def test_a_500_is_an_outage_and_the_rollout_goes_on(world):
    fault = json_reply({"kind": "Status", "code": 500, "message": "etcdserver: request timed out"}, 500)
    world.gateway.intercept = lambda call: fault if call.cluster == A and call.writes else None
    assert world.apply([world.config_map()]).counts == {"unreachable": 1, "applied": 1}


def test_a_bad_manifest_is_a_rejection_even_where_kubernetes_answers_500(world):
    for faulty in (
        world.config_map() | {"misspelt": 1},
        world.config_map() | {"data": {"x": 1}},
        manifest("v1", "ResourceQuota", "quota", world.ns, spec={"hard": {"cpu": "plenty"}}),
        manifest("v1", "Service", "web", world.ns, spec={"ports": [{"port": 80}, {"port": 80}]}),
        manifest("v1", "Service", "web", world.ns, spec={"ports": [{"port": 80.5}]}),
        world.config_map() | {"binaryData": {"x": "not base64"}},
        manifest("coordination.k8s.io/v1", "Lease", "big", world.ns, spec={"holderIdentity": "x" * 1_322_600})
        | {"metadata": {"name": "big", "namespace": world.ns, "annotations": {"x": "x" * 250_000}}},
    ):
        assert world.apply([faulty], **ONE).counts == {"rejected": 1}, Delivery.objects.get().reason


def test_what_a_program_of_any_name_filled_in_stays(world):
    secret, hooks = manifest("v1", "Secret", "tls", world.ns), webhook(world, "Ignore", caBundle="Cg==")
    for obj in (secret, hooks):
        create(world, obj)
    patch(world, secret, "gatekeeper", {"data": {"tls.crt": CA}})
    filled = live(world.b, hooks)["webhooks"]
    filled[0]["clientConfig"]["caBundle"] = CA
    patch(world, hooks, "gatekeeper", {"webhooks": filled})
    assert world.apply([secret, hooks], adopt=True, **ONE).counts == {"conflict": 1}
    assert live(world.b, secret)["data"] == {"tls.crt": CA} and live(world.b, hooks)["webhooks"] == filled

    world.apply([secret, hooks], adopt=True, force_conflicts=True, **ONE)
    assert world.apply([secret, hooks], **ONE).status == "applied"
    patch(world, hooks, "gatekeeper", {"webhooks": filled})
    world.check()
    assert "caBundle (gatekeeper)" in Delivery.objects.get(state="conflict").reason
    assert live(world.b, secret)["data"] == {"tls.crt": CA} and live(world.b, hooks)["webhooks"] == filled


def test_replicas_are_a_conflict_unless_an_autoscaler_has_them(world):
    app = deployment("app", world.ns)
    world.apply([app], **ONE)
    patch(world, app, "night-script", {"spec": {"replicas": 2}}, "/scale")
    world.check()
    assert ".spec.replicas (night-script)" in Delivery.objects.get(state="conflict").reason
    world.b.apply(autoscaler(app))
    patch(world, app, "kube-controller-manager", {"spec": {"replicas": 5}}, "/scale")
    world.check()
    assert status.summary("base").status == "applied"
    world.b.call("DELETE", world.b.path(autoscaler(app)))
    world.check()
    assert status.summary("base").counts == {"conflict": 1} and live(world.b, app)["spec"]["replicas"] == 5


@pytest.mark.parametrize(("owners", "replicas"), [([], 1), (["ScaledObject"], 0)])
def test_only_an_autoscaler_that_can_scale_to_zero_keeps_a_workload_there(world, owners, replicas):
    app = deployment("app", world.ns)
    scaler = autoscaler(app)
    references = [{"apiVersion": "keda.sh/v1alpha1", "kind": kind, "name": "app", "uid": "1"} for kind in owners]
    world.b.apply(scaler | {"metadata": scaler["metadata"] | {"ownerReferences": references}})
    world.apply([app], **ONE)
    patch(world, app, "keda", {"spec": {"replicas": 0}}, "/scale")
    world.check()
    assert live(world.b, app)["spec"]["replicas"] == replicas


def test_the_dry_run_of_an_adoption_shows_what_it_removes_and_no_more(world):
    app = deployment("app", world.ns)
    by_hand = deployment("app", world.ns)
    by_hand["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "DEBUG", "value": "on"}]
    for obj in (world.config_map(v="1", extra="2"), by_hand, service(world, 8080)):
        create(world, obj)
    patch(world, world.config_map(), "some-program", {"data": {"theirs": "3"}})
    objects = [world.config_map(v="1"), service(world, 80), app]
    settings, web, workload = server_diff(objects, adopt=True)
    assert (settings.reason, changed_lines(settings)) == ("it is adopted", ["-  extra: '2'"])
    assert [line.split()[-1] for line in changed_lines(web)] == ["8080", "80", "8080", "80"]
    assert [line.strip("+- ") for line in changed_lines(workload) if "image" not in line] == [
        "env:",
        "name: DEBUG",
        "value: 'on'",
    ]
    assert not world.writes()
    assert world.apply(objects, adopt=True, **ONE).status == "applied"
    assert live(world.b, objects[0])["data"] == {"v": "1", "theirs": "3"}


@pytest.mark.parametrize("then", ["check", "revision"])
def test_an_edited_list_key_is_repaired_and_an_addition_stays(world, then):
    web = service(world, 80)
    world.apply([web], **ONE)
    patch(world, web, "kubectl-edit", {"spec": service(world, 8080)["spec"], "metadata": {"labels": {"mine": "yes"}}})
    if then == "revision":
        world.submit([annotated(web, {"note": "new"})], **ONE)
    world.check()
    assert status.summary("base").status == "applied"
    assert [port["port"] for port in live(world.b, web)["spec"]["ports"]] == [80]
    assert live(world.b, web)["metadata"]["labels"]["mine"] == "yes"


def test_a_list_key_that_a_program_changed_is_a_conflict_and_a_renamed_container_is_not_doubled(world):
    web, app = service(world, 80), deployment("app", world.ns)
    world.apply([web, app], **ONE)
    patch(world, web, "mesh", {"spec": service(world, 8080)["spec"]})
    patch(world, app, "k9s", {"spec": {"template": {"spec": {"containers": [{"name": "other", "image": "x"}]}}}})
    world.check()
    assert "(mesh)" in Delivery.objects.get(state="conflict").reason
    assert [each["name"] for each in live(world.b, app)["spec"]["template"]["spec"]["containers"]] == ["app"]
    assert world.apply([web, app], force_conflicts=True, **ONE).status == "applied"


@pytest.mark.parametrize("scope", ["Namespaced", "Cluster"])
def test_an_operator_stays_until_its_resources_have_gone(world, scope):
    group, operator = f"{world.ns}.example.com", deployment("operator", world.ns)
    widget = manifest(f"{group}/v1", "Widget", "a", world.ns)
    world.apply([operator, crd(group, scope=scope), widget], **ONE)
    patch(world, widget, "operator", {"metadata": {"finalizers": ["example.com/clean-up"]}})
    control.delete("base", "me")
    world.run()
    assert live(world.b, operator)
    patch(world, widget, "operator", {"metadata": {"finalizers": None}})
    world.retry()
    assert live(world.b, operator) is None


def test_what_admission_reads_is_written_before_what_it_judges(world):
    limits = {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}
    pod = manifest("v1", "Pod", "a", world.ns, spec=deployment("a", "")["spec"]["template"]["spec"])
    account = manifest("v1", "ServiceAccount", "default", world.ns)
    world.apply([pod, account, manifest("v1", "LimitRange", "z", world.ns, spec=limits)], **ONE)
    assert [kind for _, kind, _ in world.history(B)] == ["ServiceAccount", "LimitRange", "Pod"]


@pytest.mark.parametrize(("before", "after"), [("Namespaced", "Cluster"), ("Cluster", "Namespaced")])
def test_objects_follow_a_crd_that_changes_its_scope(world, before, after):
    group = f"{world.ns}.example.com"
    root = f"/apis/{group}/v1"
    world.b.apply(crd(group, scope=before))
    wait_for(lambda: world.b.get(f"{root}/widgets"))
    world.apply([manifest(f"{group}/v1", "Widget", name, world.ns) for name in "ab"], **ONE)
    world.b.call("DELETE", world.b.path(crd(group)))
    wait_for(lambda: live(world.b, crd(group)) is None)
    world.b.apply(crd(group, scope=after))
    wait_for(lambda: (world.b.get(root) or {}).get("resources") and world.b.get(f"{root}/widgets"))
    world.check()
    assert "not connected" not in Delivery.objects.get().reason
    world.retry()
    assert status.summary("base").status == "applied" and world.b.items(f"{root}/widgets").keys() == {"a", "b"}


def test_an_exported_object_loses_its_owner_and_argo_cds_mark(world):
    exported = world.config_map(annotations={"argocd.argoproj.io/tracking-id": "app:/ConfigMap:x/settings"})
    exported["metadata"]["ownerReferences"] = [{"apiVersion": "v1", "kind": "Pod", "name": "gone", "uid": "1"}]
    world.apply([exported], **ONE)
    metadata = live(world.b, exported)["metadata"]
    assert "ownerReferences" not in metadata and "argocd" not in str(metadata["annotations"])
