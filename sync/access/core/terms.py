"""What a grant gives: one role, to one subject, in one namespace or cluster-wide, on the clusters of one scope."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sync.common.core.errors import Refused
from sync.common.core.names import is_dns_label
from sync.kube.core.kinds import RBAC
from sync.kube.core.steps import Obj

MAX_GRANTS = 5_000
CLUSTER_WIDE = "(cluster-wide)"
ACCOUNT_PREFIX = "system:serviceaccount:"
EVERYONE = frozenset({"system:authenticated", "system:unauthenticated", "system:anonymous", "system:serviceaccounts"})

_MAX_TEXT = 512
_ACCOUNT = re.compile(r"([^/:]+)[/:]([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)")


class SubjectKind(StrEnum):
    USER = "user"
    GROUP = "group"
    SERVICE_ACCOUNT = "service account"


class Subject(NamedTuple):
    kind: str
    # As it was given. A service account's is NAMESPACE/NAME.
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class Terms(NamedTuple):
    project: str
    scope: str
    subject_kind: str
    subject: str
    # Empty for cluster-wide.
    namespace: str
    role: str
    expires_at: datetime | None = None

    def __str__(self) -> str:
        return f"{self.subject_kind} {self.subject}: {self.role} {where(self.namespace)} on scope {self.scope}"


@dataclass(frozen=True)
class RequestedGrant:
    """Grants as people write them: one for each subject and namespace. As a revocation, what is left out is any."""

    scope: str = ""
    role: str = ""
    users: Sequence[str] = ()
    groups: Sequence[str] = ()
    service_accounts: Sequence[str] = ()
    namespaces: Sequence[str] = ()
    cluster_wide: bool = False
    project: str = ""
    expires_at: datetime | None = None

    def subjects(self) -> list[Subject]:
        found = {Subject(SubjectKind.USER.value, _text("user", name)) for name in self.users}
        found |= {Subject(SubjectKind.GROUP.value, _text("group", name)) for name in self.groups}
        found |= {Subject(SubjectKind.SERVICE_ACCOUNT.value, _account(name)) for name in self.service_accounts}
        if not found:
            raise Refused("Name a subject: a user, a group or a service account.")
        if len(found) * max(1, len(self.namespaces)) > MAX_GRANTS:
            raise Refused(f"Subjects times namespaces makes more than {MAX_GRANTS:,} grants. Use groups.")
        return sorted(found)

    def places(self) -> list[str]:
        """The namespaces; for cluster-wide, one empty name."""
        if self.cluster_wide and self.namespaces:
            raise Refused("Choose either namespaces or cluster-wide.")
        for name in self.namespaces:
            if not is_dns_label(name):
                raise Refused(f"{name[:80]!r} is not a namespace name. Use lower-case letters, digits and hyphens.")
        return [""] if self.cluster_wide else sorted(set(self.namespaces))

    def terms(self) -> list[Terms]:
        _text("scope", self.scope)
        if _text("role", self.role) in (".", "..") or re.search("[/%]", self.role):
            raise Refused(f"{self.role[:80]!r} cannot name a ClusterRole. Give its name alone, such as view.")
        subjects, places = self.subjects(), self.places()
        if not places:
            raise Refused("Name a namespace, or say that the grant is cluster-wide.")
        return [
            Terms(self.project, self.scope, kind, name, place, self.role, self.expires_at)
            for kind, name in subjects
            for place in places
        ]


def where(namespace: str) -> str:
    return f"in {namespace}" if namespace else "cluster-wide"


def everyone_among(terms: Iterable[Terms]) -> str:
    """The warning, if a subject stands for every caller of some kind."""
    names = sorted({each.subject for each in terms} & EVERYONE)
    return f"{' and '.join(names)} would give this role to callers whom nobody has named." if names else ""


def spellings(text: str) -> set[str]:
    """The ways in which a subject may be stored. A service account is also a user."""
    match = _ACCOUNT.fullmatch(text.removeprefix(ACCOUNT_PREFIX))
    return {text, f"{match[1]}/{match[2]}", f"{ACCOUNT_PREFIX}{match[1]}:{match[2]}"} if match else {text}


def binding(name: str, terms: Terms) -> Obj:
    subject = {"apiGroup": RBAC, "kind": terms.subject_kind.title(), "name": terms.subject}
    if terms.subject_kind == SubjectKind.SERVICE_ACCOUNT:
        home, _, account = terms.subject.partition("/")
        subject = {"kind": "ServiceAccount", "namespace": home, "name": account}
    return {
        "apiVersion": f"{RBAC}/v1",
        "kind": "RoleBinding" if terms.namespace else "ClusterRoleBinding",
        "metadata": {"name": f"fleetui-{name}"} | ({"namespace": terms.namespace} if terms.namespace else {}),
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": terms.role},
        "subjects": [subject],
    }


def _text(what: str, text: str) -> str:
    if not text.strip():
        raise Refused(f"The {what} is empty. Give its name.")
    if len(text) > _MAX_TEXT or not text.isprintable():
        raise Refused(f"The {what} {text[:80]!r} must be plain text of at most {_MAX_TEXT} characters.")
    if text != text.strip():
        raise Refused(f"The {what} {text[:80]!r} starts or ends with a space, and would match nothing. Remove it.")
    return text


def _account(text: str) -> str:
    match = _ACCOUNT.fullmatch(_text("service account", text).removeprefix(ACCOUNT_PREFIX))
    if not match or not is_dns_label(match[1]) or len(match[2]) > 253:
        google = " A Google service account is a user to Kubernetes." if "@" in text else ""
        raise Refused(f"{text[:80]!r} is not a service account. Write it as NAMESPACE/NAME.{google}")
    return f"{match[1]}/{match[2]}"
