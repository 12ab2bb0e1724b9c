"""The groups of things that the hourly limit counts removals from. Their names are stored, as KIND or KIND:NAME."""

MEMBERSHIPS, SCOPES, BINDINGS, UPDATES = "memberships", "scopes", "bindings", "updates"

_WORDS = {
    MEMBERSHIPS: "the fleet's clusters",
    SCOPES: "the fleet's scopes",
    BINDINGS: "the fleet's bindings",
    UPDATES: "the fleet's clusters, by changing them",
    "scope": "scope {}'s clusters",
    "label": "the clusters labelled {}",
    "set": "the Applications of set {}",
    "bundle": "bundle {}'s clusters",
    "grants": "the clusters of the grants on {}",
}


def of_scope(scope: str) -> str:
    return f"scope:{scope}"


def of_label(key: str, value: str) -> str:
    return f"label:{key}={value}"


def of_set(name: str) -> str:
    return f"set:{name}"


def of_bundle(name: str) -> str:
    return f"bundle:{name}"


def of_grants(target: str) -> str:
    return f"grants:{target}"


def describe(pool: str) -> str:
    kind, _, name = pool.partition(":")
    return _WORDS[kind].format(name)
