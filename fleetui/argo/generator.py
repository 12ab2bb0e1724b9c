"""Argo CD's ApplicationSet plugin generator."""

import hmac
from pathlib import Path

import orjson
from django import db
from django.db import connection
from django.http import HttpRequest, HttpResponse

from sync import config
from sync.argo.actions import note_caller
from sync.argo.core import token
from sync.argo.core.requests import read_request
from sync.argo.queries import answers
from sync.argo.queries.answers import Reply, error
from sync.common.core.errors import Refused

PATH = "/api/v1/getparams.execute"
MAX_BODY_BYTES = 1_000_000
# Matches no digest. A token file that is empty or gone must not fall back to the Secret.
_NO_TOKEN = "-"


def generate(request: HttpRequest) -> HttpResponse:
    try:
        reply = _reply(request)
    except Refused as refusal:
        reply = error(400, str(refusal))
    except db.Error:
        connection.close()
        # Not the last answer: another replica may have given a longer one since, and Argo CD would delete the rest.
        reply = error(503, "fleetui's database is not available.")
    return HttpResponse(reply.body, status=reply.status, content_type="application/json")


def _reply(request: HttpRequest) -> Reply:
    if request.method != "POST":
        return error(405, "The generator takes only POST.")
    known = answers.versions()
    if not (expected := _configured_digest() or known.token_digest):
        if not any(known.by_project.values()):
            return error(503, "fleetui has not read Argo CD's namespace yet.")
        return error(403, f"No token is set. Put one in key {token.SECRET_KEY} of Secret {token.SECRET_NAME}.")
    scheme, _, given = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    # Digests have one length, so the time taken tells nothing about the token.
    if not hmac.compare_digest(token.digest(given), expected) or scheme.lower() != "bearer":
        return error(403, "The token is wrong. Check `token` in the plugin's ConfigMap, and the Secret that it names.")
    # Django reads nothing of a chunked body.
    body = (request.META["wsgi.input"] if "HTTP_TRANSFER_ENCODING" in request.META else request).read(
        MAX_BODY_BYTES + 1
    )
    if len(body) > MAX_BODY_BYTES:
        return error(413, "The request is larger than 1 MB.")
    try:
        application_set, asked = read_request(orjson.loads(body))
    except orjson.JSONDecodeError as cause:
        return error(400, f"The request is not JSON: {cause}.")
    reply = answers.answer(asked, known)
    if reply.status != 400:
        note_caller(application_set, asked, request.META.get("HTTP_USER_AGENT", ""))
    return reply


def has_token(known: answers.Versions) -> bool:
    return (_configured_digest() or known.token_digest) not in ("", _NO_TOKEN)


def _configured_digest() -> str:
    settings = config.current()
    if not settings.plugin_token_file:
        return token.digest(settings.plugin_token)
    try:
        return token.digest(Path(settings.plugin_token_file).read_text()) or _NO_TOKEN
    except (OSError, UnicodeError):
        return _NO_TOKEN
