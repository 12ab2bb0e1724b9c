"""Requests that no view could use are refused before any reads them."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

API_PREFIX = "/api/"
# Enough for the login form. Only someone who is signed in can make the server hold a bundle's worth.
_ANONYMOUS_BYTES = 64 * 1024


class LimitsMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if "\0" in request.path_info or "%00" in request.META.get("QUERY_STRING", ""):
            return _refuse(request, 400, "The address holds a NUL character (%00). Remove it.")
        length = request.headers.get("Content-Length", "")
        if not length and "Transfer-Encoding" in request.headers:
            # Django would read it as empty, and an action would run without what its body says.
            return _refuse(request, 411, "A chunked body cannot be read. Send it with Content-Length.")
        size = int(length) if length.isdecimal() else 0
        if size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return _refuse(
                request, 413, f"The request is larger than {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MiB."
            )
        # The API reads no body before it has accepted the token.
        if (
            size > _ANONYMOUS_BYTES
            and not request.path_info.startswith(API_PREFIX)
            and not request.user.is_authenticated
        ):
            return _refuse(request, 413, "Sign in before sending a request of this size.")
        return None


def _refuse(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.path_info.startswith(API_PREFIX):
        return JsonResponse({"message": message}, status=status)
    return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
