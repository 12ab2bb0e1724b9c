from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path

from fleetui.common.links import cluster_url, scope_url
from fleetui.common.pages import page, params, show
from sync.common.listing import parse_filter
from sync.tenancy.queries.search import SearchFilter, search


@page
def search_page(request: HttpRequest) -> HttpResponse:
    wanted = parse_filter(SearchFilter, params(request), ())
    found = search(wanted)
    urls = [cluster_url(name) for name in (*(cluster.name for cluster in found.clusters[:2]), *found.unpublished)]
    urls += [scope_url(scope.project, scope.name) for scope in found.scopes[:2]]
    return (
        redirect(urls[0])
        if len(urls) == 1
        else show(request, "tenancy/search/search.html", {"q": wanted.q, "found": found})
    )


urlpatterns = [path("search/", search_page, name="search")]
