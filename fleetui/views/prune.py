from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_http_methods

from fleetui.pages import Context, csv_response, filter_of, paged, show_filtered, wants_csv
from fleetui.roles import Role, actor, require
from sync import config
from sync.actions.approvals import approve
from sync.core.errors import Refused
from sync.core.modes import Mode, strictest
from sync.core.removals import State
from sync.core.wording import counted
from sync.models.history import MAX_REASON_LENGTH
from sync.queries.attention import protections
from sync.queries.listing import paginate
from sync.queries.prune import Item, Preview, preview
from sync.queries.removals import RemovalFilter, find_removals

_PER_PAGE = 20
_PLAIN_COLUMNS = ("project", "kind", "name", "state", "since", "reason", "evidence")
_CSV_HEADER = (*_PLAIN_COLUMNS, "application_sets", "applications", "access")
_MODES = {
    Mode.FULL: "Removals go ahead once confirmed, unless a rule holds them.",
    Mode.NO_PRUNE: "Every removal waits for approval.",
    Mode.OBSERVE: "Nothing is written to any cluster.",
}


class Approval(forms.Form):
    plan = forms.CharField(required=False)
    reason = forms.CharField(max_length=MAX_REASON_LENGTH, error_messages={"required": "An approval needs a reason."})
    confirmation = forms.CharField(required=False)

    def __init__(self, current: Preview, data: Any = None) -> None:
        super().__init__(data)
        self.current = current
        self.phrase = f"remove {current.held}"

    def clean(self) -> None:
        if self.cleaned_data.get("plan") != self.current.plan:
            self.add_error(None, "The plan changed after you opened it, so nothing was approved. Look at it again.")
        elif self.cleaned_data.get("confirmation") != self.phrase:
            self.add_error("confirmation", f"Nothing was approved. Type exactly: {self.phrase}")


@require(Role.OPERATOR, to_read=Role.VIEWER)
@require_http_methods(["GET", "HEAD", "POST"])
def prune(request: HttpRequest) -> HttpResponseBase:
    current = preview()
    form = Approval(current, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            count = approve(form.cleaned_data["plan"], actor(request), form.cleaned_data["reason"])
        except Refused as error:
            form.add_error(None, str(error))
        else:
            removals = counted(count, "removal")
            messages.success(request, f"Approved {removals}. Each goes once Google confirms that it is gone.")
            return redirect("prune")

    def load() -> Context | HttpResponseBase:
        items = find_removals(current, filter_of(request, RemovalFilter, export=True))
        if wants_csv(request):
            return csv_response("removals", _CSV_HEADER, map(_csv_row, items))
        return {"page": paged(request, items, _PER_PAGE)}

    floor = config.current().mode
    context = {
        "preview": current,
        "form": form,
        "states": list(State),
        "modes": [(mode, text, strictest(mode, floor) is mode) for mode, text in _MODES.items()],
        "protected": paginate(protections()),
    }
    response = show_filtered(request, "prune/prune.html", load, context)
    if form.errors:
        response.status_code = 400
    return response


def _csv_row(item: Item) -> tuple[object, ...]:
    sets = "unknown" if item.application_sets is None else item.application_sets
    losses = "; ".join(f"{loss.application}: {loss.fate}" for loss in item.applications or ())
    applications = "unknown" if item.applications is None else losses
    access = "; ".join(filter(None, [*map(str, item.access), item.access_caveat]))
    return *(getattr(item, column) for column in _PLAIN_COLUMNS), sets, applications, access


urlpatterns = [path("prune/", prune, name="prune")]
