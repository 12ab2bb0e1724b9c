"""Noting which ApplicationSet asks for which scope, without a write for each call."""

import time
from contextlib import suppress

from django.db import DatabaseError
from django.utils import timezone

from sync.argo.core.requests import GeneratorRequest
from sync.argo.models import Caller
from sync.worker import schedule

_NOTE_EVERY_SECONDS = 600
_MAX_REMEMBERED = 10_000

_noted: dict[tuple[str, GeneratorRequest, bool], float] = {}


def note_caller(application_set: str, request: GeneratorRequest, user_agent: str) -> None:
    from_argo = user_agent.startswith("argocd-applicationset")
    key = (application_set, request, from_argo)
    if _noted.get(key, 0) > time.time() or not 0 < len(application_set) <= 253 or not application_set.isprintable():
        return
    if len(_noted) >= _MAX_REMEMBERED:
        _noted.clear()
    _noted[key] = time.time() + _NOTE_EVERY_SECONDS
    now = timezone.now()
    facts = {name: True for name, holds in (("from_argo", from_argo), ("details", request.details)) if holds}
    with suppress(DatabaseError):  # the answer matters more than the note
        _, created = Caller.objects.update_or_create(
            application_set=application_set,
            project=request.project,
            scope=request.scope,
            defaults={"last_seen": now, **facts},
            create_defaults={"first_seen": now, "last_seen": now, **facts},
        )
        if created:
            schedule.run_now(schedule.ARGO_CACHE)
