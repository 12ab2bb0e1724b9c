"""Who may do what. A route that declares nothing can be read by any role, and written by none."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from sync.common.core.roles import Role, implied_by

__all__ = ["READING", "Principal", "Role", "actor", "caller", "check", "needed", "require"]

READING = frozenset({"GET", "HEAD", "OPTIONS"})

_View = TypeVar("_View", bound=Callable[..., Any])


@dataclass(frozen=True)
class Principal:
    """A signed-in user or an API token. `name` goes into the audit trail."""

    name: str
    roles: frozenset[Role]


def require(role: Role, *, to_read: Role | None = None) -> Callable[[_View], _View]:
    """Declare the role for a view or an API operation. `to_read` lets a lesser role GET it."""

    def declare(view: _View) -> _View:
        vars(view)["required_roles"] = (to_read or role, role)
        return view

    return declare


def needed(view: Callable[..., Any], method: str | None) -> Role | None:
    """None means that nobody may."""
    to_read, to_write = getattr(view, "required_roles", (Role.VIEWER, None))
    return to_read if method in READING else to_write


def check(request: HttpRequest, role: Role | None) -> None:
    if role is None:
        raise PermissionDenied("This address can only be read.")
    if role not in caller(request).roles:
        raise PermissionDenied(f"This needs the {role} role, which {actor(request)} does not have.")


def caller(request: HttpRequest) -> Principal:
    if "caller" not in vars(request):
        act_as(request, _signed_in(request))
    found: Principal = vars(request)["caller"]
    return found


def act_as(request: HttpRequest, who: Principal) -> None:
    vars(request)["caller"] = who


def actor(request: HttpRequest) -> str:
    return caller(request).name


def _signed_in(request: HttpRequest) -> Principal:
    user = getattr(request, "user", None)
    if user is None or not user.is_authenticated:
        return Principal("", frozenset())
    return Principal(
        user.get_username(), implied_by(Role if user.is_superuser else user.groups.values_list("name", flat=True))
    )
