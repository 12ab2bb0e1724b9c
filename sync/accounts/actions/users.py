"""Local logins. Users who come through OIDC get their roles from the provider, at each sign-in."""

from collections.abc import Iterable

from django.contrib.auth.models import Group, User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from sync.accounts.models import OperatorAction, SignInAttempt
from sync.common.core.errors import NotFound, Refused
from sync.common.core.roles import Role


@transaction.atomic
def create(name: str, password: str, roles: Iterable[Role], actor: str, reason: str = "") -> User:
    user = User(username=User.normalize_username(name))
    try:
        user.clean_fields(exclude=["password"])
    except ValidationError:
        raise Refused(f"{name!r} cannot name a user. Use up to 150 letters, digits and @ . + - _") from None
    if User.objects.filter(username__iexact=user.username).exists():
        raise Refused(f"A user named {name} exists. Change it with `fleetui user roles` or `fleetui user password`.")
    OperatorAction.record(actor, "create user", user.username, reason, roles=(names := sorted(set(roles))))
    _store_password(user, password)
    assign(user, names)
    return user


@transaction.atomic
def set_roles(name: str, roles: Iterable[Role], actor: str, reason: str = "") -> User:
    user = _local(name)
    OperatorAction.record(actor, "set roles", user.username, reason, roles=(names := sorted(set(roles))))
    # A superuser would keep every role, whatever the groups say.
    user.is_superuser = False
    user.save(update_fields=["is_superuser"])
    assign(user, names)
    return user


@transaction.atomic
def set_password(name: str, password: str, actor: str, reason: str = "") -> User:
    """Also ends the user's sessions, and any wait after wrong passwords."""
    user = _local(name)
    OperatorAction.record(actor, "set password", user.username, reason)
    _store_password(user, password)
    SignInAttempt.objects.filter(account=SignInAttempt.account_of(user.username)).delete()
    return user


@transaction.atomic
def delete(name: str, actor: str, reason: str = "") -> None:
    user = _find(name)
    OperatorAction.record(actor, "delete user", user.username, reason)
    user.delete()


def assign(user: User, roles: Iterable[Role]) -> None:
    user.groups.set([Group.objects.get_or_create(name=str(role))[0] for role in roles])


def roles_of(user: User) -> list[Role]:
    groups = {group.name for group in user.groups.all()}
    return [role for role in Role if user.is_superuser or role in groups]


def _store_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from None
    user.set_password(password)
    user.save()


def _find(name: str) -> User:
    if user := User.objects.filter(username=User.normalize_username(name)).first():
        return user
    raise NotFound(f"There is no user named {name!r}. See `fleetui user list`.")


def _local(name: str) -> User:
    user = _find(name)
    if hasattr(user, "identity"):
        raise Refused(f"{name} signs in through OIDC. Change their password or groups at the provider.")
    return user
