"""Topology as intervals, and what fleetui and its operators did."""

from collections.abc import Callable

from django.contrib import admin
from django.utils.text import Truncator

from fleetui.common.admin.base import Admins, ReadOnlyAdmin
from fleetui.common.admin.filters import StandingFilter
from fleetui.common.tags.ui import badge
from sync.accounts.models import OperatorAction, Token
from sync.accounts.queries import covered
from sync.common.core.wording import some
from sync.fleet.models.history import Change, Run
from sync.fleet.models.topology import Binding, Membership, Scope, Snapshot
from sync.fleet.queries.runs import outcome_word


class _FleetAdmin(ReadOnlyAdmin):
    @admin.display(description="fleet")
    def project(self, row: Snapshot) -> str:
        return row.fleet_id


@admin.display(description="reason")
def _why(row: Change | OperatorAction) -> str:
    return Truncator(row.reason).chars(120)


@admin.display(description="covers")
def _covers(row: OperatorAction) -> str:
    return Truncator(some(covered(row), separator="; ")).chars(200)


@admin.display(description="outcome")
def _outcome(row: Change) -> str:
    return badge(outcome_word(row))


def badge_of(field: str) -> Callable[[object], str]:
    return admin.display(description=field)(lambda row: badge(getattr(row, field)))


class SnapshotAdmin(_FleetAdmin):
    summary = "Each moment at which a fleet changed, with its totals"
    date_field = "taken_at"
    list_display = ["taken_at", "project", "clusters", "scopes", "bindings", "observed_clusters"]
    list_filter = ["fleet"]
    search_fields = ["fleet__project"]


class _IntervalAdmin(_FleetAdmin):
    date_field = "first_seen"
    list_filter = ["fleet", "layer", StandingFilter]


class MembershipAdmin(_IntervalAdmin):
    summary = "Every version of every cluster, as observed and as published"
    list_display = ["name", "layer", "platform", "state", "first_seen", "last_seen"]
    search_fields = ["name", "labels", "uid"]


class ScopeAdmin(_IntervalAdmin):
    summary = "Every version of every team scope"
    list_display = ["name", "project", "layer", "first_seen", "last_seen"]
    search_fields = ["name", "labels", "uid"]


class BindingAdmin(_IntervalAdmin):
    summary = "Which cluster was in which scope, from when until when"
    list_display = ["cluster", "scope", "layer", "first_seen", "last_seen"]
    prefix_fields = search_fields = ("cluster", "scope")


class RunAdmin(_FleetAdmin):
    summary = "Passes, with their trigger and outcome"
    date_field = "requested_at"
    list_display = ["__str__", "requested_at", "project", badge_of("status"), "trigger", "actor", "duration_ms"]
    list_filter = ["fleet", "status", "trigger"]
    search_fields = ["actor", "reason", "error"]


class ChangeAdmin(ReadOnlyAdmin):
    summary = "Everything that was published, written, held or approved, with its reason and masked diff"
    date_field = "at"
    list_display = ["name", "kind", _outcome, _why, "at"]
    list_filter = ["fleet", "outcome"]
    prefix_fields = ("cluster", "scope", "bundle")
    search_fields = ["name", "kind", "reason", *prefix_fields]


class OperatorActionAdmin(ReadOnlyAdmin):
    summary = "The audit trail: who did what, and why"
    date_field = "at"
    list_display = ["action", "target", "actor", _why, _covers, "at"]
    search_fields = ["actor", "action", "target", "reason", "detail"]


class TokenAdmin(ReadOnlyAdmin):
    summary = "API tokens and their last use, without their secrets"
    date_field = "created_at"
    list_display = ["name", "roles", badge_of("state"), "created_by", "created_at", "last_used_at"]
    search_fields = ["name", "created_by"]
    exclude = ["digest"]


ADMINS: Admins = {
    Snapshot: SnapshotAdmin,
    Membership: MembershipAdmin,
    Scope: ScopeAdmin,
    Binding: BindingAdmin,
    Run: RunAdmin,
    Change: ChangeAdmin,
    OperatorAction: OperatorActionAdmin,
    Token: TokenAdmin,
}
