import hashlib
from collections.abc import Iterable

import orjson


def plan_id(items: Iterable[object]) -> str:
    """A short name for exactly these items, in any order. Empty when there are none."""
    lines = sorted(orjson.dumps(item, default=tuple, option=orjson.OPT_SORT_KEYS) for item in items)
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:16] if lines else ""
