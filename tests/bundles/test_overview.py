from datetime import timedelta

from django.db.models import F

from sync.bundles.models.bundles import Delivery
from sync.sandbox.kube import manifest
from tests.bundles.fixtures import A


def test_a_cluster_that_stays_out_of_reach_comes_to_need_an_operator(world, viewer):
    world.gateway.disconnect(A)
    world.apply([manifest("v1", "ConfigMap", "settings", world.ns)])
    assert "1 cluster cannot be reached" not in viewer.get("/").text
    Delivery.objects.update(since=F("since") - timedelta(minutes=11))
    assert "1 cluster cannot be reached" in viewer.get("/").text
