import json
import sys
from datetime import timedelta
from io import BytesIO, StringIO, TextIOWrapper

import pytest
from django.core.management import call_command
from django.utils import timezone

from sync.common.core.errors import FleetuiError
from sync.fleet.models.topology import Snapshot
from tests.access.helpers import Access
from tests.bundles.fixtures import *  # noqa: F403


@pytest.fixture
def clock(monkeypatch):
    """`clock(hours=2)` lets time pass."""
    real, ahead = timezone.now, []
    monkeypatch.setattr(timezone, "now", lambda: real() + sum(ahead, timedelta()))
    return lambda **duration: ahead.append(timedelta(**duration))


@pytest.fixture
def access(world):
    totals = {"clusters": 3, "scopes": 2, "bindings": 3, "observed_clusters": 3}
    Snapshot.objects.create(fleet_id="123", taken_at=timezone.now(), **totals)
    return Access(world)


@pytest.fixture
def fleetui(monkeypatch):
    """Runs a command in this process, with no worker."""

    def run(*arguments, stdin="", fails=""):
        monkeypatch.setattr(sys, "stdin", TextIOWrapper(BytesIO(stdin.encode())))
        output = StringIO()
        if fails:
            with pytest.raises(FleetuiError, match=fails):
                call_command(*arguments, stdout=output, stderr=StringIO())
        else:
            call_command(*arguments, stdout=output, stderr=StringIO())
        return json.loads(output.getvalue()) if "json" in arguments and not fails else output.getvalue()

    return run
