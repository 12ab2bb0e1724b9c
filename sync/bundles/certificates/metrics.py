"""When the first certificate on any cluster expires."""

from collections.abc import Iterator

from django.db.models import Min

from sync.bundles.certificates.queries import held
from sync.common.metrics import Metric, gauge


def collect() -> Iterator[Metric]:
    soonest = held().aggregate(soonest=Min("applied_expires_at"))["soonest"]
    meaning = "The first expiry among the certificates that clusters have confirmed"
    yield gauge("certificate_soonest_expiry_timestamp_seconds", meaning, soonest)
