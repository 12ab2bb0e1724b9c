"""The other access that the subjects of some grants have on the same clusters, in the same namespaces."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from django.db.models.functions import Lower

from sync.access.core.team import TeamKind
from sync.access.core.terms import ACCOUNT_PREFIX, SubjectKind, where
from sync.access.models import Grant, TeamEntry
from sync.access.queries import team
from sync.bundles.core.content import Target
from sync.bundles.targets import Published
from sync.common.core.wording import counted, some

_EVERY_CALLER = (SubjectKind.GROUP.value, "system:authenticated")
_Who = tuple[str, str]  # kind, name
# For each subject: each namespace, empty for cluster-wide, with its clusters.
_Reach = dict[_Who, dict[str, set[str]]]


@dataclass(frozen=True)
class OtherAccess:
    grants: list[Grant] = field(default_factory=list)
    # A line for each of those grants, and for each role of Google's team access.
    lines: list[str] = field(default_factory=list)
    # The scopes of those clusters whose team access is not known.
    unread: list[str] = field(default_factory=list)

    @property
    def caveat(self) -> str:
        return f"Google's team access for {some(self.unread)} is not known." if self.unread else ""

    def after_revoking(self) -> str:
        kept = f"Access remains through: {some(self.lines, separator='; ')}." if self.lines else ""
        return f"{kept} {self.caveat}".strip()


def other_access(grants: Sequence[Grant]) -> OtherAccess:
    """Of any role: what a role allows is known only to each cluster."""
    if not grants:
        return OtherAccess()
    published = Published.load()
    pick = cache(published.pick)
    reach: _Reach = defaultdict(lambda: defaultdict(set))
    for grant in grants:
        for who in (_who(grant.subject_kind, grant.subject), _EVERY_CALLER):
            reach[who][grant.namespace] |= pick(grant.terms.target)
    others, lines = [], []
    for grant in _standing(reach, {grant.pk for grant in grants}):
        places = reach.get(_who(grant.subject_kind, grant.subject), {})
        if shared := _shared(places, [grant.namespace], pick(grant.terms.target)):
            others.append(grant)
            lines.append(f"{grant} ({grant.name}, on {counted(shared, 'cluster')} of these)")
    clusters = set().union(*reach[_EVERY_CALLER].values())
    gaps = [gap.scope for gap in team.unread_scopes() if not clusters.isdisjoint(published.members.get(gap.scope, ()))]
    return OtherAccess(others, [*lines, *_team_lines(reach, pick)], gaps)


def kept_after(names: Collection[str]) -> OtherAccess:
    """Of those among these grants that have ended."""
    return other_access(list(Grant.objects.filter(name__in=names).exclude(ended_at=None)))


def _who(kind: str, name: str) -> _Who:
    """As the API server sees it: a service account is a user."""
    if kind == SubjectKind.SERVICE_ACCOUNT:
        return SubjectKind.USER.value, ACCOUNT_PREFIX + name.replace("/", ":")
    return kind, name


def _standing(subjects: Collection[_Who], besides: Collection[int]) -> Iterator[Grant]:
    names = {name for _, name in subjects}
    names |= {name.removeprefix(ACCOUNT_PREFIX).replace(":", "/") for name in names}
    rows = Grant.objects.active().filter(subject__in=names).order_by("pk")
    return (grant for grant in rows if grant.pk not in besides)


def _shared(places: dict[str, set[str]], namespaces: Collection[str], clusters: set[str]) -> int:
    """On how many clusters the two meet."""
    met = (each for name, each in places.items() if namespaces and (not name or name in namespaces or "" in namespaces))
    return len(clusters & set().union(*met))


def _team_lines(reach: _Reach, pick: Callable[[Target], set[str]]) -> Iterator[str]:
    """Google takes an address in any letter case."""
    folded = {(kind, name.lower()): places for (kind, name), places in reach.items()}
    roles = TeamEntry.objects.filter(until=None, kind=TeamKind.ROLE).alias(folded=Lower("subject"))
    for role in team.with_namespaces(roles.filter(folded__in={name for _, name in folded}).order_by("scope", "pk")):
        places = folded.get((role.subject_kind, role.subject.lower()), {})
        if shared := _shared(places, role.namespaces, pick(Target((role.scope,), project=role.project))):
            what = f"{role.subject_kind} {role.subject}: {role.role} {where(some(role.namespaces))}"
            yield f"{what} on scope {role.scope} (Google's team access, on {counted(shared, 'cluster')} of these)"
