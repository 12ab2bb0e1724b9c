"""What needs an operator, beyond each fleet's health."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from sync.argo.models import Answer, Caller
from sync.common.listing import Filter, given, one_of
from sync.fleet.models.fleet import Fleet, Problem
from sync.guard.models import Protection


@dataclass(frozen=True)
class ProblemFilter(Filter):
    project: str = ""
    kind: str = ""
    subject: str = ""


def find_problems(wanted: ProblemFilter) -> QuerySet[Problem]:
    kind = one_of("kind", wanted.kind, Problem.Kind.values)
    found = Problem.objects.filter(**given(fleet_id=wanted.project, kind=kind, subject=wanted.subject))
    return found.order_by("-since", "-pk")


def refused_requests() -> QuerySet[Answer]:
    """Error answers that an ApplicationSet has asked for. Argo CD changes nothing in such a set."""
    asked = Caller.objects.filter(project=OuterRef("fleet_id"), scope=OuterRef("scope"))
    return (
        Answer.objects.filter(Exists(asked), fleet__in=Fleet.served()).exclude(status=200).order_by("-changed_at", "pk")
    )


def protections() -> QuerySet[Protection]:
    return Protection.objects.order_by("cluster")
