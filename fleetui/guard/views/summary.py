from django.http import HttpRequest, HttpResponse
from django.urls import path

from fleetui.common.pages import page, show


@page
def pulse(request: HttpRequest) -> HttpResponse:
    """What a page polls when only its surroundings can change."""
    return show(request, "base.html")


urlpatterns = [path("pulse/", pulse, name="pulse")]
