"""Routes for machines, which call by Service name or pod address: no Host check, session, CSRF or redirect."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from fleetui.argo import generator
from fleetui.operations import probes

View = Callable[[HttpRequest], HttpResponse]

ROUTES: dict[str, View] = {
    generator.PATH: generator.generate,
    "/healthz": probes.healthz,
    "/readyz": probes.readyz,
    "/metrics": probes.metrics,
}


def middleware(get_response: View) -> View:
    return lambda request: ROUTES.get(request.path_info, get_response)(request)
