"""What is known of Argo CD's objects."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import orjson
from django.db.models import Q, TextField
from django.db.models.functions import Cast

from sync.core.answers import WHOLE_FLEET
from sync.core.appsets.view import ClusterSecret, Member, View
from sync.core.argo import ANY, ApplicationSet, guessed_sets
from sync.core.changes import member_of
from sync.core.gateway import cluster_at, servers_of
from sync.core.secrets import PREFIXES
from sync.core.topology import Cluster
from sync.models import argo as stored
from sync.models.fleet import Problem
from sync.models.topology import Binding, Membership


@dataclass(frozen=True)
class ArgoObjects:
    # Why they are unknown, if they are.
    sets_error: str
    applications_error: str
    # Without the right to read them, only those that have called the generator.
    sets: list[ApplicationSet]


def argo_objects() -> ArgoObjects:
    survey = stored.Survey.objects.first() or stored.Survey()
    calls = stored.Caller.objects.values_list(*stored.Caller.CALL)
    sets = guessed_sets(calls) if survey.sets_error else _stored_sets()
    return ArgoObjects(survey.sets_error, survey.applications_error, sorted(sets, key=lambda item: item.name))


def _stored_sets() -> list[ApplicationSet]:
    return [_read_set(*row) for row in stored.ApplicationSet.objects.values_list("name", Cast("spec", TextField()))]


@lru_cache(maxsize=4_096)
def _read_set(name: str, spec: str) -> ApplicationSet:
    """A set keeps what it has parsed, and its spec seldom changes."""
    return ApplicationSet(name, orjson.loads(spec))


def stored_view(project: str, only: str | None) -> View:
    """The fleet, or only one cluster of it, as Argo CD's generators see it."""
    memberships, bindings = Membership.objects.at().filter(fleet=project), Binding.objects.at().filter(fleet=project)
    secrets = stored.ClusterSecret.objects.all()
    conflicts = Problem.objects.filter(fleet=project, kind=Problem.Kind.CONFLICT).values_list("subject", flat=True)
    if only:
        memberships, bindings = memberships.filter(name=only), bindings.filter(cluster=only)
        secrets = secrets.filter(Q(secret=only) | Q(name=only) | Q(server__in=servers_of(only)))
    scopes = defaultdict(list)
    for name, scope in bindings.values_list("cluster", "scope"):
        scopes[name].append(scope)
    live = {row[0]: ClusterSecret(*row[1:]) for row in secrets.values_list("secret", *ClusterSecret._fields)}
    members, in_conflict = {}, set(conflicts)
    for cluster in map(Cluster._make, memberships.values_list(*Cluster._fields)):
        member = members[cluster.name] = member_of(cluster, scopes[cluster.name])
        if cluster.name in in_conflict and cluster.name not in live:
            theirs = next(
                (key for key, each in live.items() if cluster.name in (each.name, cluster_at(each.server))), ""
            )
            members[cluster.name] = member._replace(secret=live.pop(theirs, None), owned=False)
        elif member.secret and (secret := live.pop(cluster.name, None)):
            # Our own labels may be newer than the copy.
            others = {key: value for key, value in secret.labels.items() if not key.startswith(PREFIXES)}
            members[cluster.name] = member._replace(secret=secret._replace(labels={**others, **member.secret.labels}))
    members |= {f"Secret/{name}": Member(secret=secret, owned=False) for name, secret in live.items()}
    return View(project, members, dict(stored.Answer.objects.filter(fleet=project).values_list("scope", "message")))


def scopes_in_question(project: str) -> set[str]:
    """Every scope that we know, and every one that an ApplicationSet names, known or not."""
    known = stored.Answer.objects.filter(fleet=project).values_list("scope", flat=True)
    asks = (ask for item in _stored_sets() for ask in item.asks)
    return {WHOLE_FLEET, *known, *(ask.scope for ask in asks if ask.project in (project, ANY) and ask.scope != ANY)}
