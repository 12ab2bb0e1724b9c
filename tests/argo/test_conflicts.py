from sync.argo.core.effects import Fate
from sync.fleet.models.fleet import Problem
from sync.sandbox.kube import manifest
from tests.argo.test_losses_and_refresh import (
    applications,  # noqa: F401
    only_removal,
    sets,  # noqa: F401
)
from tests.sandbox import upstream_secrets
from tests.world import A


def test_a_lost_membership_deletes_workloads_while_another_secret_reaches_it(world, registered, applications):  # noqa: F811
    data = {"name": "by-hand", "server": upstream_secrets.secret("", "123", "us-east1", "a")["stringData"]["server"]}
    secret = manifest("v1", "Secret", "by-hand", world.namespace, stringData=data)
    secret["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster"}
    world.hub.apply(secret)
    world.sync()
    assert Problem.objects.filter(kind="conflict", subject=A).exists()
    registered.remove_cluster("a")
    assert only_removal(world)[1]["pay"] is Fate.WORKLOADS_DELETED
