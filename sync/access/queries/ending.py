"""The access that goes when clusters leave scopes, for the prune preview."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated

from sync.access.core.terms import where
from sync.access.models import Grant
from sync.access.queries import team
from sync.access.queries.rows import GRANT, TEAM
from sync.common.core.wording import counted
from sync.fleet.core.topology import Pair


@dataclass(frozen=True)
class EndedAccess:
    source: str
    scope: str
    subject_kind: str
    subject: str
    role: str
    namespaces: Annotated[tuple[str, ...], "Empty for a grant that is cluster-wide"]
    clusters: int = 0

    def __str__(self) -> str:
        place = where(", ".join(self.namespaces)) if self.namespaces or self.source == GRANT else "in no namespace"
        clusters = counted(self.clusters, "cluster")
        return f"{self.subject_kind} {self.subject}: {self.role} {place} on {clusters} of {self.scope} ({self.source})"


class Endings:
    """Reads once what many removals ask about."""

    def __init__(self, scopes: Collection[str]) -> None:
        self._access: dict[tuple[str, str], list[EndedAccess]] = defaultdict(list)
        self._unread = {gap[:2] for gap in team.unread_scopes()} if scopes else set()
        places: dict[tuple[str, str, str, str, str, bool], set[str]] = defaultdict(set)
        for grant in Grant.objects.active().filter(scope__in=scopes):
            holder = grant.project, grant.scope, grant.subject_kind, grant.subject, grant.role, not grant.namespace
            places[holder].update(filter(None, [grant.namespace]))
        for (project, scope, kind, subject, role, _), names in sorted(places.items()):
            self._access[project, scope].append(EndedAccess(GRANT, scope, kind, subject, role, tuple(sorted(names))))
        for each in team.with_namespaces(team.find_roles(team.TeamFilter()).filter(scope__in=scopes)):
            access = EndedAccess(TEAM, each.scope, each.subject_kind, each.subject, each.role, tuple(each.namespaces))
            self._access[each.project, each.scope].append(access)

    def of(self, project: str, bindings: Collection[Pair]) -> list[EndedAccess]:
        return [
            replace(access, clusters=count)
            for scope, count in sorted(Counter(scope for _, scope in bindings).items())
            for access in self._access[project, scope]
        ]

    def caveat(self, project: str, bindings: Collection[Pair], *, departs: bool) -> str:
        scopes = sorted({scope for _, scope in bindings})
        unread = [scope for scope in scopes if (project, scope) in self._unread]
        granted = departs and any(each.source == GRANT for scope in scopes for each in self._access[project, scope])
        parts = [f"Google's team access for {', '.join(unread)} is not known."] * bool(unread)
        parts += ["A cluster outside the fleet cannot be reached, so its grants stay until it is back."] * granted
        return " ".join(parts)
