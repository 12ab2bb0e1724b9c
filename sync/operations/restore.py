"""Restores a backup, and keeps fleetui from acting on its outdated data."""

from typing import IO

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from sync import config
from sync.access.grants import presume_written
from sync.accounts.models import OperatorAction
from sync.argo.models import Answer
from sync.bundles.core.schedule import Priority
from sync.bundles.models.bundles import Delivery, InventoryItem
from sync.bundles.orphans.schedule import make_due
from sync.bundles.removals import late_write_deadline
from sync.common.core.errors import Refused
from sync.common.core.modes import Mode
from sync.common.models import Installation
from sync.fleet.models.fleet import Fleet
from sync.guard.models import Removal
from sync.operations import backup, schema


def is_in_use() -> bool:
    return any(model.objects.exists() for model in (Fleet, User, OperatorAction))


def restore(file: IO[bytes], actor: str, reason: str, *, replace: bool) -> int:
    key_file = config.current().data_dir / "secret_key"
    draft = key_file.with_suffix(".restored")
    with schema.atomic():
        if is_in_use() and not replace:
            raise Refused("This database is in use. To overwrite it, stop every fleetui server and add --replace.")
        rows, key = backup.read(file)
        _migrate(key)
        quarantine(actor, reason)
        if key != settings.SECRET_KEY:
            draft.touch(0o600)
            draft.write_text(key)
    # Until the commit, the present key must stay: a failure would leave the data that needs it.
    if key != settings.SECRET_KEY:
        draft.replace(key_file)
    return rows


def _migrate(key: str) -> None:
    """With the backup's key, as a migration may have to decrypt what it changes."""
    present, settings.SECRET_KEY = settings.SECRET_KEY, key
    try:
        schema.go_forward()
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise Refused(f"The backup could not be migrated to this release ({cause}). Nothing was changed.") from error
    finally:
        settings.SECRET_KEY = present


@transaction.atomic
def quarantine(actor: str, reason: str) -> None:
    """Old answers lack newer clusters, whose Applications Argo CD would delete. Old grants may since be revoked."""
    OperatorAction.record(actor, "restore", "", reason, mode=Installation.get().mode)
    # Nothing answers or is delivered until a pass has read the Secrets.
    Fleet.objects.update(version="")
    Answer.objects.update(status=503, message="The database was restored, and no pass has run since.")
    Removal.objects.update(polls=0, approved_by="", approved={})
    InventoryItem.objects.exclude(approved_by="").update(approved_by="")
    # Bindings may have been written since the backup, and the last of them may still be on its way.
    grants, deadline = Delivery.objects.filter(managed=True), late_write_deadline()
    presume_written(grants, deadline)
    InventoryItem.objects.filter(delivery__in=grants).update(lands_until=deadline)
    make_due(None, Priority.CHECK, problem="No check has run since the database was restored.")
    Installation.objects.update(mode=Mode.OBSERVE)
