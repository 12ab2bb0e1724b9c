import json
import logging

import pytest

from sync.guard.passes import scheduled_pass
from sync.logs import LOGGING, Formatter

pytestmark = pytest.mark.django_db


def entries(caplog):
    [keep] = LOGGING["handlers"]["stderr"]["filters"]
    lines = [Formatter().format(record) for record in caplog.records if keep(record)]
    caplog.clear()
    assert not any("\n" in line for line in lines)
    return [json.loads(line) for line in lines]


def test_a_change_or_a_new_failure_is_one_entry_and_a_quiet_pass_is_none(configure, small_fleet, caplog):
    configure(FLEETUI_LOG_FORMAT="json")
    scheduled_pass("123")
    [entry] = entries(caplog)
    assert (entry["severity"], entry["fleet"]) == ("INFO", "123")
    assert entry["time"].endswith("+00:00")
    scheduled_pass("123")
    assert entries(caplog) == []
    small_fleet.fail("status", status=403)
    scheduled_pass("123")
    scheduled_pass("123")
    [entry] = entries(caplog)
    assert (entry["severity"], "PERMISSION_DENIED" in entry["message"]) == ("ERROR", True)


def test_a_traceback_stays_in_its_entry_and_probes_are_silent(configure, client, caplog):
    configure(FLEETUI_LOG_FORMAT="json")
    assert client.get("/readyz").status_code == 503
    try:
        raise ValueError('two\n"lines"')
    except ValueError:
        logging.getLogger("sync").exception("It broke")
    [entry] = entries(caplog)
    assert entry["message"].startswith("It broke\nTraceback")
