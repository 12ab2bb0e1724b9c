"""Prometheus metrics, read from the database so that every process and replica reports the same.

A feature's `metrics.collect()` yields its own. The endpoint is open, so no label may name a cluster or scope.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric

Value = float | datetime | None

__all__ = ["Metric", "gauge", "gauges"]


def gauge(name: str, meaning: str, value: Value) -> Metric:
    """A time becomes Unix seconds. None leaves the sample out."""
    return gauges(name, meaning, "", {(): value})


def gauges(name: str, meaning: str, labels: str, values: Mapping[Any, Value]) -> Metric:
    """`labels` are names separated by spaces, and each key of `values` is a tuple of their values."""
    metric = GaugeMetricFamily(f"fleetui_{name}", meaning, labels=labels.split())
    for key, value in values.items():
        if value is not None:
            metric.add_metric(key, value.timestamp() if isinstance(value, datetime) else value)
    return metric
