"""Durations as people write them."""

import re
from datetime import timedelta

from sync.common.core.errors import Refused

_UNITS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_PART = r"([0-9]{1,7})([wdhms])"
_LONGEST = timedelta(days=3_650)


def parse_duration(text: str) -> timedelta:
    if re.fullmatch(f"(?:{_PART}){{1,5}}", text):
        length = timedelta(seconds=sum(int(count) * _UNITS[unit] for count, unit in re.findall(_PART, text)))
        if timedelta() < length <= _LONGEST:
            return length
    raise Refused(f"{text[:80]!r} is not a duration from a second to ten years. Write it like 30m, 4h, 1h30m or 7d.")
