"""How the bundles stand on their clusters."""

from collections.abc import Iterator

from django.db.models import Count

from sync.bundles.core.schedule import DeliveryState
from sync.bundles.models.bundles import Delivery
from sync.common.metrics import Metric, gauge, gauges


def collect() -> Iterator[Metric]:
    counts = dict(Delivery.objects.values_list("state").annotate(Count("pk")))
    by_state = {(state.value,): counts.get(state, 0) for state in DeliveryState}
    yield gauges("deliveries", "Pairs of a bundle and a cluster", "state", by_state)
    yield gauge("held_deliveries", "Bundle removals that wait for approval", Delivery.objects.exclude(hold="").count())
