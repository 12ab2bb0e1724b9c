"""Taking the database to an earlier release's tables and forward again, all in one transaction."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

Migration = tuple[str, str]  # app label and name


@contextmanager
def atomic() -> Iterator[None]:
    """SQLite alters tables only while foreign keys are off, and cannot turn them off inside a transaction."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield
        connection.check_constraints()


def applied() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def known() -> set[Migration]:
    return set(MigrationLoader(None).graph.nodes)


def tables(registry: Apps = apps) -> dict[str, type[Model]]:
    return {m._meta.db_table: m for m in registry.get_models(include_auto_created=True) if not m._meta.proxy}


def go_back_to(migrations: Collection[Migration]) -> dict[str, type[Model]]:
    """Returns the models of that time. The tables are made anew, so that no migration has to be reversible."""
    loader = MigrationLoader(None)
    steps = dict.fromkeys(step for migration in sorted(migrations) for step in loader.graph.forwards_plan(migration))
    if steps.keys() != applied():
        _drop_tables()
        plan = [(loader.graph.nodes[step], False) for step in steps]
        MigrationExecutor(connection, _run_deferred_checks).migrate(list(steps), plan)
    return tables(loader.project_state(list(steps)).apps)


def go_forward() -> None:
    call_command(_Migrate(), interactive=False, verbosity=0, skip_checks=True)


def _drop_tables() -> None:
    """The prefix also finds a later release's tables, which are there when an upgrade is being undone."""
    ours = {*tables(), MigrationRecorder.Migration._meta.db_table}
    with connection.schema_editor() as editor:
        for table in connection.introspection.table_names():
            if table in ours or table.startswith("sync_"):
                editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})


def _run_deferred_checks(action: str, *_: Any) -> None:
    """As a migration's own commit would. PostgreSQL refuses to alter a table with checks outstanding."""
    if action == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()


class _Migrate(migrate.Command):
    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        _run_deferred_checks(action)
