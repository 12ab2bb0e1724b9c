"""What happens before an operation reads its input: who is calling, whether they may, and stray parameters."""

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from ninja.operation import Operation
from ninja.security import APIKeyCookie, HttpBearer
from ninja.utils import check_csrf

from fleetui.common import roles
from sync.accounts.actions import tokens
from sync.common.core.errors import Refused
from sync.common.core.roles import implied_by


class Token(HttpBearer):
    openapi_description = "Made by `fleetui token create`"

    def __init__(self, operation: Operation) -> None:
        super().__init__()
        self._operation = operation

    def authenticate(self, request: HttpRequest, token: str) -> bool:
        found = tokens.use(token.strip())
        if found:
            roles.act_as(request, roles.Principal(f"token:{found.name}", implied_by(found.roles)))
            _admit(request, self._operation)
        return found is not None


class Session(APIKeyCookie):
    param_name = settings.SESSION_COOKIE_NAME

    def __init__(self, operation: Operation) -> None:
        super().__init__(csrf=False)  # checked below, as it reads the body, which a stranger must not cause
        self._operation = operation

    def authenticate(self, request: HttpRequest, key: str | None) -> bool:
        if "Authorization" in request.headers or not request.user.is_authenticated:
            return False
        _admit(request, self._operation)
        if check_csrf(request):
            raise PermissionDenied("A browser session needs the X-CSRFToken header to write. Scripts use a token.")
        return True


def guard(operation: Operation) -> None:
    operation.auth_param = operation.auth_callbacks = [Token(operation), Session(operation)]
    role = roles.needed(operation.view_func, operation.methods[0])
    operation.description = f"{operation.description or ''}\n\nNeeds the `{role}` role.".strip()
    error = {"description": "Refused, with the cause", "content": {"application/json": {"schema": _MESSAGE}}}
    operation.openapi_extra = {"responses": {"4XX": error}} | (operation.openapi_extra or {})


_MESSAGE = {"type": "object", "required": ["message"], "properties": {"message": {"type": "string"}}}


def _admit(request: HttpRequest, operation: Operation) -> None:
    roles.check(request, roles.needed(operation.view_func, request.method))
    models = [model for model in operation.models if model.__ninja_param_source__ == "query"]
    known = [name for model in models for name in model.__ninja_flatten_map__]
    repeatable = {name for model in models for name in getattr(model, "__ninja_collection_fields__", ())}
    for name, values in request.GET.lists():
        if name not in known:
            raise Refused(f"There is no parameter {name!r}. This takes: {', '.join(known) or 'none'}.")
        if len(values) > 1 and name not in repeatable:
            raise Refused(f"{name}: give it only once.")
        if not all(value.strip() for value in values):
            # An unset variable in a script would otherwise select everything.
            raise Refused(f"{name}: it is empty. Give a value, or leave it out.")
