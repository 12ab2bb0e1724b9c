from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import path

from fleetui.access import panels as access_panels
from fleetui.bundles import panels as bundle_panels
from fleetui.common.pages import Context, filter_of, page, paged, show, show_filtered
from fleetui.common.panels import Panel
from fleetui.overview import chart
from sync.accounts.queries import ActionFilter, find_actions
from sync.common.listing import paginate
from sync.fleet.models.fleet import Problem
from sync.fleet.queries.activity import activity
from sync.fleet.queries.runs import recent_changes
from sync.fleet.queries.tenancy import tenancy
from sync.guard.queries.attention import ProblemFilter, find_problems, refused_requests

_SHOWN = 4


@page
def overview(request: HttpRequest) -> HttpResponse:
    over_time = activity()
    context = {
        "tenancy": tenancy(),
        "needs": _needs(),
        "changes": recent_changes(),
        "actions": list(find_actions(ActionFilter()).defer("detail")[:_SHOWN]),
        "activity": over_time,
        "line": chart.size_line(over_time),
        "runs": chart.run_bars(over_time),
    }
    return show(request, "overview/overview.html", context)


def _needs() -> list[Panel]:
    """The rows of "Needs you", in their order."""
    problems = {
        "problems": paginate(find_problems(ProblemFilter()).order_by("kind", "subject"), size=_SHOWN),
        "refused": paginate(refused_requests(), size=_SHOWN),
    }
    return [
        Panel("overview/fleet_needs.html"),
        Panel("overview/problem_needs.html", problems),
        *access_panels.on_overview(),
        *bundle_panels.on_overview(),
    ]


@page
def problem_list(request: HttpRequest) -> HttpResponseBase:
    def load() -> Context:
        problems = find_problems(filter_of(request, ProblemFilter))
        return {"page": paged(request, problems)}

    return show_filtered(request, "overview/problems.html", load, {"kinds": Problem.Kind.values})


urlpatterns = [path("", overview, name="overview"), path("problems/", problem_list, name="problems")]
