from collections.abc import Iterable
from enum import StrEnum


class Role(StrEnum):
    """Each is also the name of a Django group. Operator and deployer both include viewer, but not each other."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    DEPLOYER = "deployer"


def implied_by(names: Iterable[str]) -> frozenset[Role]:
    roles = frozenset(Role).intersection(names)
    return frozenset({Role.VIEWER, *map(Role, roles)} if roles else ())
