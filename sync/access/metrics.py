"""Whether revocations get through, and what is on the clusters without a record."""

from collections.abc import Iterator

from django.utils import timezone

from sync.access.queries.grants import oldest_pending_revocation
from sync.bundles.orphans import queries as orphans
from sync.common.metrics import Metric, gauge, gauges


def collect() -> Iterator[Metric]:
    oldest = oldest_pending_revocation()
    age = (timezone.now() - oldest).total_seconds() if oldest else 0
    yield gauge("oldest_pending_revocation_age_seconds", "The longest wait for a cluster to confirm; 0 if none", age)
    found = orphans.totals()
    by_kind = {("binding",): found["bindings"], ("other",): found["total"] - found["bindings"]}
    yield gauges("orphans", "Objects with fleetui's marks that the database does not expect", "kind", by_kind)
