"""Submitting a bundle from the page: the form, the preview, and then the apply."""

from dataclasses import replace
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
from sync.bundles.core.documents import MAX_BYTES, File
from sync.bundles.core.editing import KEPT, editable, has_secret_values, with_kept_values
from sync.bundles.models.bundles import Draft, unseal
from sync.bundles.queries import preview, status, waves
from sync.common.core.errors import NotFound, Refused

# A browser's text area becomes too slow beyond this many characters.
_MAX_EDITED = 2_000_000


class BundleForm(RolloutForm):
    name = forms.CharField(max_length=63, help_text="Lower-case letters, digits and hyphens.")
    scopes = forms.CharField(required=False, help_text="Scope IDs, separated by commas.")
    selector = forms.CharField(label="Label selector", required=False, help_text="Such as env=prod.")
    project = forms.CharField(label="Fleet", required=False, help_text="A project number; empty for every fleet.")
    whole_fleet = forms.BooleanField(label="Every cluster of the fleet", required=False)
    manifests = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 14, "spellcheck": "false", "autocomplete": "off"}),
        help_text=f"A Secret's stored value shows as {KEPT}, and stays unless you replace that.",
    )
    # The draft or revision that the manifests were filled from, which has the values behind their placeholders.
    draft = forms.IntegerField(required=False, min_value=0, max_value=2**62, widget=forms.HiddenInput)
    revision = forms.IntegerField(required=False, min_value=0, max_value=2**62, widget=forms.HiddenInput)
    namespace = forms.CharField(label="Default namespace", initial="default", help_text="For objects that name none.")
    from_secret = forms.CharField(
        label="Or each cluster's Secret on the hub", required=False, help_text="Such as argocd/{cluster}-manifest."
    )
    only = forms.CharField(label="Only these of it", required=False, help_text="KIND/NAME-GLOB, separated by commas.")
    sentinel = forms.CharField(required=False, help_text="KIND/NAMESPACE/NAME. Its absence forces an update.")
    adopt = forms.BooleanField(label="Adopt objects that already exist", required=False)
    cluster_values = forms.BooleanField(label="Fill in cluster values, such as ${cluster.name}", required=False)
    force_conflicts = forms.BooleanField(label="Overwrite fields that programs manage", required=False)


@require(Role.DEPLOYER)
@require_http_methods(["GET", "HEAD", "POST"])
def new(request: HttpRequest) -> HttpResponseBase:
    if request.method != "POST":
        return _unsent_form(request)
    form, refusal = BundleForm(request.POST), ""
    try:
        if form.is_valid():
            return _to_preview(request, _save(request, form.cleaned_data))
    except Refused as error:
        refusal = str(error)
    context = {"form": form, "refusal": refusal, "existing": status.existing(request.GET.get("name", ""))}
    return show(request, "bundles/new.html", context | {"lost_files": bool(request.FILES)}, status=400)


def _unsent_form(request: HttpRequest) -> HttpResponseBase:
    """Pages are never cached, so after Back it is the draft that brings back what was typed."""
    found, initial = preview.unfinished_form(actor(request), request.GET.urlencode()) or (None, _initial(request))
    if initial.get("manifests") is None:
        initial["draft"] = found and found.pk
        initial["manifests"] = editable(
            preview.stored_objects(actor(request), initial["draft"], initial.get("revision"))
        )
    if too_long := len(initial["manifests"]) > _MAX_EDITED:
        initial["manifests"] = ""
    context = {"form": BundleForm(initial=initial), "existing": status.existing(request.GET.get("name", ""))}
    return show(request, "bundles/new.html", context | {"resumed": found, "too_long": too_long})


def _initial(request: HttpRequest) -> dict[str, Any]:
    if not (bundle := status.existing(request.GET.get("name", ""))):
        return {"scopes": request.GET.get("scope", "")}
    initial: dict[str, Any] = {"name": bundle.name, "scopes": ", ".join(bundle.scopes), "selector": bundle.selector}
    initial |= initial_rollout(bundle.target.rollout)
    if bundle.revision:
        content = bundle.revision.content()
        initial |= {"from_secret": content.source, "only": ", ".join(content.only), "sentinel": content.sentinel}
        initial |= {"namespace": content.namespace, "adopt": content.adopt, "force_conflicts": content.force_conflicts}
        initial |= {"revision": bundle.revision.pk, "cluster_values": content.cluster_values}
    return initial | {"project": bundle.project, "whole_fleet": not (bundle.scopes or bundle.selector)}


def _save(request: HttpRequest, form: dict[str, Any]) -> Draft:
    scopes = form["scopes"].replace(",", " ").split()
    target = submit.choose_target(form["name"], scopes, form["selector"], form["whole_fleet"], form["project"])
    target = with_submitted_rollout(target, form)
    files = [File(str(upload.name), upload.read(MAX_BYTES + 1)) for upload in request.FILES.getlist("files")]
    stored, text = preview.stored_objects(actor(request), form["draft"], form["revision"]), form["manifests"]
    # Files or a source take the place of stored manifests that were left as they were.
    replaced = (files or form["from_secret"]) and text.replace("\r\n", "\n").strip() == editable(stored).strip()
    files += [File("The pasted text", text.encode())] if text.strip() and not replaced else []
    agent = form["from_secret"], form["only"].replace(",", " ").split(), form["sentinel"]
    content = content_of(
        files, form["namespace"], form["adopt"], form["force_conflicts"], *agent, cluster_values=form["cluster_values"]
    )
    # Text with secret values is not shown again, and a browser cannot be given files. The draft stands in for both.
    typed = form | {"manifests": None} if request.FILES or has_secret_values(content.objects) else form
    content = replace(content, objects=with_kept_values(content.objects, stored))
    return submit.save_draft(form["name"], content, target, actor(request), typed, request.GET.urlencode())


@require(Role.DEPLOYER)
@action
def rollback(request: HttpRequest, name: str, number: int) -> HttpResponseBase:
    return _to_preview(request, submit.draft_rollback(name, number, actor(request)))


def _to_preview(request: HttpRequest, found: Draft) -> HttpResponseBase:
    if preview.may_adopt(found.name, unseal(found.sealed), found.target):
        return _to_dry_run(request, found)
    return redirect("bundle-draft", found.pk)


def _to_dry_run(request: HttpRequest, found: Draft) -> HttpResponseBase:
    dry_run = submit.request_dry_run(found.name, unseal(found.sealed), found.target, actor(request))
    return redirect("bundle-dry-run", found.pk, dry_run)


@require(Role.DEPLOYER)
@page
def draft(request: HttpRequest, number: int, dry_run: int | None = None) -> HttpResponseBase:
    found = preview.draft(number, actor(request))
    content, bundle = unseal(found.sealed), status.existing(found.name)
    diff = preview.client_side(found.name, content, found.target) if dry_run is None else preview.server_side(dry_run)
    if diff.bundle != found.name:
        raise NotFound("That dry run is of another bundle.")
    context = {"draft": found, "content": content, "diff": diff, "bundle": bundle}
    context["reason"] = dict([request.session.get("draft_reason", (0, ""))]).get(number, "")
    context["order"] = waves.order(found.name, content, found.target)
    return show(request, "bundles/draft.html", context | {"warning": submit.warning(found.name, content, found.target)})


@require(Role.DEPLOYER)
@action
def ask_clusters(request: HttpRequest, number: int) -> HttpResponseBase:
    return _to_dry_run(request, preview.draft(number, actor(request)))


@require(Role.DEPLOYER)
@action
def apply(request: HttpRequest, number: int) -> HttpResponseBase:
    form, found = request.POST, preview.draft(number, actor(request))
    request.session["draft_reason"] = [number, reason(request)[:1_000]]  # for the page that a refusal goes back to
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
    path("bundles/<slug:name>/revisions/<int:number>/rollback/", rollback, name="bundle-rollback"),
]
