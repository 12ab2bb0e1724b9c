"""What an ApplicationSet asks the generator. Anything unclear is refused, as a guess could mean the whole fleet."""

import re
from typing import Any, NamedTuple

from sync.common.core.errors import Refused
from sync.fleet.core.poll import scope_id

# Without case or separators.
_FILTER = re.compile(
    r".*(?:selector|filter)s?|match(?:labels?|expressions?)|(?:include|exclude|only|where)"
    r"|(?:include|exclude|only)?(?:cluster|membership)?(?:label|location|region|zone)s?"
    r"|(?:include|exclude|only)?(?:cluster|membership)(?:name|id)?s?"
)


class GeneratorRequest(NamedTuple):
    project: str
    scope: str = ""
    details: bool = False


def read_request(body: object) -> tuple[str, GeneratorRequest]:
    """The ApplicationSet's name, and its request."""
    request = _fields(body, "The request")
    given = _fields(request.get("input", {}), "input")
    _refuse_stray_scope(request, given)
    name = request.get("applicationsetname", "")
    return name if isinstance(name, str) else "", read_parameters(given.get("parameters", {}))


def read_parameters(parameters: object) -> GeneratorRequest:
    fields = _fields(parameters, "input.parameters")
    scope = fields.pop("scopeid", "")
    _refuse_stray_scope(fields)
    _refuse_filters(fields)
    project = _project(fields.get("fleetprojectnumber"))
    details = fields.get("details", False)
    if not isinstance(details, bool) and details not in ("true", "false"):
        raise Refused("details must be true or false.")
    return GeneratorRequest(project, _scope(scope, project), details in (True, "true"))


def _fields(value: object, what: str) -> dict[str, Any]:
    """Keys in lower case: the upstream plugin matches them in any case, and its own examples differ."""
    if not isinstance(value, dict):
        raise Refused(f"{what} must be a JSON object.")
    fields: dict[str, Any] = {}
    for key, item in value.items():
        if fields.setdefault(key.strip().lower(), item) != item:
            raise Refused(f"{key!r:.80} is given twice, with different values.")
    return fields


def _refuse_stray_scope(*places: dict[str, Any]) -> None:
    for fields in places:
        for key in fields:
            if key.startswith("scope"):
                raise Refused(f"Unknown key {key!r:.80}. Name the scope as input.parameters.scopeId.")


def _refuse_filters(fields: dict[str, Any]) -> None:
    """Ignoring one would deploy to every cluster. Other keys are allowed, as templates can read them."""
    for key in fields:
        if _FILTER.fullmatch(re.sub("[-_. ]", "", key)):
            raise Refused(
                f"{key!r:.80} looks like a filter, and the generator filters only by scopeId. "
                "Set details: true and put a selector beside the plugin generator, or rename the key."
            )


def _project(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
        raise Refused("input.parameters.fleetProjectNumber is required: the fleet host project's number.")
    return str(value)


def _scope(value: object, project: str) -> str:
    if not isinstance(value, str):
        raise Refused("scopeId must be a string. Quote it, or leave it out to ask for the whole fleet.")
    if len(value) > 253 or not value.isprintable():
        raise Refused(f"scopeId {value!r:.80} is not a scope's ID.")
    if "/" not in value:
        return value
    if not (scope := scope_id(value)):
        raise Refused(f"scopeId {value!r} is neither an ID nor projects/PROJECT/locations/global/scopes/ID.")
    if (owner := value.split("/")[1]).isdigit() and owner != project:
        raise Refused(f"scopeId {value!r} belongs to another project than {project}.")
    return scope
