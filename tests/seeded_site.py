"""`fleetui serve --only web` over a seeded database, in which something of every kind is wrong."""

import os
import subprocess
import sys
from contextlib import contextmanager

from sync.sandbox.product import Server
from tests.chromium import create_login

PROJECT = "123456789012"


@contextmanager
def seeded_site(folder, clusters, scopes, days, held):
    # With so long an interval, the fleet does not go stale for want of a worker.
    environment = {
        "FLEET_PROJECT_NUMBER": PROJECT,
        "FLEETUI_POLL_SECONDS": "86400",
        "FLEETUI_DATA_DIR": f"{folder}/data",
    }
    create_login(environment)
    subprocess.run(
        [sys.executable, "-m", __name__, *map(str, (clusters, scopes, days, held))],
        env=os.environ | environment | {"DJANGO_SETTINGS_MODULE": "fleetui.settings"},
        check=True,
    )
    with Server(environment, "--only", "web") as server:
        yield server


def _fill(clusters, scopes, days, held):
    import django

    django.setup()
    from benchmarks import seed
    from sync.accounts.models import OperatorAction

    OperatorAction.objects.all().delete()  # making the login recorded this machine's user name
    seeded = seed.seed(clusters, scopes, days, PROJECT, per_day=6)
    seed.hold(seeded, held)
    seed.trouble(seeded)


if __name__ == "__main__":
    _fill(*map(int, sys.argv[1:]))
