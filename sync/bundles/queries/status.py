"""How far each bundle has come, and what stands in its way."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any

from django.db.models import Case, Count, F, Min, Q, QuerySet, Value, When

from sync.bundles.core.readiness import Health
from sync.bundles.core.schedule import DeliveryState
from sync.bundles.core.waves import WaveState
from sync.bundles.models.bundles import Bundle, Delivery, InventoryItem
from sync.bundles.queries import waves
from sync.bundles.queries.waits import waits
from sync.bundles.queries.waves import WaveRow
from sync.common.core.errors import NotFound
from sync.common.core.plan_ids import plan_id
from sync.common.core.shapes import Choices, api_name
from sync.common.core.wording import NAMED, counted
from sync.kube.core.steps import Ref

REMOVING = "removing"
# From the worst to the best.
PHASES = [
    DeliveryState.REJECTED,
    DeliveryState.CONFLICT,
    DeliveryState.HELD,
    DeliveryState.UNREACHABLE,
    DeliveryState.WAITING,
    DeliveryState.DEPARTED,
    REMOVING,
]
PHASES += [DeliveryState.PENDING, DeliveryState.QUEUED, DeliveryState.APPLIED]
STATUSES = ["applied", "rolling out", "paused", "stopped", "incomplete", "no clusters", "deleting"]
STATUSES += ["soaking", "needs promotion"]
_PROBLEM_PHASES = PHASES[: PHASES.index(REMOVING)]
_MAX_CAUSES = 20

_STAYING = Q(leaving_since=None)
_APPLIED = _STAYING & Q(applied=F("bundle__revision"))
_ADMITTED = _STAYING & Q(wanted=F("bundle__revision"))
# A delivery's state is about the revision that it was given. One that lacks the current revision shows as queued.
PHASE = Case(
    When(~_STAYING & Q(state=DeliveryState.PENDING), then=Value(REMOVING)),
    When(_STAYING & ~Q(wanted=F("bundle__revision")), then=Value(DeliveryState.QUEUED.value)),
    default=F("state"),
)


@api_name("BundleSummary")
@dataclass(frozen=True)
class Summary:
    name: str
    target: str
    revision: int
    objects: int
    status: Annotated[str, Choices(STATUSES)]
    clusters: int
    applied: Annotated[int, "Clusters that hold the current revision"]
    ready: int
    progressing: Annotated[int, "Clusters whose readiness the rollout waits for"]
    failed: Annotated[int, "Clusters on which an object has failed, or was not ready by the deadline"]
    leaving: int
    counts: Annotated[dict[str, int], "Clusters by phase"]
    paused_by: str
    updated_at: datetime
    updated_by: str
    awaiting_approval: Annotated[int, "Clusters on which a removal waits for approval"]

    @property
    def deletion(self) -> Annotated[str, "What its deletion waits for; empty unless it is being deleted"]:
        held, others = self.awaiting_approval, self.leaving - self.awaiting_approval
        parts = [f"waits for approval on {counted(held, 'cluster')}"] * bool(held)
        parts += [f"{counted(others, 'cluster')} left to confirm"] * bool(others)
        return ", and ".join(parts) if self.status == "deleting" else ""


@api_name("BundleCause")
@dataclass(frozen=True)
class Cause:
    state: str
    reason: str
    count: int
    since: datetime
    clusters: Annotated[list[str], "The first few"]


@api_name("BundleHeldObject")
@dataclass(frozen=True)
class HeldObject:
    object: str
    reason: str
    clusters: list[str]


@api_name("BundleHeld")
@dataclass(frozen=True)
class Held:
    """Removals that wait for approval. `plan` names exactly these, and is empty when there are none."""

    plan: Annotated[str, "Empty when no removal waits for approval"] = ""
    objects: list[HeldObject] = field(default_factory=list)


@dataclass(frozen=True)
class BundleStatus(Summary):
    causes: list[Cause]
    waits: Annotated[list[str], "What its clusters wait for, and about how long"]
    held: Held
    waves: Annotated[list[WaveRow], "Empty without waves or a canary"]
    health_gate: bool
    deadline: str


def visible() -> QuerySet[Bundle]:
    bundles = Bundle.objects.filter(managed_by="").select_related("revision")
    return bundles.defer("revision__sealed", "revision__refs").order_by("name")


def existing(name: str) -> Bundle | None:
    return visible().filter(name=name).first() if name.isprintable() else None


def find(name: str) -> Bundle:
    if bundle := existing(name):
        return bundle
    if carrier := name.isprintable() and Bundle.objects.filter(name=name).exclude(title="").first():
        raise NotFound(f"That is the ID of {carrier.title}. See: fleetui grant status {name}")
    raise NotFound(f"There is no bundle named {name!r}.")


def summaries(bundles: Sequence[Bundle]) -> list[Summary]:
    phases: dict[int, Counter[str]] = defaultdict(Counter)
    totals: dict[int, Counter[str]] = defaultdict(Counter)
    columns = {
        "n_clusters": Count("pk", filter=_STAYING),
        "n_applied": Count("pk", filter=_APPLIED),
        "n_ready": Count("pk", filter=_APPLIED & Q(unready="")),
        "n_leaving": Count("pk", filter=~_STAYING),
        "n_held": Count("pk", filter=Q(state=DeliveryState.HELD, pk__in=awaiting_approval().values("delivery"))),
        "n_stopping": Count("pk", filter=_STAYING & Q(state=DeliveryState.REJECTED, tolerated=False)),
        "n_progressing": Count("pk", filter=_ADMITTED & Q(health=Health.PROGRESSING, tolerated=False)),
        "n_failed": Count("pk", filter=_ADMITTED & Q(health=Health.FAILED)),
        "n_tolerated": Count("pk", filter=_ADMITTED & Q(health=Health.FAILED, tolerated=True)),
    }
    rows: Any = Delivery.objects.filter(bundle__in=bundles).values("bundle", phase=PHASE).annotate(**columns)
    for row in rows:
        phases[row["bundle"]][row["phase"]] += row["n_clusters"] + row["n_leaving"]
        stopping = row["n_stopping"] * (row["phase"] == DeliveryState.REJECTED)
        totals[row["bundle"]].update({key: row[key] for key in columns} | {"n_stopping": stopping})
    return [_summary(bundle, phases[bundle.pk], totals[bundle.pk]) for bundle in bundles]


def summary(name: str) -> Summary:
    return summaries([find(name)])[0]


def bundle_status(name: str) -> BundleStatus:
    bundle = find(name)
    policy = bundle.target.rollout
    return BundleStatus(
        **vars(summaries([bundle])[0]),
        causes=causes(bundle),
        waits=waits(name),
        held=held(bundle),
        waves=waves.of_bundle(bundle),
        health_gate=policy.health_gate,
        deadline=policy.deadline,
    )


def _summary(bundle: Bundle, phases: Counter[str], totals: Counter[str]) -> Summary:
    revision = bundle.revision
    assert revision is not None
    unfinished = bundle.stable_id != bundle.revision_id or bool(phases[DeliveryState.QUEUED])
    gated = bundle.target.rollout.health_gate
    totals["n_progressing"] *= gated and unfinished
    totals["n_stopping"] = unfinished * (totals["n_stopping"] + gated * (totals["n_failed"] - totals["n_tolerated"]))
    totals["n_tolerated"] *= gated
    return Summary(
        name=bundle.name,
        target=str(bundle.target),
        revision=revision.number,
        objects=revision.size,
        status=_status(bundle, phases, totals),
        clusters=totals["n_clusters"],
        applied=totals["n_applied"],
        ready=totals["n_ready"],
        progressing=totals["n_progressing"],
        failed=totals["n_failed"],
        leaving=totals["n_leaving"],
        counts={str(phase): phases[phase] for phase in PHASES if phases[phase]},
        paused_by=bundle.paused_by,
        updated_at=revision.created_at,
        updated_by=revision.actor,
        awaiting_approval=totals["n_held"],
    )


def _status(bundle: Bundle, phases: Counter[str], totals: Counter[str]) -> str:
    if bundle.deleting_since:
        return "deleting"
    if bundle.paused_by:
        return "paused"
    if totals["n_stopping"]:
        return "stopped"
    if bundle.gate in (WaveState.SOAKING, WaveState.NEEDS_PROMOTION):
        return bundle.gate
    if phases[DeliveryState.PENDING] or phases[DeliveryState.QUEUED] or phases[REMOVING] or totals["n_progressing"]:
        return "rolling out"
    if totals["n_tolerated"] or any(phases[phase] for phase in _PROBLEM_PHASES if phase != DeliveryState.DEPARTED):
        return "incomplete"
    return "applied" if totals["n_clusters"] else "no clusters"


def causes(bundle: Bundle) -> list[Cause]:
    """Clusters grouped by what is wrong on them, the worst first."""
    deliveries = bundle.deliveries.order_by("cluster")
    found = []
    for state, column, rows in (
        *((state, "reason", deliveries.filter(state=state)) for state in _PROBLEM_PHASES),
        ("failed", "unready", deliveries.filter(_STAYING, health=Health.FAILED)),
        ("not ready", "unready", deliveries.filter(_APPLIED).exclude(Q(unready="") | Q(health=Health.FAILED))),
        ("other fields", "leftovers", deliveries.filter(_APPLIED).exclude(leftovers="")),
    ):
        groups = rows.order_by().values_list(column).annotate(count=Count("pk"), first=Min("since"))
        for reason, count, since in groups.order_by("-count", column)[:_MAX_CAUSES]:
            names = rows.filter(**{column: reason}).values_list("cluster", flat=True)[:NAMED]
            found.append(Cause(str(state), reason, count, since, list(names)))
    return found


def awaiting_approval() -> QuerySet[InventoryItem]:
    """The objects, of bundles and of grants, whose removal is held until someone approves it."""
    return InventoryItem.objects.filter(needs_approval=True, approved_by="")


def held_items(bundle: Bundle) -> QuerySet[InventoryItem]:
    return awaiting_approval().filter(delivery__bundle=bundle)


def held(bundle: Bundle) -> Held:
    rows = sorted(held_items(bundle).values_list(*Ref._fields, "reason", "delivery__cluster", "uid"))
    clusters = defaultdict(list)
    for *ref, reason, cluster, _ in rows:
        clusters[str(Ref(*ref)), reason].append(cluster)
    plan = plan_id((bundle.name, *row) for row in rows)
    return Held(plan, [HeldObject(name, reason, names) for (name, reason), names in clusters.items()])
