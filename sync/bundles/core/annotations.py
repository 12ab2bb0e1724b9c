"""The `fleetui/` annotations that a manifest may carry, and the one place where they are checked."""

from collections.abc import Callable

from sync.bundles.core.addresses import Address, parse_address
from sync.common.core.errors import Refused
from sync.common.core.names import is_dns_label
from sync.kube.core import kinds
from sync.kube.core.steps import Obj, Strategy, ref_of

PREFIX = "fleetui/"
STRATEGY = "fleetui/strategy"
ISSUE_CERT = "fleetui/issue-cert"
INJECT_CA = "fleetui/inject-ca"
RESTART = "fleetui/restart"
RESET = "fleetui/reset"

TLS = "kubernetes.io/tls"
_STOP_FIRST = "stop-first"
_MAX_RESET = 50


def annotations_of(obj: Obj) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def strategy_of(obj: Obj) -> Strategy:
    return Strategy(annotations_of(obj).get(STRATEGY, Strategy.APPLY))


def service_of(obj: Obj) -> str:
    """The Service for which a Secret is to hold a certificate, if any."""
    return annotations_of(obj).get(ISSUE_CERT, "")


def wants_ca(obj: Obj) -> bool:
    return annotations_of(obj).get(INJECT_CA) == "true"


def stops_first(obj: Obj) -> bool:
    return annotations_of(obj).get(RESTART) == _STOP_FIRST


def caches_of(obj: Obj) -> list[Address]:
    """What is deleted while a Deployment is stopped."""
    value = annotations_of(obj).get(RESET)
    entries = [] if value is None else [entry for line in value.split(",") for entry in line.split() or [""]]
    return list(dict.fromkeys(parse_address(entry).within(ref_of(obj).namespace) for entry in entries))


def why_reset(deployment: Obj) -> str:
    return f"it is a cache of Deployment {deployment['metadata']['name']}, and is reset while that is stopped"


def client_configs(obj: Obj) -> list[Obj]:
    """Where a webhook configuration or a CRD says how its webhooks are called. Empty if any of them does not."""
    match obj:
        case {"webhooks": list(webhooks)}:
            pass
        case {"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}}:
            webhooks = [webhook]
        case _:
            return []
    configs = [each.get("clientConfig") if isinstance(each, dict) else None for each in webhooks]
    usable = [config for config in configs if isinstance(config, dict)]
    return usable if usable == configs else []


def _check_strategy(obj: Obj, value: str) -> str:
    if value not in list(Strategy):
        return f"it must be one of {', '.join(Strategy)}"
    if value == Strategy.RECREATE and kinds.kind_of(ref_of(obj)) in kinds.PRECIOUS:
        return f"a {obj['kind']} is never recreated, as that would destroy what it holds"
    if value == Strategy.CREATE and (service_of(obj) or wants_ca(obj) or stops_first(obj)):
        return "an object that is only created could never be renewed or restarted"
    return ""


def _check_issue_cert(obj: Obj, value: str) -> str:
    if kinds.kind_of(ref_of(obj)) != kinds.SECRET:
        return "it belongs on a Secret"
    if not is_dns_label(value) or not value[0].isalpha():
        return f"{value[:80]!r} is no Service name: up to 63 lower-case letters, digits and hyphens, a letter first"
    if obj.get("type") not in (None, "", "Opaque", TLS):
        return f"the Secret gets the type {TLS}, so leave its type out"
    return "an immutable Secret could never be renewed" if obj.get("immutable") else ""


def _check_inject_ca(obj: Obj, value: str) -> str:
    kind = kinds.kind_of(ref_of(obj))
    if kind != kinds.CRD and kind not in kinds.WEBHOOKS:
        return "it belongs on a validating or mutating webhook configuration, or on a CRD"
    if value not in ("true", "false"):
        return 'it must be "true" or "false"'
    if value == "false" or client_configs(obj):
        return ""
    return f"it needs {'a conversion webhook' if kind == kinds.CRD else 'webhooks, each'} with a clientConfig"


def _check_restart(obj: Obj, value: str) -> str:
    if kinds.kind_of(ref_of(obj)) != ("apps", "Deployment"):
        return "it belongs on a Deployment"
    if not isinstance(obj.get("spec"), dict):
        return "the Deployment has no spec"
    return "" if value == _STOP_FIRST else f"it must be {_STOP_FIRST}"


def _check_reset(obj: Obj, _value: str) -> str:
    if not stops_first(obj):
        return f"it belongs on a Deployment with {RESTART}: {_STOP_FIRST}"
    try:
        caches = caches_of(obj)
    except Refused as error:
        return str(error)
    for cache in caches:
        if cache.cluster_wide or kinds.kind_of(cache.ref) in kinds.PRECIOUS or cache.ref == ref_of(obj):
            return f"{cache.ref} is no cache. Cluster-wide objects, volumes and the Deployment itself are never reset"
    return f"it names more than {_MAX_RESET} objects" if len(caches) > _MAX_RESET else ""


# Each takes the object and the annotation's value, and says what is wrong, or "".
CHECKS: dict[str, Callable[[Obj, str], str]] = {
    STRATEGY: _check_strategy,
    ISSUE_CERT: _check_issue_cert,
    INJECT_CA: _check_inject_ca,
    RESTART: _check_restart,
    RESET: _check_reset,
}


def annotation_fault(obj: Obj) -> str:
    for key, value in annotations_of(obj).items():
        if not key.startswith(PREFIX):
            continue
        if key not in CHECKS:
            return f"the annotation {key} is unknown. The known ones are {', '.join(sorted(CHECKS))}"
        if fault := CHECKS[key](obj, value):
            return f"the annotation {key} is wrong: {fault}"
    return ""
