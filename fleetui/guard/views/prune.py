from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_http_methods

from fleetui.common import live
from fleetui.common.pages import Context, action, csv_response, paged, params, reason, show_filtered, wants_csv
from fleetui.common.roles import Role, actor, caller, require
from fleetui.guard.forms import Approval
from sync import config
from sync.common.core.errors import Refused
from sync.common.core.modes import Mode, strictest
from sync.common.core.wording import counted
from sync.common.listing import paginate, parse_filter
from sync.guard.actions import approvals
from sync.guard.core.removals import RemovalState
from sync.guard.core.wording import KIND_NAMES
from sync.guard.queries.attention import protections
from sync.guard.queries.prune import PreviewItem, PrunePreview, preview, terminating
from sync.guard.queries.removals import RemovalFilter, find_removals

_PER_PAGE = 20
_PLAIN_COLUMNS = ("project", "kind", "name", "state", "since", "reason", "evidence")
_LATER_COLUMNS = ("id", "summary", "label", "old", "new", "bundles", "gap", "approved_by")
_CSV_HEADER = (*_PLAIN_COLUMNS, "application_sets", "applications", "access", *_LATER_COLUMNS)
_MODES = {
    Mode.FULL: "Removals go ahead once confirmed, unless a rule holds them.",
    Mode.NO_PRUNE: "Every removal waits for approval.",
    Mode.OBSERVE: "Nothing is written to any cluster.",
}


@require(Role.OPERATOR, to_read=Role.VIEWER)
@require_http_methods(["GET", "HEAD", "POST"])
def prune(request: HttpRequest) -> HttpResponseBase:
    current, posted = preview(), request.method == "POST"

    def load() -> Context | HttpResponseBase:
        items = find_removals(current, parse_filter(RemovalFilter, params(request), ("page", "format", "plan")))
        if wants_csv(request) and not posted:
            return csv_response("removals", _CSV_HEADER, map(_csv_row, items))
        form = Approval(current, items, plan, request.POST if posted else None)
        if form.is_valid() and _approve(request, form):
            return redirect("prune")
        # The page that an old plan had may be gone.
        page = paginate(items, 1, _PER_PAGE) if form.outdated else paged(request, items, _PER_PAGE)
        return {"form": form, "page": page}

    floor, plan = config.current().mode, _opened_plan(request, current)
    context = {
        "preview": current,
        "plan": plan,
        "states": list(RemovalState),
        "kinds": KIND_NAMES.items(),
        "modes": [(mode, text, strictest(mode, floor) is mode) for mode, text in _MODES.items()],
        "protected": paginate(protections()),
        "terminating": paginate(terminating(), size=_PER_PAGE),
    }
    response = show_filtered(request, "guard/prune.html", load, context)
    if posted and response.status_code == 200:
        response.status_code = 400
    return response


@require(Role.OPERATOR)
@action
def withdraw(request: HttpRequest) -> str:
    count = approvals.withdraw(actor(request), reason(request), request.POST.getlist("only") or None)
    return f"Withdrew the approval of {counted(count, 'removal')}."


def _opened_plan(request: HttpRequest, current: PrunePreview) -> str:
    """An operator's form keeps its plan through polls, filters and paging. A viewer has no form to keep."""
    if request.method == "POST":
        return request.POST.get("plan", "")
    kept = live.pin(request) or request.GET.get("plan")
    return kept if kept and Role.OPERATOR in caller(request).roles else current.plan


def _approve(request: HttpRequest, form: Approval) -> bool:
    try:
        count = approvals.approve(form.plan, actor(request), form.cleaned_data["reason"], form.selected)
    except Refused as error:
        form.add_error(None, str(error))
        return False
    messages.success(request, f"Approved {counted(count, 'removal')}. {form.current.after_approval}")
    return True


def _csv_row(item: PreviewItem) -> tuple[object, ...]:
    sets = "unknown" if item.application_sets is None else item.application_sets
    losses = "; ".join(f"{loss.application}: {loss.fate}" for loss in item.applications or ())
    applications = "unknown" if item.applications is None else losses
    access = "; ".join(filter(None, [*map(str, item.access), item.access_caveat]))
    plain, later = ([getattr(item, column) for column in columns] for columns in (_PLAIN_COLUMNS, _LATER_COLUMNS))
    return *plain, sets, applications, access, *later


urlpatterns = [path("prune/", prune, name="prune"), path("prune/withdraw/", withdraw, name="withdraw")]
