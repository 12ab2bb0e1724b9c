"""What can be done from any list."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from fleetui.common import roles
from fleetui.common.pages import csv_response
from sync.fleet.models.fleet import Fleet
from sync.guard.actions import passes


@admin.action(description="Export CSV")
def export(model_admin: Any, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponseBase:
    names = model_admin.shown_fields()
    values = ([model_admin.value_of(row, name) for name in names] for row in rows.iterator())
    return csv_response(str(model_admin.opts.verbose_name_plural).replace(" ", "-"), names, values)


@admin.action(description="Force resync", permissions=["operator"])
def force_resync(model_admin: Any, request: HttpRequest, rows: QuerySet[Any]) -> None:
    """Of the ticked rows' fleets, or of all."""
    projects: list[str | None] = [None]
    if hasattr(model_admin.model, "fleet") and ACTION_CHECKBOX_NAME in request.POST:
        projects = [fleet.pk for fleet in Fleet.objects.all() if rows.filter(fleet=fleet).exists()]
    runs = [run for project in projects for run in passes.force_sync(roles.actor(request), "from the admin", project)]
    queued = ", ".join(f"run {run.pk} of fleet {run.fleet_id}" for run in runs)
    model_admin.message_user(request, f"Queued {queued or 'nothing'}. A resync overrides no hold.")


@admin.action(description="Prune preview")
def prune_preview(model_admin: Any, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponseBase:
    """The whole plan, whatever is ticked, since that is what an approval names."""
    return redirect("prune")
