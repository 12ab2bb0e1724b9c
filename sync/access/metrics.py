"""Whether revocations get through."""

from collections.abc import Iterator

from django.utils import timezone

from sync.access.queries.grants import oldest_pending_revocation
from sync.common.metrics import Metric, gauge


def collect() -> Iterator[Metric]:
    oldest = oldest_pending_revocation()
    age = (timezone.now() - oldest).total_seconds() if oldest else 0
    yield gauge("oldest_pending_revocation_age_seconds", "The longest wait for a cluster to confirm; 0 if none", age)
