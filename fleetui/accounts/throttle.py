"""Limits wrong passwords per account, never per address: behind a proxy, everyone shares one.

A browser that has signed in before carries a cookie with an allowance of its own, so a stranger who guesses at an
account does not lock its owner out.
"""

import math
import secrets
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from sync.accounts.models import SignInAttempt

ALLOWED_FAILURES = 5
_COOKIE = "fleetui_browser"
_COOKIE_AGE = timedelta(days=365)


def begin(request: HttpRequest, username: str) -> int:
    """Count an attempt, or return the seconds to wait. Counting comes first, so that parallel guesses count too."""
    key = _key(request, username)
    attempt = SignInAttempt.objects.create(**key)
    since = attempt.at - SignInAttempt.WINDOW
    others = SignInAttempt.objects.filter(**key, at__gt=since).exclude(pk=attempt.pk)
    times = list(others.order_by("-at").values_list("at", flat=True)[:ALLOWED_FAILURES])
    if len(times) < ALLOWED_FAILURES:
        return 0
    attempt.delete()
    return max(1, math.ceil((times[-1] + SignInAttempt.WINDOW - timezone.now()).total_seconds()))


def succeed(request: HttpRequest, username: str, response: HttpResponse) -> None:
    key = _key(request, username)
    SignInAttempt.objects.filter(**key).delete()
    response.set_signed_cookie(
        _COOKIE,
        key["browser"] or secrets.token_hex(16),
        salt=key["account"],
        max_age=_COOKIE_AGE,
        path=request.path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _key(request: HttpRequest, username: str) -> dict[str, str]:
    account = SignInAttempt.account_of(username)
    return {"account": account, "browser": request.get_signed_cookie(_COOKIE, "", account, _COOKIE_AGE) or ""}
