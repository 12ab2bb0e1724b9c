"""What the workers have done."""

from collections.abc import Iterator

from django.db.models import Max, Min
from prometheus_client.core import CounterMetricFamily, SummaryMetricFamily

from sync import config
from sync.common.metrics import Metric, gauge, gauges
from sync.fleet.models.fleet import Fleet
from sync.worker.models import Job, LeaseHolder


def collect() -> Iterator[Metric]:
    heartbeat = Job.objects.aggregate(latest=Max("started_at"))["latest"]
    # Other jobs may go on while one process stands still with a fleet's lease.
    if heartbeat and (stuck := LeaseHolder.objects.lapsed().aggregate(since=Min("renewed_at"))["since"]):
        heartbeat = min(heartbeat, stuck)
    yield gauge("worker_heartbeat_timestamp_seconds", "When a worker last began a job; 0 if never", heartbeat or 0)
    yield gauge("poll_interval_seconds", "The configured time between passes", config.current().poll_seconds)
    rows = Fleet.objects.in_bulk()
    fleets = [rows.get(project) or Fleet(project) for project in Fleet.served()]
    durations = SummaryMetricFamily("fleetui_pass_duration_seconds", "Passes, and their time", labels=["fleet"])
    errors = CounterMetricFamily("fleetui_api_errors", "Passes that an API made fail", labels=["fleet", "api"])
    for fleet in fleets:
        durations.add_metric([fleet.project], fleet.passes, fleet.total_pass_ms / 1000)
        errors.add_metric([fleet.project, "google"], fleet.google_errors)
        errors.add_metric([fleet.project, "kubernetes"], fleet.kubernetes_errors)
    yield durations
    yield errors
    latest = {(fleet.project,): fleet.last_pass_ms / 1000 for fleet in fleets}
    yield gauges("last_pass_duration_seconds", "How long the last pass took", "fleet", latest)
