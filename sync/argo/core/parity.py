"""What Argo CD would do differently if it got our answer in place of upstream's."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import orjson

_KEYS = ("name", "server", "nameShort")


class ParityRow(NamedTuple):
    name: str
    server: str
    short_name: str


@dataclass(frozen=True)
class ParityAnswer:
    status: int
    # None for whatever Argo CD takes as an error.
    rows: list[ParityRow] | None
    message: str = ""


def read_answer(status: int, body: bytes) -> ParityAnswer:
    if not 200 <= status < 300:
        # Upstream follows its line of text with a JSON body.
        return ParityAnswer(status, None, body.decode(errors="replace").partition("\n")[0][:300])
    try:
        rows = orjson.loads(body)["output"]["parameters"] or []
        return ParityAnswer(status, [ParityRow(*(str(row[key]) for key in _KEYS)) for row in rows])
    except (KeyError, TypeError, ValueError):
        return ParityAnswer(status, None, "The body is not a generator's answer.")


def differences(theirs: ParityAnswer, ours: ParityAnswer) -> list[str]:
    """Order never matters. Two errors agree only if both are lasting refusals, as Argo CD then keeps what it has."""
    if ours.rows is None:
        if theirs.status == 500 and ours.status in (404, 409):
            return []
        said = f"answers {theirs.status}" if theirs.rows is None else f"lists {len(theirs.rows):,}"
        return [f"Upstream {said}, and fleetui answers {ours.status}: {ours.message}"]
    if theirs.rows is None:
        return [
            f"Upstream answers {theirs.status} ({theirs.message}), and fleetui lists {len(ours.rows):,}: "
            "Argo CD would delete any other Application of these sets."
        ]
    old, new = ({row.name: row for row in answer.rows or ()} for answer in (theirs, ours))
    found = [f"Only upstream lists {name}: Argo CD would delete its Applications." for name in old.keys() - new.keys()]
    found += [f"Only fleetui lists {name}: Argo CD would create Applications." for name in new.keys() - old.keys()]
    for name in old.keys() & new.keys():
        found += [
            f"{name} has {key} {was} upstream, and {now} in fleetui."
            for key, was, now in zip(_KEYS, old[name], new[name], strict=True)
            if was != now
        ]
    repeated = (name for name, times in Counter(row.name for row in theirs.rows).items() if times > 1 and name in new)
    found += [f"Upstream repeats {name}, so Argo CD skips it now, and would stop skipping it." for name in repeated]
    return sorted(found)
