"""No form acts twice: a second copy of a submission gets the answer of the first.

Django masks the CSRF token anew for each rendering of a page, so the token and the values together identify a
submission, and no form needs a field of its own for it.
"""

import time
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

from fleetui.common.pages import back
from sync.accounts.models import Submission

_CLAIMED = "fleetui.submission"
_WAIT_SECONDS = 15
_UNKNOWN = "This form was sent before, and may have taken effect. It was not acted on again. Check the result."


class OnceMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        # Views that need no sign-in are the API, and signing in and out, which can safely be repeated.
        if not getattr(view, "login_required", True) or "csrfmiddlewaretoken" not in request.POST:
            return None
        key, deadline = _key(request), time.monotonic() + _WAIT_SECONDS
        while True:
            submission, is_first = Submission.objects.get_or_create(key=key)
            if is_first:
                request.META[_CLAIMED] = key
                return None
            if submission.answer:
                _show(request, [*_take_messages(request), *submission.answer["messages"]])
                return _response(submission.answer["headers"])
            if time.monotonic() > deadline:
                messages.warning(request, _UNKNOWN)
                return back(request)
            time.sleep(0.05)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if _CLAIMED not in request.META:
            return response
        submission = Submission.objects.filter(key=request.META[_CLAIMED])
        if response.status_code >= 500:
            submission.update(answer=_answer(back(request), [(messages.WARNING, _UNKNOWN)]))
        elif response.status_code in (204, 302):
            # The browser drops the first answer of a double click, and with it the cookie that holds these.
            shown = _take_messages(request)
            _show(request, shown)
            submission.update(answer=_answer(response, shown))
        else:
            submission.delete()  # a form with its errors, or a download: nothing was changed
        return response


def _key(request: HttpRequest) -> str:
    digest = salted_hmac("submission", f"{request.user.pk} {request.get_full_path()}", algorithm="sha256")
    for name, values in request.POST.lists():
        for value in values:
            digest.update(f"{name!r} {len(value)} ".encode())
            digest.update(value.encode())
    for name in request.FILES:
        for upload in request.FILES.getlist(name):
            digest.update(f"{upload.name!r} {upload.size} ".encode())
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
    return digest.hexdigest()


def _answer(response: HttpResponse, shown: list[tuple[int, str]]) -> dict[str, Any]:
    headers = {name: value for name, value in response.items() if name == "Location" or name.startswith("HX-")}
    return {"headers": headers, "messages": shown}


def _response(headers: dict[str, str]) -> HttpResponse:
    location = headers.get("Location")
    return HttpResponseRedirect(location) if location else HttpResponse(status=204, headers=headers)


def _take_messages(request: HttpRequest) -> list[tuple[int, str]]:
    return [(message.level, str(message)) for message in messages.get_messages(request)]


def _show(request: HttpRequest, shown: list[tuple[int, str]]) -> None:
    for level, text in dict.fromkeys((level, text) for level, text in shown):
        messages.add_message(request, level, text)
