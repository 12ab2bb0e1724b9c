"""Force sync, and the controls for a bad night."""

from django.http import HttpRequest, HttpResponse
from django.urls import path

from fleetui.common.pages import action, back, reason
from fleetui.common.roles import Role, actor, require
from sync.guard.actions import controls
from sync.guard.actions.passes import force_sync


@require(Role.OPERATOR)
@action
def sync_now(request: HttpRequest) -> HttpResponse:
    """Every page shows a forced sync's progress, so htmx only has to poll at once."""
    force_sync(actor(request), reason(request), request.POST.get("project") or None)
    return (
        HttpResponse(status=204, headers={"HX-Trigger": "poll-now"})
        if "HX-Request" in request.headers
        else back(request)
    )


@require(Role.OPERATOR)
@action
def freeze(request: HttpRequest) -> str:
    controls.freeze(actor(request), reason(request))
    return "Nothing is removed until you unfreeze. Additions go on."


@require(Role.OPERATOR)
@action
def unfreeze(request: HttpRequest) -> str:
    controls.unfreeze(actor(request), reason(request))
    return "Removals go on again. Held ones still need approval."


@require(Role.OPERATOR)
@action
def protect(request: HttpRequest) -> str:
    return f"{controls.protect(_cluster(request), actor(request), reason(request))} is protected."


@require(Role.OPERATOR)
@action
def unprotect(request: HttpRequest) -> str:
    return f"{controls.unprotect(_cluster(request), actor(request), reason(request))} is no longer protected."


@require(Role.OPERATOR)
@action
def set_mode(request: HttpRequest) -> str:
    mode = request.POST.get("mode", "")
    controls.set_mode(mode, actor(request), reason(request))
    return f"The mode is now {mode}."


def _cluster(request: HttpRequest) -> str:
    return request.POST.get("cluster", "").strip()


urlpatterns = [
    path("sync/", sync_now, name="force-sync"),
    path("prune/freeze/", freeze, name="freeze"),
    path("prune/unfreeze/", unfreeze, name="unfreeze"),
    path("prune/protect/", protect, name="protect"),
    path("prune/unprotect/", unprotect, name="unprotect"),
    path("prune/mode/", set_mode, name="set-mode"),
]
