"""The planner: what one write must do to turn a live Kubernetes object into the desired one."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

Obj = dict[str, Any]

FIELD_MANAGER = "fleetui"


class Outcome(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    RECREATED = "recreated"
    DELETED = "deleted"
    UNCHANGED = "unchanged"
    HELD = "held"
    CONFLICT = "conflict"
    FAILED = "failed"


WRITES = frozenset({Outcome.CREATED, Outcome.UPDATED, Outcome.RECREATED, Outcome.DELETED})


class Strategy(StrEnum):
    APPLY = "apply"
    CREATE = "create"
    REPLACE = "replace"
    RECREATE = "recreate"


class Failure(StrEnum):
    """Why a step did not go through."""

    REJECTED = "rejected"  # the cluster said no
    UNREACHABLE = "unreachable"  # the cluster said nothing
    WAITING = "waiting"  # for something else on the cluster
    STALE = "stale"  # the object changed after it was planned for


class Ref(NamedTuple):
    """An object's identity, which leaves out the API version."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))


def ref_of(obj: Obj) -> Ref:
    metadata = obj["metadata"]
    return Ref(obj["apiVersion"].rpartition("/")[0], obj["kind"], metadata.get("namespace", ""), metadata["name"])


@dataclass(frozen=True, slots=True)
class Step:
    """One object's part of a plan. The applier returns the same shape, with what really happened."""

    outcome: Outcome
    ref: Ref
    reason: str
    desired: Obj | None = None
    live: Obj | None = None
    force: bool = False
    # Labels that must go even if another manager shares them, which an apply alone would leave.
    drop_labels: tuple[str, ...] = ()
    strategy: Strategy = Strategy.APPLY
    # Without `force`, still take back fields that a person edited. A controller's fields are a conflict.
    reclaim: bool = False
    # Take over the fields that people set, so that those which `desired` leaves out go.
    adopt: bool = False
    # Set by the applier.
    trouble: Failure | None = None
    written: Obj | None = None


def plan_write(
    desired: Obj,
    live: Obj | None,
    *,
    objection: Callable[[Obj], str],
    difference: Callable[[Obj, Obj], str],
    force: bool = False,
) -> Step:
    """`objection` says why a live object is not ours, and `difference` how it differs; "" means that all is well."""
    ref = ref_of(desired)
    if live is None:
        return Step(Outcome.CREATED, ref, "it was missing", desired)
    if reason := objection(live):
        return Step(Outcome.CONFLICT, ref, reason, desired, live)
    if reason := difference(desired, live):
        return Step(Outcome.UPDATED, ref, reason, desired, live, force)
    return Step(Outcome.UNCHANGED, ref, "", desired, live)


def plan_removal(ref: Ref, live: Obj | None, reason: str, *, objection: Callable[[Obj], str]) -> Step:
    if live is None:
        return Step(Outcome.UNCHANGED, ref, "it is already gone")
    if refusal := objection(live):
        return Step(Outcome.UNCHANGED, ref, f"left in place: {refusal}", live=live)
    return Step(Outcome.DELETED, ref, reason, live=live)
