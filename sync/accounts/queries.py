"""The audit trail: who did what, and why."""

import re
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from sync.accounts.models import OperatorAction
from sync.common.listing import Filter, between, given


@dataclass(frozen=True)
class ActionFilter(Filter):
    actor: str = ""
    action: str = ""
    target: str = ""
    cluster: str = ""  # a full or short name
    since: str = ""
    until: str = ""


def find_actions(wanted: ActionFilter) -> QuerySet[OperatorAction]:
    exact = given(actor=wanted.actor, action=wanted.action, target=wanted.target)
    found = OperatorAction.objects.filter(between("at", wanted.since, wanted.until), _about(wanted.cluster), **exact)
    return found.order_by("-at", "-pk")


def _about(cluster: str) -> Q:
    """Approvals from the first release name their clusters only within `removals`."""
    if not cluster:
        return Q()
    whole_name = '(^|[" ])' + re.escape(cluster) + ('([" ]|$)' if "." in cluster else r"\.")
    return Q(target__regex=whole_name) | Q(detail__clusters__regex=whole_name) | Q(detail__removals__regex=whole_name)


def covered(action: OperatorAction) -> list[str]:
    """What an approval or a withdrawal was about. Those from the first release have no `effects`."""
    lines = action.detail.get("effects") or action.detail.get("removals")
    return lines if isinstance(lines, list) else []
