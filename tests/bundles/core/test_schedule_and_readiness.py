from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sync.bundles.core.readiness import why_unready
from sync.bundles.core.schedule import backoff, next_check

NOW = datetime(2026, 3, 1, tzinfo=UTC)


def test_drift_checks_are_spread_over_the_interval():
    minutes = Counter(next_check(f"c{n}.us-east1.123", NOW, 600).minute % 10 for n in range(5_000))
    assert len(minutes) == 10 and max(minutes.values()) < 600


@given(st.text(), st.floats(0, 100))
def test_a_check_that_ran_late_keeps_its_clusters_rhythm(cluster, delay):
    first = next_check(cluster, NOW, 600)
    assert (next_check(cluster, first + timedelta(seconds=delay), 600) - first).total_seconds() == pytest.approx(600)


def test_revocations_are_retried_at_least_once_a_minute():
    assert [backoff(n, revocation=True).seconds for n in (1, 2, 5, 6, 10**6)] == [2, 4, 32, 60, 60]


def conditions(**holding):
    return {"conditions": [{"type": name, "status": str(value)} for name, value in holding.items()]}


ROLLED = {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}


@pytest.mark.parametrize(
    ("kind", "status", "reason"),
    [
        ("ConfigMap", None, ""),
        ("Deployment", ROLLED, ""),
        ("Deployment", ROLLED | {"observedGeneration": 1}, "its controller has not yet seen this version"),
        ("Deployment", ROLLED | {"availableReplicas": 1}, "2 of 2 replicas are updated, 1 available"),
        ("Deployment", ROLLED | {"replicas": 3}, "old replicas are still running"),
        ("DaemonSet", {"observedGeneration": 2, "desiredNumberScheduled": 0}, ""),
        ("Job", conditions(), "it is not Complete"),
        ("Job", conditions(Failed=True), "its condition is Failed"),
        ("PersistentVolumeClaim", {"phase": "Pending"}, "it is not bound to a volume"),
        ("Widget", conditions(Ready=False), "it is not Ready"),
        ("Widget", conditions(Ready=True), ""),
        ("Widget", {"conditions": "free text"}, ""),
        ("Widget", {"observedGeneration": "2"}, ""),
    ],
)
def test_readiness_is_judged_from_the_status(kind, status, reason):
    live = {"apiVersion": "apps/v1", "kind": kind, "metadata": {"generation": 2}, "spec": {"replicas": 2}}
    assert why_unready(live | {"status": status}) == reason
