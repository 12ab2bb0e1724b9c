import math

import pytest

from sync.guard import reconcile
from sync.sandbox import upstream
from tests.argo.differential.oracle import Oracle
from tests.argo.differential.other_plugin import OtherPlugin
from tests.argo.differential.tally import Tally
from tests.world import world  # noqa: F401

SETS, CHANGES = 20, 5  # in one batch
TALLY = pytest.StashKey[Tally]()


def pytest_addoption(parser):
    parser.addoption("--pairs", type=int, default=SETS * CHANGES, help="how many pairs of a set and a change to try")
    # The five changes of this seed cover labels, bindings and memberships.
    parser.addoption("--seed", type=int, default=18, help="fixes the sets and the changes")


def pytest_generate_tests(metafunc):
    if "batch" in metafunc.fixturenames:
        batches = range(math.ceil(metafunc.config.getoption("pairs") / (SETS * CHANGES)))
        metafunc.parametrize("batch", [f"{metafunc.config.getoption('seed')}.{number:03}" for number in batches])


def pytest_terminal_summary(terminalreporter, config):
    if TALLY in config.stash:
        terminalreporter.write_line(f"\n{config.stash[TALLY].report()}")


@pytest.fixture
def tally(request):
    return request.config.stash.setdefault(TALLY, Tally())


@pytest.fixture
def oracle(world, configure, live_server, idle_argo, monkeypatch):  # noqa: F811
    """The controller, asking this process's generator over HTTP. Every removal waits for approval."""
    configure(FLEETUI_MODE="no-prune")
    idle_argo.environment["ARGOCD_K8S_CLIENT_QPS"] = "1000"
    with idle_argo as argo, OtherPlugin() as other:
        argo.install_plugin(live_server.url, "test-token")
        other.install(argo)
        oracle = Oracle(argo)
        write_secrets = reconcile.reconcile

        def let_the_controller_in(*arguments, **options):
            """It then sees new Secrets with old answers, which would otherwise be left to chance."""
            writes = len(argo.hub.audit.writes(upstream.user(argo.namespace)))
            result = write_secrets(*arguments, **options)
            if len(argo.hub.audit.writes(upstream.user(argo.namespace))) > writes:
                oracle.await_rest()
            return result

        monkeypatch.setattr(reconcile, "reconcile", let_the_controller_in)
        yield oracle
