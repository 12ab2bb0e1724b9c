"""Grants, where their bindings were, and Google's team access."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from fleetui.common import roles
from fleetui.common.admin import actions
from fleetui.common.admin.base import Admins, ReadOnlyAdmin
from sync.access.actions import grants
from sync.access.models import Grant, TeamEntry
from sync.bundles.models.bundles import Presence
from sync.common.core.errors import Refused


@admin.action(description="Add a grant", permissions=["deployer"])
def add_grant(model_admin: Any, request: HttpRequest, rows: QuerySet[Grant]) -> HttpResponseBase:
    return redirect("grant-new")


@admin.action(description="Revoke the ticked grants", permissions=["deployer"])
def revoke(model_admin: Any, request: HttpRequest, rows: QuerySet[Grant]) -> None:
    # Without a tick, the rows are all that match the filters.
    if ACTION_CHECKBOX_NAME not in request.POST:
        raise Refused("Tick the grants to revoke.")
    done = grants.revoke_named([row.name for row in rows], roles.actor(request), "from the admin")
    model_admin.message_user(request, done.message())


class GrantAdmin(ReadOnlyAdmin):
    summary = "Each role that was granted, by whom and why, and when it ended"
    date_field = "granted_at"
    list_display = ["name", "scope", "subject", "role", "namespace", "granted_by", "granted_at", "ended_at"]
    search_fields = ["name", "scope", "subject", "role", "namespace", "granted_by", "reason"]
    actions = [actions.export, add_grant, revoke]

    def has_deployer_permission(self, request: HttpRequest) -> bool:
        return roles.Role.DEPLOYER in roles.caller(request).roles


class PresenceAdmin(ReadOnlyAdmin):
    summary = "From when until when each grant's binding was on each cluster"
    ordering = ["-pk"]
    list_display = ["cluster", "bundle", "namespace", "since", "until", "abandoned"]
    search_fields = prefix_fields = ("cluster", "bundle")


class TeamEntryAdmin(ReadOnlyAdmin):
    summary = "Google's fleet namespaces and RBAC role bindings, which fleetui only reads"
    date_field = "since"
    list_display = ["name", "scope", "kind", "subject", "role", "since", "until"]
    list_filter = ["fleet", "kind"]
    search_fields = ["name", "scope", "subject", "role"]


ADMINS: Admins = {Grant: GrantAdmin, Presence: PresenceAdmin, TeamEntry: TeamEntryAdmin}
