"""Comparing today's replies with those that a release gave about the same data."""

from fnmatch import fnmatchcase

# Each pattern is an API path, a space, and a place in its reply.
# Worked out at each request, from the clock or from other fields.
DERIVED = [
    "status .fleets.*.health",
    "status .fleets.*.poll_age_seconds",
    "certificates .items.*.state",
    "access/team .gaps.*",
    "*.access_caveat",
    "prune .plan",
    "prune .surveyed_at",
]
# A copy of Argo CD's objects, which a migration may empty because the worker reads them again.
SURVEYED = ["prune *.application*", "prune .*damage*", "prune .unknown"]
# A restore sets the mode, withdraws approvals, and is audited.
QUARANTINED = [
    "status .mode",
    "* .secret.*",
    "prune *",
    "status *.held",
    "clusters *.status",
    "scopes *.status",
    "audit *",
]


def differences(then, now, ignored):
    """Place to (then, now), given replies by path. A reply may have gained fields."""
    old, new = ({k: v for path, reply in each.items() for k, v in _leaves(reply, f"{path} ")} for each in (then, now))
    return {
        place: (value, new.get(place, "(absent)"))
        for place, value in old.items()
        if new.get(place, "(absent)") != value and not any(fnmatchcase(place, pattern) for pattern in ignored)
    }


def _leaves(value, place):
    if isinstance(value, list):
        yield f"{place}.length", len(value)
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, f"{place}.{key}")
    else:
        yield place, value
