"""Queues whatever is due. Every replica runs one."""

import logging
import time

from django import db
from django.db import connection
from django.utils import timezone

from sync.worker import dispatch, schedule

TICK_SECONDS = 0.25

log = logging.getLogger(__name__)


def run_ticker() -> None:
    jobs: list[str] = []
    down = False
    while True:
        pause = TICK_SECONDS
        try:
            jobs = jobs or schedule.register()
            next_at = schedule.dispatch_due(jobs)
            dispatch.dispatch()
            pause = min(max((next_at - timezone.now()).total_seconds(), 0.02), pause)
            down = False
        except db.Error as error:
            if not down:
                log.error("The database is not available, so no work is started: %s", str(error).partition("\n")[0])
            connection.close()
            down = True
        time.sleep(pause)
