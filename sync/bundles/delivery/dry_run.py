"""The server-side preview: the plan that a delivery would make, sent as a dry run."""

from collections.abc import Collection, Iterator
from dataclasses import asdict

from django.utils import timezone

from sync.bundles.agents import restarts, sentinel
from sync.bundles.core import marks
from sync.bundles.core.content import Content
from sync.bundles.core.planning import Planner
from sync.bundles.core.preview import Entry, explained, object_diff, removed
from sync.bundles.core.schedule import Priority
from sync.bundles.delivery.budget import Budget
from sync.bundles.delivery.context import Context
from sync.bundles.delivery.inventory import claims_on, known_of
from sync.bundles.delivery.live import Reader, connect
from sync.bundles.delivery.plans import desired_on, plan_removals, plan_writes
from sync.bundles.delivery.prune import next_owners
from sync.bundles.delivery.render import render
from sync.bundles.models.bundles import Item, unseal
from sync.bundles.models.delivery import Preview
from sync.bundles.revisions import hash_key
from sync.common.core.errors import FleetuiError
from sync.common.models import Installation
from sync.fleet.models.topology import Membership
from sync.kube.core import kinds
from sync.kube.core.steps import WRITES, Failure, Obj, Outcome, Ref, Step
from sync.kube.gateway import Member


def run(preview_id: int) -> None:
    """The caller holds the preview lane's lock. It goes on from the clusters that are done."""
    row = Preview.objects.filter(pk=preview_id, done=False)
    if not (preview := row.first()):
        return
    try:
        for cluster, targeted in preview.clusters.items():
            if cluster not in preview.results:
                preview.results[cluster] = [asdict(entry) for entry in _on_cluster(preview, cluster, targeted)]
                row.update(results=preview.results)
    finally:
        row.update(done=True, sealed="")


def _on_cluster(preview: Preview, cluster: str, targeted: bool) -> list[Entry]:
    try:
        if not (membership := Membership.objects.at().filter(name=cluster).first()):
            raise FleetuiError("The cluster has left the fleet.")
        with Budget(membership.fleet_id, Priority.CHANGE) as budget, connect(membership, budget) as member:
            return list(_entries(preview.bundle, unseal(preview.sealed), membership, member, targeted))
    except FleetuiError as error:
        return [Entry("Every object", Outcome.FAILED, str(error), unvalidated=True)]


def _entries(name: str, content: Content, membership: Membership, member: Member, targeted: bool) -> Iterator[Entry]:
    rows = Item.objects.filter(delivery__bundle__name=name, delivery__cluster=membership.name, claimed=True)
    items, installation = {item.ref: item for item in rows}, str(Installation.get().uid)
    owner, claims = marks.Owner(installation, name, hash_key()), claims_on(membership.name, name)
    planner = Planner(owner, known_of(items), claims, content.adopt, content.force_conflicts)
    reader, desired = Reader(member, installation), {}
    if targeted:
        rendered = render(Context(content, membership, timezone.now()))
        desired = desired_on(member, planner, rendered.objects, content.namespace, revision=0)
    steps = sentinel.forced(member, content, plan_writes(reader, planner, desired), desired)
    new = {step.ref: step.desired for step in steps if step.outcome is Outcome.CREATED and step.desired}
    custom = kinds.defined_by(list(desired.values()))
    for planned, result in zip(steps, restarts.rehearsed(member, steps), strict=True):
        restarted = result.outcome in WRITES and restarts.needs_restart(planned, result)
        entry = _entry(planned, result, _missing_first(result, new, custom))
        yield explained(entry, planned.desired, restarted=restarted) if planned.desired else entry
        for cache in restarts.cache_deletions(member, [planned.desired]) if restarted and planned.desired else ():
            yield Entry(str(cache.ref), cache.outcome, cache.reason)
    versions = {ref: item.api_version for ref, item in items.items() if ref not in desired}
    heirs = next_owners(membership.name, name, versions)
    for step in plan_removals(reader, planner, versions, ""):
        if step.ref in heirs:
            yield Entry(str(step.ref), Outcome.UNCHANGED, f"left in place: bundle {heirs[step.ref][1]} delivers it too")
        elif step.outcome is Outcome.DELETED:
            yield removed(step.ref, None)
        else:
            yield Entry(str(step.ref), step.outcome, step.reason)


def _missing_first(result: Step, new: dict[Ref, Obj], custom: Collection[tuple[str, str]]) -> str:
    """What the bundle would make first, without which the server cannot judge this object."""
    if result.outcome is not Outcome.FAILED or result.live or not result.desired:
        return ""
    if kinds.kind_of(result.ref) in custom and "does not serve" in result.reason:
        return "its CRD"
    if result.trouble is Failure.WAITING and Ref(*kinds.NAMESPACE, "", result.ref.namespace) in new:
        return "its namespace"
    for ref in new if result.trouble is Failure.REJECTED else ():
        if ref.kind in ("Role", "ClusterRole", "ServiceAccount") and f'"{ref.name}" not found' in result.reason:
            return f"its {ref.kind}"
    return ""


def _entry(planned: Step, result: Step, missing: str) -> Entry:
    name = str(planned.ref)
    if missing:
        reason = f"cannot be validated until {missing} exists"
        return Entry(name, Outcome.CREATED, reason, object_diff(None, planned.desired), unvalidated=True)
    if result.outcome is Outcome.CREATED:
        # As submitted: the server's defaults, such as addresses, would make every cluster look different.
        return Entry(name, result.outcome, "", object_diff(None, planned.desired))
    changed = result.outcome in (Outcome.UPDATED, Outcome.RECREATED)
    diff = object_diff(planned.live, result.written or planned.desired) if changed else ""
    return Entry(name, result.outcome, result.reason, diff, result.trouble is Failure.UNREACHABLE)
