"""Turns what an OIDC provider vouches for into a user with roles."""

import hashlib
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from sync.accounts.actions import users
from sync.accounts.models import Identity, OperatorAction
from sync.common.core.errors import Refused
from sync.common.core.roles import Role
from sync.config import Oidc


def admit(oidc: Oidc, claims: Mapping[str, Any]) -> User:
    """Match by subject alone: matching by address would hand an account to whoever can claim that address."""
    roles = _roles(oidc, claims)
    with transaction.atomic():
        user = User.objects.filter(identity__issuer=oidc.issuer, identity__subject=claims["sub"]).first()
        if user is None and roles:
            user = User.objects.create_user(_free_name(oidc, claims))
            Identity.objects.create(user=user, issuer=oidc.issuer, subject=claims["sub"])
        # Also down to none, which takes effect in the user's other sessions at once.
        if user is not None and users.roles_of(user) != roles:
            OperatorAction.record("oidc", "set roles", user.username, "groups at the provider", roles=roles)
            users.assign(user, roles)
    if user is None or not roles:
        raise Refused(f"Your account has no role here: nothing in its {oidc.groups_claim!r} claim is mapped to one.")
    return user


def _roles(oidc: Oidc, claims: Mapping[str, Any]) -> list[Role]:
    if oidc.groups_claim == "email" and claims.get("email_verified") is not True:
        return []
    claim = claims.get(oidc.groups_claim)
    groups = claim if isinstance(claim, list) else [claim]
    return [role for role in Role if any(group in groups for group in oidc.groups[role])]


def _free_name(oidc: Oidc, claims: Mapping[str, Any]) -> str:
    """The audit trail shows it, so it is never an address that the provider doubts. No local name has a colon."""
    address = claims.get("email") if claims.get("email_verified", True) is True else None
    name = User.normalize_username(f"oidc:{address or claims['sub']}")[:130]
    if User.objects.filter(username=name).exists():
        name += "#" + hashlib.sha256(f"{oidc.issuer} {claims['sub']}".encode()).hexdigest()[:12]
    return name
