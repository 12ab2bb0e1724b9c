"""Granting and revoking by hand, and what an operator can do about a removal that is stuck."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from django.db import transaction
from django.utils import timezone

from sync.access.core.terms import RequestedGrant, Terms, everyone_among
from sync.access.models import Abandonment, Grant
from sync.access.queries import grants as queries
from sync.access.turns import carry_out
from sync.accounts.models import OperatorAction
from sync.bundles import revisions
from sync.bundles.core.schedule import DeliveryState, Priority
from sync.bundles.models.bundles import Bundle, Delivery, Item
from sync.common.core.errors import NeedsConfirmation, NotFound, Refused
from sync.common.core.wording import stamp
from sync.fleet.core.cluster_names import one_each
from sync.locks import lock

_AUDITED = 100


@dataclass(frozen=True)
class Done:
    grants: list[Grant]
    # How many of them this call made or revoked. The others were so already.
    changed: int
    # Other grants through which the same subjects have access there.
    others: list[Grant]

    def message(self, verb: str) -> str:
        already = len(self.grants) - self.changed
        text = f"{verb}: {self.changed:,}." + f" Already so: {already:,}." * bool(already)
        if self.others:
            text += f" Other grants also give access there: {'; '.join(map(str, self.others[:5]))}."
        if verb == "Revoked" and any(grant.from_file for grant in self.grants):
            text += " The file of grants brings it back unless it is taken out there too."
        return text


def alone() -> AbstractContextManager[bool]:
    """So that no two callers make the same grant. A revocation never waits for it."""
    return lock("grants", wait=True)


def add(request: RequestedGrant, actor: str, reason: str = "", *, confirmed: bool = False) -> Done:
    wanted = request.terms()
    if request.expires_at and request.expires_at <= timezone.now():
        raise Refused(f"The grant would expire at {stamp(request.expires_at)}, which has passed.")
    project = queries.fleet_of(request.scope, request.project, queries.scope_fleets())
    wanted = [terms._replace(project=project) for terms in wanted]
    if (warning := everyone_among(wanted)) and not confirmed:
        raise NeedsConfirmation(warning)
    with alone():
        standing = {grant.terms: grant for grant in Grant.objects.standing().filter(scope=request.scope)}
        if new := [terms for terms in wanted if terms not in standing]:
            record = partial(audit, actor, "grant", request.scope, reason, new)
            standing |= {grant.terms: grant for grant in carry_out(record, [], new, actor, reason)}
    return _done([standing[terms] for terms in wanted], len(new))


def revoke(request: RequestedGrant, actor: str, reason: str = "") -> Done:
    """Every grant of these subjects that the request's other parts match."""
    subjects, places = request.subjects(), request.places()
    matching = defaultdict(list)
    for grant in Grant.objects.unfinished().order_by("pk"):
        parts = ((request.scope, grant.scope), (request.role, grant.role), (request.project, grant.project))
        if all(asked in ("", has) for asked, has in parts):
            matching[grant.subject_kind, grant.subject].append(grant)
    found = []
    for subject in subjects:
        for place in places or ["*"]:
            if not (some := [grant for grant in matching[subject] if place in ("*", grant.namespace)]):
                if request.scope and not Grant.objects.filter(scope=request.scope).exists():
                    queries.require_scope(request.scope)
                raise NotFound(f"No grant to {subject} matches, so nothing was revoked.{_hint(subject.name)}")
            found += some
    return _revoke(found, actor, reason)


def revoke_named(names: Sequence[str], actor: str, reason: str = "") -> Done:
    return _revoke([queries.find(name) for name in dict.fromkeys(names)], actor, reason)


@transaction.atomic
def abandon(clusters: Sequence[str], actor: str, reason: str, names: Sequence[str] = ()) -> int:
    """Stop waiting for dead clusters to confirm the removal of these grants, or of all. Return how many ended so."""
    if not reason.strip():
        raise Refused("Abandoning a cluster needs a reason, as the access may stay on it.")
    leaving = queries.leaving().exclude(state__in=[DeliveryState.PENDING, DeliveryState.HELD])
    if names:
        leaving = leaving.filter(bundle__name__in=[queries.find(name).name for name in names])
    chosen = one_each(clusters, set(leaving.values_list("cluster", flat=True)), "that has failed to confirm a removal")
    rows = list(leaving.filter(cluster__in=chosen).values_list("bundle", "bundle__grant", "cluster"))
    OperatorAction.record(actor, "abandon clusters", "grants", reason, clusters=chosen, bindings=len(rows))
    Abandonment.objects.bulk_create(
        Abandonment(grant_id=grant, cluster=cluster, actor=actor, reason=reason) for _, grant, cluster in rows
    )
    for bundle in Bundle.objects.filter(pk__in={row[0] for row in rows}):
        revisions.abandon(bundle, leaving.filter(bundle=bundle, cluster__in=chosen))
    return len(rows)


@transaction.atomic
def approve(clusters: Sequence[str], actor: str, reason: str = "") -> int:
    """Let grants go from clusters that left their scope, where the mode or a doubt holds that. Return how many."""
    held = Item.objects.filter(delivery__in=queries.leaving(), needs_approval=True, approved_by="")
    waiting = set(held.values_list("delivery__cluster", flat=True))
    chosen = one_each(clusters, waiting, "on which a grant's removal waits for approval")
    OperatorAction.record(actor, "approve removals", "grants", reason, clusters=chosen)
    held = held.filter(delivery__cluster__in=chosen)
    Delivery.objects.filter(pk__in=held.values("delivery")).restart(Priority.REVOCATION)
    return held.update(approved_by=actor)


def audit(actor: str, action: str, target: str, reason: str, terms: Iterable[Terms]) -> None:
    lines = [str(each) for each in terms]
    OperatorAction.record(actor, action, target, reason, count=len(lines), grants=lines[:_AUDITED])


def _revoke(found: list[Grant], actor: str, reason: str) -> Done:
    if standing := [grant for grant in found if not grant.over_since]:
        scopes = ", ".join(sorted({grant.scope for grant in standing})[:_AUDITED])
        record = partial(audit, actor, "revoke", scopes, reason, [grant.terms for grant in standing])
        carry_out(record, standing, [], actor, reason)
    return _done(found, len(standing))


def _done(chosen: list[Grant], changed: int) -> Done:
    holders = {(grant.project, grant.scope, grant.subject_kind, grant.subject, grant.namespace) for grant in chosen}
    anywhere = {holder[:-1] for holder in holders}
    rows = Grant.objects.filter(scope__in={grant.scope for grant in chosen}).order_by("pk")
    keys = {grant.pk for grant in chosen}
    others = [
        grant
        for grant in rows.standing()
        if grant.pk not in keys and (grant.terms[:5] in holders if grant.namespace else grant.terms[:4] in anywhere)
    ]
    return Done(list(rows.filter(pk__in=keys)), changed, others)


def _hint(subject: str) -> str:
    near = Grant.objects.standing().filter(subject__iexact=subject).order_by("pk")[:3]
    return f" There is: {'; '.join(map(str, near))}." if near else ""
