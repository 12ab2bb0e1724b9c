"""Granting and revoking from the pages."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from fleetui.common import links
from fleetui.common.pages import action, reason, show
from fleetui.common.roles import Role, actor, require
from sync.access.actions import grants
from sync.access.core.terms import RequestedGrant
from sync.access.queries.grants import scope_fleets
from sync.common.core.durations import parse_duration
from sync.common.core.errors import NeedsConfirmation, Refused


def _lines(hint: str) -> forms.CharField:
    widget = forms.Textarea({"rows": 3, "spellcheck": "false", "autocomplete": "off"})
    return forms.CharField(required=False, widget=widget, help_text=hint)


class GrantForm(forms.Form):
    scope = forms.ChoiceField(error_messages={"invalid_choice": "There is no scope %(value)s."})
    role = forms.CharField(widget=forms.TextInput({"list": "roles"}), help_text="A ClusterRole that the clusters have.")
    groups = _lines("One on each line.")
    users = _lines("One on each line.")
    service_accounts = _lines("NAMESPACE/NAME, one on each line.")
    namespaces = forms.CharField(required=False, help_text="Separated by commas. They are never created.")
    clusters = forms.CharField(label="Only these clusters", required=False, help_text="IDs, separated by commas.")
    selector = forms.CharField(label="Or only those labelled", required=False, help_text="Such as env=prod.")
    cluster_wide = forms.BooleanField(label="Cluster-wide, in place of namespaces", required=False)
    duration = forms.CharField(label="Expires after", required=False, help_text="Such as 4h or 7d; empty for never.")
    reason = forms.CharField(required=False, help_text="The access report shows it.")
    # The warning that was confirmed, so that the tick cannot carry over to another subject.
    confirm = forms.CharField(required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        scopes = [
            (f"{project}/{name}", name if len(projects) == 1 else f"{name} in fleet {project}")
            for name, projects in sorted(scope_fleets().items())
            for project in projects
        ]
        self.fields["scope"].choices = [("", "Choose a scope"), *scopes]  # type: ignore[attr-defined]

    def request(self) -> RequestedGrant:
        form = self.cleaned_data
        project, _, scope = form["scope"].partition("/")
        users, groups, accounts = (
            [line.strip() for line in form[name].splitlines() if line.strip()]
            for name in ("users", "groups", "service_accounts")
        )
        namespaces = form["namespaces"].replace(",", " ").split()
        expires_at = timezone.now() + parse_duration(form["duration"]) if form["duration"] else None
        # Commas alone stay, to be refused: as no cluster, they would grant the whole scope.
        clusters = form["clusters"].replace(",", " ").split() or form["clusters"].split()
        where = namespaces, form["cluster_wide"], project
        return RequestedGrant(
            scope, form["role"], users, groups, accounts, *where, expires_at, clusters, form["selector"]
        )


@require(Role.DEPLOYER)
@require_http_methods(["GET", "HEAD", "POST"])
def new(request: HttpRequest) -> HttpResponseBase:
    if request.method != "POST":
        return show(request, "access/new.html", {"form": GrantForm(initial={"scope": request.GET.get("scope")})})
    context: dict[str, Any] = {"form": (form := GrantForm(request.POST))}
    try:
        if form.is_valid():
            wanted = form.request()
            messages.success(request, _add(wanted, actor(request), form.cleaned_data).message())
            return redirect(links.with_query(reverse("access"), scope=wanted.scope))
    except NeedsConfirmation as warning:
        context["warning"] = str(warning)
    except Refused as error:
        context["refusal"] = str(error)
    return show(request, "access/new.html", context, status=400)


def _add(wanted: RequestedGrant, who: str, form: dict[str, Any]) -> grants.GrantsResult:
    try:
        return grants.add(wanted, who, form["reason"])
    except NeedsConfirmation as warning:
        if form["confirm"] != str(warning):
            raise
    return grants.add(wanted, who, form["reason"], confirmed=True)


@require(Role.DEPLOYER)
@action
def revoke(request: HttpRequest) -> str:
    if not (names := request.POST.getlist("grant")):
        raise Refused("Tick the grants to revoke.")
    return grants.revoke_named(names, actor(request), reason(request)).message()


@require(Role.DEPLOYER)
@action
def abandon(request: HttpRequest) -> str:
    form = request.POST
    count = grants.abandon(form.getlist("cluster"), actor(request), reason(request), form.getlist("grant"))
    return f"Bindings abandoned: {count:,}. The access report keeps naming them."


@require(Role.DEPLOYER)
@action
def approve(request: HttpRequest) -> str:
    count = grants.approve(request.POST.getlist("cluster"), actor(request), reason(request))
    return f"Removals approved: {count:,}."


urlpatterns = [
    path("access/new/", new, name="grant-new"),
    path("access/revoke/", revoke, name="grant-revoke"),
    path("access/abandon/", abandon, name="grant-abandon"),
    path("access/approve/", approve, name="grant-approve"),
]
