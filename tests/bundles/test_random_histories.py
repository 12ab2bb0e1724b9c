"""Whatever operators, clusters and the topology do, in whatever order, the end is what was asked for."""

import os
import random
from contextlib import suppress

import pytest

from sync.bundles.actions import control, submit
from sync.bundles.models.bundles import Bundle
from sync.bundles.queries import status
from sync.common.core.errors import Refused
from sync.fleet.models.topology import Binding
from tests.bundles.fixtures import A, B, C

SCOPES = ("pay", "web")
BUNDLES = ("one", "two")


def contents(world, chance, bundle):
    """Some objects of its own, perhaps one that the other bundle ships too, and one that is a stranger's."""
    own = [
        world.config_map(f"{bundle}-{n}", x=chance.choice("12")) for n in chance.sample(range(3), chance.randint(1, 3))
    ]
    return own + [world.config_map(name) for name in ("shared", "theirs") if chance.random() < 0.5]


def disturb(world, chance, servers):
    name, cluster, scope = chance.choice(BUNDLES), chance.choice([A, B, C]), chance.choice(SCOPES)
    bound = Binding.objects.at().filter(cluster=cluster, scope=scope).exists()
    server, path = servers[cluster], f"/api/v1/namespaces/{world.ns}/configmaps/{name}-0"
    scopes = chance.sample(SCOPES, chance.randint(1, 2))
    events = [
        *[lambda: world.submit(contents(world, chance, name), name, scopes)] * 3,
        lambda: world.submit([*contents(world, chance, name), world.config_map("bad") | {"misspelt": 1}], name, scopes),
        lambda: submit.rollback(name, None, "operator", confirmed=True),
        lambda: chance.choice([control.pause, control.resume, control.sync, control.delete])(name, "operator"),
        lambda: (world.unbind if bound else world.bind)(cluster, scope),
        lambda: world.gateway.disconnect(cluster),
        lambda: world.gateway.connect(cluster, server),
        lambda: server.request("DELETE", path),
        lambda: server.request("PATCH", f"{path}?fieldManager=kubectl-edit", {"data": {"x": "edited"}}),
        *[world.step] * 5,
        world.retry,
    ]
    with suppress(Refused):
        chance.choice(events)()


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", 3))))
def test_every_history_ends_in_what_is_wanted_and_touches_nothing_else(world, seed):
    chance, servers = random.Random(seed), {A: world.a, B: world.b, C: world.c}
    for server in servers.values():
        server.apply(world.config_map("theirs", x="theirs"))
    for _ in range(60):
        disturb(world, chance, servers)

    expected = {cluster: {"theirs": "theirs"} for cluster in servers}
    for cluster, server in servers.items():
        world.gateway.connect(cluster, server)
    for bundle in Bundle.objects.filter(deleting_since=None):
        objects = [obj for obj in bundle.revision.content().objects if "misspelt" not in obj]
        world.submit(objects, bundle.name, bundle.scopes)
        if bundle.paused_by:
            control.resume(bundle.name, "operator")
        for cluster in Binding.objects.at().filter(scope__in=bundle.scopes).values_list("cluster", flat=True):
            expected[cluster] = {obj["metadata"]["name"]: obj["data"]["x"] for obj in objects} | expected[cluster]
    for _ in range(2):
        world.check()

    for cluster, server in servers.items():
        found = server.items(f"/api/v1/namespaces/{world.ns}/configmaps")
        assert {name: obj["data"]["x"] for name, obj in found.items()} == expected[cluster], cluster
    assert not any(call.path.endswith("/theirs") for call in world.writes())
    for summary in status.summaries(list(status.visible())):
        assert summary.status != "deleting" and summary.counts.keys() <= {"applied", "conflict"}
    world.gateway.calls.clear()
    world.check()
    assert not world.writes()
