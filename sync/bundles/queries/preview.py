"""What a submission would do, by comparing revisions or from a server dry run."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

from sync.bundles.core.content import Content, Target
from sync.bundles.core.preview import ObjectPreview, PreviewGroup, compare, grouped, groups_of
from sync.bundles.models.bundles import Delivery, Draft, Revision
from sync.bundles.models.delivery import DryRun
from sync.bundles.queries.waves import Order
from sync.bundles.targets import Published
from sync.common.core.errors import NotFound
from sync.common.core.shapes import api_name


@api_name("BundleDiff")
@dataclass(frozen=True)
class Diff:
    bundle: str
    groups: list[PreviewGroup]
    # The rest is for a server dry run.
    id: int | None = None
    done: bool = True
    # Clusters that it has yet to ask.
    pending: int = 0
    skipped: Annotated[int, "Clusters that the dry run leaves out"] = 0
    order: Annotated[Order | None, "In the reply to the submission only"] = None


def draft(draft_id: int, actor: str) -> Draft:
    if found := Draft.objects.filter(pk=draft_id, actor=actor).first():
        return found
    raise NotFound("You have no such draft. It was applied, or is more than a day old.")


def situations(name: str, target: Target) -> dict[tuple[int | None, bool], list[str]]:
    """Clusters by the revision that they hold, and by whether the bundle targets them."""
    picked = Published.load().pick(target)
    holding = dict(Delivery.objects.filter(bundle__name=name, leaving_since=None).values_list("cluster", "applied"))
    clusters = defaultdict(list)
    for cluster in sorted(picked | holding.keys()):
        clusters[holding.get(cluster), cluster in picked].append(cluster)
    return clusters


def client_side(name: str, content: Content, target: Target, only: set[str] | None = None) -> Diff:
    clusters: dict[tuple[ObjectPreview, ...], list[str]] = defaultdict(list)
    for (revision, targeted), names in situations(name, target).items():
        if names := [each for each in names if not only or each in only]:
            before = Revision.objects.get(pk=revision).content() if revision else None
            clusters[compare(before, content if targeted else None)] += names
    return Diff(name, groups_of(clusters))


def server_side(preview_id: int) -> Diff:
    if not (preview := DryRun.objects.defer("sealed").filter(pk=preview_id).first()):
        raise NotFound("There is no such preview. They are kept for a day.")
    results = {cluster: [ObjectPreview(**entry) for entry in entries] for cluster, entries in preview.results.items()}
    pending = len(preview.clusters) - len(results)
    return Diff(preview.bundle, grouped(results), preview.pk, preview.done, pending, preview.skipped)
