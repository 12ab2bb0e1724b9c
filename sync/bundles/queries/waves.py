"""A bundle's waves: where its revision stands, and which clusters a change would reach first."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from sync.bundles import revisions, rollout
from sync.bundles.core.content import Content, Target
from sync.bundles.core.waves import ClusterProgress, WaveProgress, WaveState, into_waves
from sync.bundles.models.bundles import Bundle
from sync.bundles.targets import Published
from sync.common.core.shapes import Choices, api_name


@api_name("BundleWave")
@dataclass(frozen=True)
class WaveRow:
    number: int
    title: Annotated[str, "Its selector, or the canary, or the other clusters"]
    soak: str
    manual: Annotated[bool, "The next wave waits until this one is promoted"]
    state: Annotated[str, Choices(WaveState)]
    clusters: int
    healthy: Annotated[int, "Clusters that hold the revision and pass the health gate"]
    next_cluster: Annotated[str, "The next of them to take the revision, if any has yet to"]
    soak_ends: datetime | None


@api_name("BundleOrder")
@dataclass(frozen=True)
class Order:
    first: Annotated[str, "The cluster that goes first. Empty if the rollout has reached them all"]
    waves: list[WaveRow]
    health_gate: bool
    deadline: str


def of_bundle(bundle: Bundle) -> list[WaveRow]:
    """Empty without waves or a canary."""
    return _rows(rollout.progress(bundle)) if bundle.target.rollout.is_ordered and not bundle.deleting_since else []


def order(name: str, content: Content, target: Target) -> Order:
    """How a submission would be rolled out."""
    published, bundle, policy = Published.load(), Bundle.objects.filter(name=name).first(), target.rollout
    known = {each.cluster: each for each in rollout.cluster_progress(bundle)} if bundle else {}
    if bundle and not revisions.is_current(bundle, content):
        known = {cluster: each._replace(admitted=False) for cluster, each in known.items()}
    clusters = [known.get(cluster) or ClusterProgress(cluster) for cluster in published.pick(target)]
    rows = _rows(into_waves(policy, clusters, published.labels))
    first = next((row.next_cluster for row in rows if row.next_cluster), "")
    return Order(first, rows if policy.is_ordered else [], policy.health_gate, policy.deadline)


def _rows(waves: Sequence[WaveProgress]) -> list[WaveRow]:
    return [
        WaveRow(
            number=number,
            title=each.title,
            soak=each.wave.soak,
            manual=each.wave.manual,
            state=each.state,
            clusters=len(each.clusters),
            healthy=sum(cluster.accepted for cluster in each.clusters),
            next_cluster=next(iter(each.queue()), ""),
            soak_ends=each.soak_ends if each.state is WaveState.SOAKING else None,
        )
        for number, each in enumerate(waves, 1)
    ]
