"""Submitting a bundle from the page: the form, the preview, and then the apply."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_http_methods

from fleetui.bundles.views.rollout_form import RolloutForm, initial_rollout, with_submitted_rollout
from fleetui.common.pages import action, page, reason, show
from fleetui.common.roles import Role, actor, require
from sync.bundles.actions import submit
from sync.bundles.actions.contents import content_of
from sync.bundles.agents.queries import sourced
from sync.bundles.core.documents import MAX_BYTES, File
from sync.bundles.models.bundles import unseal
from sync.bundles.queries import preview, status, waves
from sync.common.core.errors import NotFound, Refused


class BundleForm(RolloutForm):
    name = forms.CharField(max_length=63, help_text="Lower-case letters, digits and hyphens.")
    scopes = forms.CharField(required=False, help_text="Scope IDs, separated by commas.")
    selector = forms.CharField(label="Label selector", required=False, help_text="Such as env=prod.")
    project = forms.CharField(label="Fleet", required=False, help_text="A project number; empty for every fleet.")
    whole_fleet = forms.BooleanField(label="Every cluster of the fleet", required=False)
    manifests = forms.CharField(
        required=False, strip=False, widget=forms.Textarea({"rows": 14, "spellcheck": "false", "autocomplete": "off"})
    )
    namespace = forms.CharField(label="Default namespace", initial="default", help_text="For objects that name none.")
    from_secret = forms.CharField(
        label="Or each cluster's Secret on the hub", required=False, help_text="Such as argocd/{cluster}-manifest."
    )
    only = forms.CharField(label="Only these of it", required=False, help_text="KIND/NAME-GLOB, separated by commas.")
    sentinel = forms.CharField(required=False, help_text="KIND/NAMESPACE/NAME. Its absence forces an update.")
    adopt = forms.BooleanField(label="Adopt objects that already exist", required=False)
    force_conflicts = forms.BooleanField(label="Overwrite fields that programs manage", required=False)


@require(Role.DEPLOYER)
@require_http_methods(["GET", "HEAD", "POST"])
def new(request: HttpRequest) -> HttpResponseBase:
    if request.method != "POST":
        return show(request, "bundles/new.html", {"form": BundleForm(initial=_initial(request))})
    form, refusal = BundleForm(request.POST), ""
    try:
        if form.is_valid():
            return redirect("bundle-draft", _save(request, form.cleaned_data))
    except Refused as error:
        refusal = str(error)
    return show(request, "bundles/new.html", {"form": form, "refusal": refusal}, status=400)


def _initial(request: HttpRequest) -> dict[str, Any]:
    if not (bundle := status.existing(request.GET.get("name", ""))):
        return {"scopes": request.GET.get("scope", "")}
    initial = {"name": bundle.name, "scopes": ", ".join(bundle.scopes), "selector": bundle.selector}
    initial |= initial_rollout(bundle.target.rollout)
    if content := sourced(bundle):
        initial |= {"from_secret": content.source, "only": ", ".join(content.only), "sentinel": content.sentinel}
        initial |= {"namespace": content.namespace}
    return initial | {"project": bundle.project, "whole_fleet": not (bundle.scopes or bundle.selector)}


def _save(request: HttpRequest, form: dict[str, Any]) -> int:
    scopes = form["scopes"].replace(",", " ").split()
    target = submit.choose_target(form["name"], scopes, form["selector"], form["whole_fleet"], form["project"])
    target = with_submitted_rollout(target, form)
    files = [File(str(upload.name), upload.read(MAX_BYTES + 1)) for upload in request.FILES.getlist("files")]
    files += [File("The pasted text", form["manifests"].encode())] if form["manifests"].strip() else []
    agent = form["from_secret"], form["only"].replace(",", " ").split(), form["sentinel"]
    content = content_of(files, form["namespace"], form["adopt"], form["force_conflicts"], *agent)
    return submit.save_draft(form["name"], content, target, actor(request))


@require(Role.DEPLOYER)
@page
def draft(request: HttpRequest, number: int, dry_run: int | None = None) -> HttpResponseBase:
    found = preview.draft(number, actor(request))
    content, bundle = unseal(found.sealed), status.existing(found.name)
    diff = preview.client_side(found.name, content, found.target) if dry_run is None else preview.server_side(dry_run)
    if diff.bundle != found.name:
        raise NotFound("That dry run is of another bundle.")
    context = {"draft": found, "content": content, "diff": diff, "bundle": bundle}
    context["order"] = waves.order(found.name, content, found.target)
    return show(request, "bundles/draft.html", context | {"warning": submit.warning(found.name, content, found.target)})


@require(Role.DEPLOYER)
@action
def ask_clusters(request: HttpRequest, number: int) -> HttpResponseBase:
    found = preview.draft(number, actor(request))
    dry_run = submit.request_dry_run(found.name, unseal(found.sealed), found.target, actor(request))
    return redirect("bundle-dry-run", number, dry_run)


@require(Role.DEPLOYER)
@action
def apply(request: HttpRequest, number: int) -> HttpResponseBase:
    form, found = request.POST, preview.draft(number, actor(request))
    done = submit.apply_draft(found, form.get("seen", ""), actor(request), reason(request), confirmed="confirm" in form)
    messages.success(request, f"Revision {done.revision} {'is stored' if done.new_revision else 'stays current'}.")
    return redirect("bundle", done.name)


# No bundle's name can hold a plus sign.
urlpatterns = [
    path("bundles/+new/", new, name="bundle-new"),
    path("bundles/+new/<int:number>/", draft, name="bundle-draft"),
    path("bundles/+new/<int:number>/dry-run/", ask_clusters, name="bundle-ask-clusters"),
    path("bundles/+new/<int:number>/dry-run/<int:dry_run>/", draft, name="bundle-dry-run"),
    path("bundles/+new/<int:number>/apply/", apply, name="bundle-apply"),
]
