"""What a bundle asks of the planner: whose an object is, how it differs, and which operation brings it in sync."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sync.bundles.core import marks
from sync.bundles.core.annotations import STRATEGY, annotations_of, strategy_of
from sync.kube.core import kinds, managers
from sync.kube.core.steps import (
    Cause,
    Method,
    Obj,
    OnConflict,
    Outcome,
    Ref,
    Step,
    Strategy,
    plan_removal,
    plan_write,
    ref_of,
)

EDITED = "it was edited on the cluster"
CHANGED = "its content changed"


class LastSynced(NamedTuple):
    """An object of ours, as it was when last found in sync."""

    uid: str = ""
    fingerprint: str = ""
    hash: str = ""


@dataclass(frozen=True)
class Planner:
    owner: marks.Owner
    known: Mapping[Ref, LastSynced] = field(default_factory=dict)
    # Objects on this cluster that other bundles hold, and those bundles' names.
    claims: Mapping[Ref, str] = field(default_factory=dict)
    adopt: bool = False
    force: bool = False
    # See DeliveryPolicy.
    owns_by_name: bool = False
    # Workloads whose replicas are an autoscaler's.
    autoscaled: Collection[Ref] = ()

    def write(self, desired: Obj, live: Obj | None) -> Step:
        ref = ref_of(desired)
        if live is None:
            if _expires(desired) and self.known.get(ref, LastSynced()).hash == marks.mark(desired, marks.HASH):
                return Step(Outcome.UNCHANGED, ref, "it has run, and was cleaned up", desired)
            step = plan_write(
                self._without_controller_fields(desired, None),
                None,
                objection=self.objection,
                difference=self._difference,
            )
            gone = self.known.get(ref, LastSynced()).uid
            return replace(step, reason="it was missing from the cluster") if gone else step
        if left_alone := self._left_alone(desired, live):
            return left_alone
        if marks.mark(live, marks.HASH) == marks.mark(desired, marks.HASH) and marks.mark(live, marks.REVISION):
            desired = marks.with_metadata(desired, "annotations", {marks.REVISION: marks.mark(live, marks.REVISION)})
        desired = self._without_controller_fields(desired, live)
        on_conflict = OnConflict.FORCE if self.force else OnConflict.FAIL
        if self.adopt and ref not in self.claims and self.objection(live):
            step = Step(
                Outcome.UPDATED, ref, "it is adopted", desired, live, method=Method.ADOPT, on_conflict=on_conflict
            )
        else:
            step = plan_write(
                desired, live, objection=self.objection, difference=self._difference, on_conflict=on_conflict
            )
            if step.outcome is Outcome.UPDATED and not self._our_change(desired, live):
                step = replace(step, cause=Cause.EDITED)
        if step.outcome is not Outcome.UPDATED:
            return step
        changed = marks.mark(live, marks.HASH) != marks.mark(desired, marks.HASH)
        if reason := recreation(desired, live, changed=changed):
            return step.changed_to(Outcome.RECREATED, reason)
        # Kubernetes counts what a replace wrote as another manager's, which an apply would leave behind.
        if annotations_of(live).get(STRATEGY) == Strategy.REPLACE:
            step = replace(step, method=Method.ADOPT)
        return with_update_options(step, desired)

    def removal(self, ref: Ref, live: Obj | None, reason: str) -> Step:
        step = plan_removal(ref, live, reason, objection=self.objection)
        return _terminating(step) if live and step.outcome is Outcome.DELETED and _is_terminating(live) else step

    def objection(self, live: Obj) -> str:
        if self.owns_by_name:
            return ""
        ref, installation = ref_of(live), marks.mark(live, marks.INSTALLATION)
        if installation == self.owner.installation:
            theirs = ref in self.claims and marks.mark(live, marks.BUNDLE) != self.owner.bundle
            return f"bundle {self.claims[ref]} delivers it" if theirs else ""
        if installation:
            return "another fleetui installation made it"
        # Taking our labels off an object does not make it someone else's.
        ours = self.known.get(ref, LastSynced()).uid == live["metadata"]["uid"]
        return "" if ours else "it exists, and fleetui did not make it"

    def _left_alone(self, desired: Obj, live: Obj) -> Step | None:
        """The step for a live object that is not to be written, whether or not it differs."""
        ref, objection = ref_of(desired), self.objection(live)
        unchanged = Step(Outcome.UNCHANGED, ref, "", desired, live)
        if _is_terminating(live):
            return _terminating(unchanged)
        if strategy_of(desired) is Strategy.CREATE:
            return replace(unchanged, reason="it exists, and is only created if absent")
        if objection and ref in self.claims and marks.mark(live, marks.HASH) == marks.mark(desired, marks.HASH):
            return replace(unchanged, reason=f"shared with bundle {self.claims[ref]}")
        if objection and kinds.kind_of(ref) == kinds.NAMESPACE and (ref in self.claims or not self.adopt):
            return replace(unchanged, reason="it exists, and is used as it is")
        if objection and ref in self.claims:
            return replace(unchanged, outcome=Outcome.CONFLICT, reason=f"{objection}, with other content")
        return None

    def _difference(self, desired: Obj, live: Obj) -> str:
        if reason := self._our_change(desired, live):
            return reason
        # Nothing about a workload changes when its autoscaler goes.
        if managers.scaler(live) and _replicas(desired) not in (None, _replicas(live)):
            return EDITED
        return (
            "" if self.known.get(ref_of(desired), LastSynced()).fingerprint == self.owner.fingerprint(live) else EDITED
        )

    def _our_change(self, desired: Obj, live: Obj) -> str:
        """How the object differs because of what was submitted, and not because of an edit on the cluster."""
        if marks.mark(live, marks.HASH) != marks.mark(desired, marks.HASH):
            return CHANGED
        if (previous := marks.mark(live, marks.BUNDLE)) and previous != self.owner.bundle:
            return f"it is taken over from bundle {previous}"
        return ""

    def _without_controller_fields(self, desired: Obj, live: Obj | None) -> Obj:
        """Without the fields that are a controller's to set."""
        if desired["kind"] == "ClusterRole" and desired.get("aggregationRule"):
            return {key: value for key, value in desired.items() if key != "rules"}
        if live and not self.force and isinstance(desired.get("spec"), dict) and ref_of(live) in self.autoscaled:
            spec = {key: value for key, value in desired["spec"].items() if key != "replicas"}
            if strategy_of(desired) is Strategy.REPLACE:
                spec["replicas"] = live["spec"]["replicas"]
            return desired | {"spec": spec}
        return desired


def with_update_options(step: Step, desired: Obj) -> Step:
    """A bundle updates an object by its strategy, and always takes back at least what a person edited."""
    return replace(
        step,
        method=Method.REPLACE if strategy_of(desired) is Strategy.REPLACE else step.method,
        on_conflict=OnConflict.FORCE if step.on_conflict is OnConflict.FORCE else OnConflict.RECLAIM,
    )


def recreation(desired: Obj, live: Obj, *, changed: bool) -> str:
    """Why the object must be deleted and created again, if it must."""
    if kinds.kind_of(ref_of(desired)) in kinds.BINDINGS and _role(desired) != _role(live):
        return "its roleRef changed, which cannot be updated"
    return "its strategy is recreate" if changed and strategy_of(desired) is Strategy.RECREATE else ""


def _expires(obj: Obj) -> bool:
    """A Job that deletes itself would otherwise run again at every drift check."""
    return obj["kind"] == "Job" and isinstance(obj.get("spec"), dict) and "ttlSecondsAfterFinished" in obj["spec"]


def _replicas(obj: Obj) -> object:
    return obj["spec"].get("replicas") if isinstance(obj.get("spec"), dict) else None


def _role(binding: Obj) -> tuple[object, object]:
    role = binding.get("roleRef")
    return (role.get("kind"), role.get("name")) if isinstance(role, dict) else (None, None)


def _is_terminating(live: Obj) -> bool:
    return "deletionTimestamp" in live["metadata"]


def _terminating(step: Step) -> Step:
    return step.waiting("the cluster is still deleting it")
