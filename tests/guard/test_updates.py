"""A label, a new binding or a repair is a removal exactly when it loses something."""

import pytest

from sync.access.actions import grants
from sync.access.core.terms import RequestedGrant
from sync.bundles import revisions
from sync.bundles.core.content import Content, Target
from sync.bundles.targets import ensure_targets_current
from sync.common.core.errors import Refused
from sync.fleet.models.history import Change
from sync.guard import lookups, passes, state
from sync.guard.actions import approvals, controls
from sync.guard.queries.prune import preview
from sync.guard.queries.status import status
from sync.kube.client import Kube, KubeError
from sync.sandbox import upstream
from sync.sandbox.argo import GROUP, RULES, Argo, cluster_generator, plugin_generator
from sync.sandbox.kube import manifest
from tests.argo.applications import add_application
from tests.processes import wait_for

ENV = "label.fleetui/env"
IDS = [f"n{number:02}" for number in range(40)]
NAMES = [f"{each}.us-east1.123" for each in IDS]
PROD = 12


@pytest.fixture
def labelled(world, fleet):
    """Forty clusters in scope pay. The first twelve have env=prod."""
    for scope in ("pay", "pci"):
        fleet.add_scope(scope)
    for number, name in enumerate(IDS):
        fleet.add_cluster(name, "us-east1")
        fleet.relabel(name, {"env": "prod" if number < PROD else "dev"})
        fleet.bind(name, "pay")
    fleet.bind(IDS[-1], "pci")
    world.sync()
    return fleet


@pytest.fixture
def deploy(world, idle_argo):
    def add(name, generator, clusters, argo=idle_argo):
        owner = argo.add_application_set(name, generator)
        for cluster in clusters:
            add_application(world, owner, cluster)

    return add


@pytest.fixture
def prod(labelled, deploy):
    """With a set that has an Application on each of the twelve."""
    deploy("policies", cluster_generator({ENV: "prod"}), NAMES[:PROD])
    return labelled


def relabel(fleet, count, **labels):
    for name in IDS[:count]:
        fleet.relabel(name, labels)


def on_secrets(world):
    """How many Secrets still have env=prod."""
    return sum(each["metadata"]["labels"].get(ENV) == "prod" for each in world.secrets().values())


def states(world):
    return [item.state for item in preview().removals]


def without(label):
    return {"clusters": {"selector": {"matchExpressions": [{"key": label, "operator": "DoesNotExist"}]}}}


def test_a_mass_relabel_is_held_and_worded_as_an_operator_would(world, prod):
    relabel(prod, PROD, env="production", team="a")
    world.settle()
    assert (on_secrets(world), status().fleets[0].held) == (PROD, PROD)
    assert preview().summaries == [
        "env: prod to production on 12 clusters deletes 12 Applications with their workloads"
    ]
    assert world.labels(NAMES[0])["label.fleetui/team"] == "a", "the harmless label went at once"
    world.approve()
    world.sync()
    assert (on_secrets(world), world.removals()) == (0, {})


def test_one_relabel_needs_two_polls_the_grace_period_and_a_direct_get(world, prod):
    relabel(prod, 1, env="dev")
    world.sync(3)
    assert (on_secrets(world), states(world)) == (PROD, ["pending"])
    prod.fail("status", on="get-membership")
    world.settle()
    assert on_secrets(world) == PROD
    prod.heal()
    world.sync()
    assert (on_secrets(world), world.removals()) == (PROD - 1, {})


def test_the_limit_remembers_relabels_of_a_few_clusters_at_a_time(world, prod):
    for count in (3, 6):
        relabel(prod, count, env="dev")
        world.settle()
    world.wait(hours=2)
    world.settle()
    assert (on_secrets(world), [item.hold for item in preview().removals]) == (PROD - 3, ["limit"] * 3)


def test_in_no_prune_even_one_relabel_is_held(world, prod):
    controls.set_mode("no-prune", "operator")
    relabel(prod, 1)
    world.settle()
    assert (on_secrets(world), states(world)) == (PROD, ["held"])


def test_a_list_with_an_old_value_removes_nothing_even_if_approved(world, prod):
    prod.fail("stale", on="memberships", labels={name: {"env": "staging"} for name in IDS[:PROD]})
    world.settle()
    world.approve()
    world.settle()
    assert (on_secrets(world), set(states(world))) == (PROD, {"held"})
    assert all("out of date" in item.evidence for item in preview().removals)


def test_memberships_that_are_registered_again_without_labels_are_held(world, prod):
    for name in IDS[:PROD]:
        prod.remove_cluster(name, keep_bindings=True)
        prod.add_cluster(name, "us-east1")
    world.settle()
    assert (on_secrets(world), states(world)) == (PROD, ["held"] * PROD)


@pytest.mark.parametrize("labels", [{"env": "prod"}, {}])
def test_a_database_that_is_behind_the_secrets_writes_no_old_label_back(world, labelled, monkeypatch, labels):
    labelled.relabel(IDS[-1], labels)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("sync.guard.state.save", lambda *_: exit())
        world.sync()
    world.writes()
    world.wait(hours=1)
    state.distrust_if_old(world.ahead / 2)
    labelled.fail("status")
    world.sync(2)
    assert world.writes() == []
    assert world.ask(details=True).json()["output"]["parameters"][-1]["labels"] == labels


def test_a_label_on_a_secret_changes_only_on_a_poll_that_vouches_for_its_cluster(world, labelled):
    world.edit(NAMES[0], metadata={"labels": {ENV: None, "scope.fleetui/pay": None}})
    world.writes()
    labelled.make_unreachable("us-east1")
    world.sync()
    assert world.writes() == []
    labelled.heal()
    world.sync()
    assert world.labels(NAMES[0]).keys() >= {ENV, "scope.fleetui/pay"}


def test_a_freeze_lists_what_it_holds_back_and_lets_a_repair_through(world, prod):
    controls.freeze("operator")
    relabel(prod, 1, env="dev")
    prod.relabel(IDS[-1], {"env": "prod"})
    world.settle()
    assert (on_secrets(world), states(world), preview().damage.workloads_deleted) == (PROD + 1, ["blocked"], 1)


def test_a_binding_that_a_set_excludes_waits(world, labelled, deploy):
    deploy("general", without("scope.fleetui/pci"), NAMES[:-1])
    controls.freeze("operator")
    labelled.bind(IDS[0], "pci")
    world.settle()
    assert preview().summaries == [f"binding {NAMES[0]} to pci deletes 1 Application with its workloads"]
    assert (world.listed("pci"), "scope.fleetui/pci" in world.labels(NAMES[0])) == ([NAMES[-1]], False)
    controls.unfreeze("operator")
    world.sync()
    assert (world.listed("pci"), world.removals()) == ([NAMES[0], NAMES[-1]], {})


def test_repairing_a_hand_edit_that_an_application_rests_on_is_a_removal(world, prod, deploy):
    world.edit(NAMES[-1], metadata={"labels": {ENV: "prod"}})
    deploy("policies", cluster_generator({ENV: "prod"}), NAMES[-1:])
    prod.relabel(IDS[-1], {"env": "dev", "team": "a"})
    world.sync(2)
    assert (on_secrets(world), [item.kind for item in preview().removals]) == (PROD + 1, ["repair"])
    world.settle()
    assert (on_secrets(world), world.removals()) == (PROD, {})


def test_a_new_scope_does_not_answer_unseen_for_a_set_that_has_applications(world, labelled, deploy):
    deploy("moved", plugin_generator("123", "next"), NAMES[:2])
    labelled.add_scope("next")
    labelled.bind(IDS[0], "next")
    world.settle()
    assert (world.listed("next"), [loss.cluster for loss in preview().removals[0].applications]) == (409, [NAMES[1]])
    labelled.bind(IDS[1], "next")
    world.sync()
    assert (world.listed("next"), world.removals()) == (NAMES[:2], {})


def test_a_held_relabel_goes_once_the_set_accepts_the_new_value(world, prod, idle_argo):
    relabel(prod, PROD, env="production")
    world.sync()
    either = {"key": ENV, "operator": "In", "values": ["prod", "production"]}
    idle_argo.add_application_set("policies", {"clusters": {"selector": {"matchExpressions": [either]}}})
    world.wait(minutes=5)
    passes.scheduled_pass("123")
    assert (on_secrets(world), world.removals()) == (0, {})


def test_without_the_right_to_list_sets_a_label_that_changes_or_goes_is_a_removal(world, labelled):
    upstream.revoke(world.hub, world.namespace, "argo")
    relabel(labelled, PROD, team="a")
    labelled.bind(IDS[0], "pci")
    world.settle()
    assert (on_secrets(world), states(world), preview().damage) == (PROD, ["held"] * PROD, None)
    assert world.labels(NAMES[0]).keys() >= {"label.fleetui/team", "scope.fleetui/pci"}


def test_nothing_is_lost_while_argo_cannot_be_read(world, prod, monkeypatch):
    relabel(prod, PROD, env="production")
    world.settle()
    world.approve()
    request = Kube.request

    def failing(kube, method, path, **options):
        if GROUP in path:
            raise KubeError("etcd is slow", 500, {"kind": "Status"})
        return request(kube, method, path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Kube, "request", failing)
        prod.bind(IDS[20], "pci")
        world.settle()
        assert (on_secrets(world), world.listed("pci"), "etcd is slow" in preview().unknown) == (PROD, NAMES[-1:], True)
    world.sync()
    assert (on_secrets(world), len(world.listed("pci")), world.removals()) == (0, 2, {})


def test_sets_in_other_namespaces_count_where_the_rights_allow(world, labelled, deploy, configure, tmp_path):
    team = world.hub.apply(manifest("v1", "Namespace", f"{world.namespace}-team"))["metadata"]["name"]
    deploy("theirs", cluster_generator({ENV: "prod"}), NAMES[:PROD], Argo(world.hub, team, tmp_path))
    role = {"apiGroup": upstream.RBAC, "kind": "Role", "name": "read"}
    subjects = [{"kind": "User", "name": upstream.user(world.namespace)}]
    world.hub.apply(manifest(f"{upstream.RBAC}/v1", "Role", "read", team, rules=RULES))
    world.hub.apply(manifest(f"{upstream.RBAC}/v1", "RoleBinding", "read", team, roleRef=role, subjects=subjects))
    configure(FLEETUI_APPLICATIONSET_NAMESPACES=team)
    relabel(labelled, 1)
    wait_for(lambda: world.sync() and not preview().unknown)
    [loss] = preview().removals[0].applications
    assert (loss.application, preview().namespaces) == (f"{team}/theirs-{NAMES[0]}", [world.namespace, team])


def test_a_set_that_calls_from_an_unreadable_namespace_makes_the_effect_unknown(world, labelled):
    body = {"applicationSetName": "elsewhere", "input": {"parameters": {"fleetProjectNumber": "123", "details": True}}}
    world.post(body, user_agent="argocd-applicationset")
    relabel(labelled, PROD)
    world.settle()
    assert (on_secrets(world), "elsewhere" in preview().unknown) == (PROD, True)


def test_bundles_that_follow_labels_share_the_limit(world, labelled):
    content = Content([manifest("v1", "ConfigMap", "settings", "default")])
    revisions.store("base", content, Target(selector="env=prod"), "operator")
    for count in (3, 6):
        relabel(labelled, count, env="dev")
        world.settle()
        ensure_targets_current()
    assert (on_secrets(world), states(world)) == (PROD - 3, ["held"] * 3)
    assert preview().summaries == ["env: prod to dev on 3 clusters removes bundle base"]


def test_grants_that_follow_labels_share_the_limit_until_they_are_revoked(world, labelled):
    request = RequestedGrant("pay", "view", groups=["team"], cluster_wide=True, selector="env=prod")
    grants.add(request, "deployer")
    relabel(labelled, 6, env="dev")
    world.settle()
    assert (on_secrets(world), states(world)) == (PROD, ["held"] * 6)
    target = "scope pay with labels env=prod in project 123"
    assert preview().summaries == [f"env: prod to dev on 6 clusters ends the grants on {target}"]
    [ended] = preview().removals[0].access
    assert str(ended) == "group team: view cluster-wide on 1 cluster of pay (grant)"

    [grant] = grants.revoke(request, "security").grants
    assert grant.bundle.deliveries.filter(leaving_since__isnull=False, hold="").count() == PROD
    world.settle()
    assert (on_secrets(world), states(world)) == (PROD - 6, [])


def test_a_protection_stops_any_removal_that_deletes_an_application_on_the_cluster(world, labelled, deploy):
    deploy("moved", plugin_generator("123", "next"), NAMES[:2])
    labelled.add_scope("next")
    labelled.bind(IDS[0], "next")
    controls.protect(IDS[1], "operator")
    world.settle()
    assert (states(world), preview().plan, status().fleets[0].held) == (["blocked"], "", 0)


def test_a_label_that_was_stripped_by_hand_stays_in_the_answers_after_a_long_stop(world, labelled):
    world.wait(hours=1)
    world.sync()
    world.edit(NAMES[0], metadata={"labels": {ENV: None}})
    world.wait(hours=1)
    state.distrust_if_old(world.ahead / 4)
    labelled.fail("status")
    world.sync()
    assert world.ask(details=True).json()["output"]["parameters"][0]["labels"] == {"env": "prod"}


class TestApprovals:
    @pytest.fixture(autouse=True)
    def held(self, world, prod):
        relabel(prod, PROD, env="production")
        world.settle()

    def test_a_plan_names_its_losses(self, world, deploy):
        seen = preview().plan
        deploy("more", cluster_generator({ENV: "prod"}), NAMES[:1])
        world.sync()
        assert preview().damage.workloads_deleted == PROD + 1
        with pytest.raises(Refused, match="not the current plan"):
            approvals.approve(seen, "operator", "looks right")

    def test_a_removal_whose_losses_grew_is_held_again(self, world, deploy):
        world.approve()
        deploy("more", cluster_generator({ENV: "prod"}), NAMES[:1])
        passes.scheduled_pass("123")
        [item] = preview().removals
        assert (on_secrets(world), item.cluster, item.state, item.approved_by) == (1, NAMES[0], "held", "")
        assert "more than what was approved" in item.reason
        assert Change.objects.filter(kind="approval", cluster=NAMES[0], reason__contains="lapsed").count() == 1

    def test_an_approval_does_not_cover_another_value(self, world, prod):
        world.approve()
        relabel(prod, PROD, env="live")
        world.settle()
        assert (on_secrets(world), set(states(world))) == (PROD, {"held"})

    def test_a_protected_cluster_is_no_part_of_a_plan(self, world):
        controls.protect(IDS[0], "operator")
        assert (preview().held, status().fleets[0].held) == (PROD - 1, PROD - 1)
        world.approve()
        world.sync()
        controls.unprotect(IDS[0], "operator")
        world.settle()
        assert (on_secrets(world), states(world)) == (1, ["held"])

    def test_a_selection_is_approved_and_can_be_withdrawn(self, world):
        plan = preview()
        assert approvals.approve(plan.plan, "ana", "these three", [IDS[0], NAMES[1], plan.removals[2].id]) == 3
        with pytest.raises(Refused, match="ana already approved 3 removals"):
            approvals.approve(plan.plan, "bo", "all of them")
        assert approvals.withdraw("bo", "not this one", [IDS[1]]) == 1
        world.sync()
        assert [name for name in NAMES[:3] if world.labels(name)[ENV] == "prod"] == [NAMES[1]]
        assert states(world) == ["held"] * (PROD - 2)
        approved, withdrawn = Change.objects.filter(kind="approval", cluster=NAMES[1]).order_by("pk")
        assert "Approved by ana" in approved.reason and f"policies-{NAMES[1]}" in approved.reason
        assert "withdrawn by bo" in withdrawn.reason

    @pytest.mark.parametrize("only", [[], ["nowhere"], [IDS[-1]]])
    def test_a_selection_of_nothing_approves_nothing(self, only):
        with pytest.raises(Refused):
            approvals.approve(preview().plan, "operator", "a typo", only)
        assert preview().held == PROD

    def test_a_withdrawal_during_a_pass_holds(self, world, monkeypatch):
        world.approve()
        confirm = lookups.confirm

        def slow(*arguments):
            approvals.withdraw("operator")
            return confirm(*arguments)

        monkeypatch.setattr(lookups, "confirm", slow)
        world.sync()
        assert (on_secrets(world), set(states(world))) == (PROD, {"held"})
