"""Search in tables that are too long to read through: by the start of indexed names.

In half a million rows, the stock search takes a quarter of a second to find nothing. This takes a millisecond.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet

# Up to this many matches are found through the indexes and then sorted. With more, a walk in order soon fills a page.
FEW = 2_000


def by_prefix(rows: QuerySet[Any], columns: Sequence[str], prefix: str) -> QuerySet[Any]:
    starts = indexed = _any_of(columns, "startswith", prefix)
    if connection.vendor == "sqlite":  # its LIKE uses no index
        indexed = _any_of(columns, "range", (prefix, prefix + "\U0010ffff"))
    found = list(rows.model._default_manager.filter(indexed).order_by().values_list("pk", flat=True)[: FEW + 1])
    return rows.filter(starts) if len(found) > FEW else rows.filter(pk__in=found)


def _any_of(columns: Sequence[str], lookup: str, value: object) -> Q:
    return reduce(or_, (Q((f"{column}__{lookup}", value)) for column in columns))
