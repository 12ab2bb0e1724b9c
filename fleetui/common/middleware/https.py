"""With an https public URL, TLS ends at a proxy, while a forwarded port still speaks plain HTTP to a loopback name."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port
from django.utils.deprecation import MiddlewareMixin


class HttpsMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        """Django then redirects only what a proxy reports as plain, so one that reports nothing causes no loop."""
        if settings.SECURE_SSL_REDIRECT and (_forwarded_port(request) or _reported_scheme(request) != "http"):
            request.META["wsgi.url_scheme"] = "https"

    def process_view(self, request: HttpRequest, *_: Any) -> None:
        """Past that redirect, the CSRF check needs the scheme that the browser really used."""
        if _forwarded_port(request):
            request.META["wsgi.url_scheme"] = "http"

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if _forwarded_port(request):
            for cookie in response.cookies.values():
                cookie["secure"] = ""
        return response


def _reported_scheme(request: HttpRequest) -> str:
    return request.headers.get("X-Forwarded-Proto", "").partition(",")[0].strip()


def _forwarded_port(request: HttpRequest) -> bool:
    host = split_domain_port(request.headers.get("Host", ""))[0]
    return host in settings.LOOPBACK_HOSTS and _reported_scheme(request) != "https"
