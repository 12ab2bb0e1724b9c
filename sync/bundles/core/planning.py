"""What a bundle asks of the planner: whose an object is, how it differs, and which operation brings it in step."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sync.bundles.core import marks
from sync.bundles.core.annotations import STRATEGY, annotations_of, strategy_of
from sync.kube.core import kinds, managers
from sync.kube.core.steps import Failure, Obj, Outcome, Ref, Step, Strategy, plan_removal, plan_write, ref_of

# Only a server dry run can tell whether such an edit touched anything of ours.
EDITED = "it was edited on the cluster"


class Known(NamedTuple):
    """An object of ours, as it was when last found in step."""

    uid: str = ""
    fingerprint: str = ""
    hash: str = ""


@dataclass(frozen=True)
class Planner:
    owner: marks.Owner
    known: Mapping[Ref, Known] = field(default_factory=dict)
    # Objects on this cluster that other bundles hold, and those bundles' names.
    claims: Mapping[Ref, str] = field(default_factory=dict)
    adopt: bool = False
    force: bool = False
    # fleetui drew the names at random, so whatever bears one is ours, even with its labels changed.
    by_name: bool = False

    def write(self, desired: Obj, live: Obj | None) -> Step:
        ref, strategy = ref_of(desired), strategy_of(desired)
        if live is None:
            if _expires(desired) and self.known.get(ref, Known()).hash == marks.mark(desired, marks.HASH):
                return Step(Outcome.UNCHANGED, ref, "it has run, and was cleaned up", desired)
            step = plan_write(self._ceded(desired, None), None, objection=self.objection, difference=self._difference)
            gone = self.known.get(ref, Known()).uid
            return replace(step, reason="it was missing from the cluster") if gone else step
        if exception := self._exception(desired, live):
            return exception
        if marks.mark(live, marks.HASH) == marks.mark(desired, marks.HASH) and marks.mark(live, marks.REVISION):
            desired = marks.with_metadata(desired, "annotations", {marks.REVISION: marks.mark(live, marks.REVISION)})
        desired = self._ceded(desired, live)
        if self.adopt and ref not in self.claims and self.objection(live):
            step = Step(Outcome.UPDATED, ref, "it is adopted", desired, live, force=True, adopt=True)
        else:
            step = plan_write(desired, live, objection=self.objection, difference=self._difference, force=self.force)
        if step.outcome is not Outcome.UPDATED:
            return step
        changed = marks.mark(live, marks.HASH) != marks.mark(desired, marks.HASH)
        if reason := recreation(desired, live, changed=changed):
            return replace(step, outcome=Outcome.RECREATED, reason=reason)
        # Kubernetes counts what a replace wrote as another manager's, which an apply would leave behind.
        was_replaced = annotations_of(live).get(STRATEGY) == Strategy.REPLACE
        return replace(step, strategy=strategy, reclaim=True, adopt=step.adopt or was_replaced)

    def removal(self, ref: Ref, live: Obj | None, reason: str) -> Step:
        step = plan_removal(ref, live, reason, objection=self.objection)
        return _terminating(step) if live and step.outcome is Outcome.DELETED and _is_terminating(live) else step

    def objection(self, live: Obj) -> str:
        if self.by_name:
            return ""
        ref, installation = ref_of(live), marks.mark(live, marks.INSTALLATION)
        if installation == self.owner.installation:
            theirs = ref in self.claims and marks.mark(live, marks.BUNDLE) != self.owner.bundle
            return f"bundle {self.claims[ref]} delivers it" if theirs else ""
        if installation:
            return "another fleetui installation made it"
        # Taking our labels off an object does not make it someone else's.
        ours = self.known.get(ref, Known()).uid == live["metadata"]["uid"]
        return "" if ours else "it exists, and fleetui did not make it"

    def _exception(self, desired: Obj, live: Obj) -> Step | None:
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
        if marks.mark(live, marks.HASH) != marks.mark(desired, marks.HASH):
            return "its content changed"
        if (previous := marks.mark(live, marks.BUNDLE)) and previous != self.owner.bundle:
            return f"it is taken over from bundle {previous}"
        return "" if self.known.get(ref_of(desired), Known()).fingerprint == self.owner.fingerprint(live) else EDITED

    def _ceded(self, desired: Obj, live: Obj | None) -> Obj:
        """Without the fields that are a controller's to set."""
        if desired["kind"] == "ClusterRole" and desired.get("aggregationRule"):
            return {key: value for key, value in desired.items() if key != "rules"}
        if live and not self.force and isinstance(desired.get("spec"), dict) and managers.scaler(live):
            spec = {key: value for key, value in desired["spec"].items() if key != "replicas"}
            if strategy_of(desired) is Strategy.REPLACE:
                spec["replicas"] = live["spec"]["replicas"]
            return desired | {"spec": spec}
        return desired


def recreation(desired: Obj, live: Obj, *, changed: bool) -> str:
    """Why the object must be deleted and created again, if it must."""
    if kinds.kind_of(ref_of(desired)) in kinds.BINDINGS and _role(desired) != _role(live):
        return "its roleRef changed, which cannot be updated"
    return "its strategy is recreate" if changed and strategy_of(desired) is Strategy.RECREATE else ""


def _expires(obj: Obj) -> bool:
    """A Job that deletes itself would otherwise run again at every drift check."""
    return obj["kind"] == "Job" and isinstance(obj.get("spec"), dict) and "ttlSecondsAfterFinished" in obj["spec"]


def _role(binding: Obj) -> tuple[object, object]:
    role = binding.get("roleRef")
    return (role.get("kind"), role.get("name")) if isinstance(role, dict) else (None, None)


def _is_terminating(live: Obj) -> bool:
    return "deletionTimestamp" in live["metadata"]


def _terminating(step: Step) -> Step:
    return replace(step, outcome=Outcome.HELD, reason="the cluster is still deleting it", trouble=Failure.WAITING)
