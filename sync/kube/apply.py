"""The applier: carries out a plan's steps, each guarded so that it lands only on the object that was planned for."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from opentelemetry import context, trace

from sync.kube.client import Kube, KubeError
from sync.kube.core import managers
from sync.kube.core.diff import LAST_APPLIED, scrubbed
from sync.kube.core.steps import FIELD_MANAGER, WRITES, Failure, Obj, Outcome, Step, Strategy

# No object has this version, so the apply creates a missing object and is refused for an existing one.
_ONLY_IF_ABSENT = {"resourceVersion": "1"}
_METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
_MAX_REASON = 2_000

_tracer = trace.get_tracer("fleetui")


def apply_steps(kube: Kube, steps: Sequence[Step], *, dry_run: bool = False, read_back: bool = False) -> list[Step]:
    """Return what happened to each step, in order. A refused write stops no other.

    With `read_back`, each written step carries the object as the server now has it, or would have it.
    """
    writer = _Writer(kube, dry_run, read_back)
    outage: list[KubeError] = []
    parent = context.get_current()

    def attempt(step: Step) -> Step:
        # Once the server stops answering, waiting out a timeout for each object would only delay the next pass.
        if len(outage) >= kube.connections:
            return failed(step, outage[-1])
        try:
            result = writer.carry_out(step)
        except KubeError as error:
            if error.outage:
                outage.append(error)
            return failed(step, error)
        outage.clear()
        return result

    def traced(step: Step) -> Step:
        if step.outcome not in WRITES:
            return step
        ref = step.ref
        attributes = {"cluster": kube.name, "kind": ref.kind, "namespace": ref.namespace, "name": ref.name}
        with _tracer.start_as_current_span("dry run" if dry_run else "write", parent, attributes=attributes) as span:
            result = attempt(step)
            span.set_attribute("outcome", result.outcome.value)
            if result.outcome is Outcome.FAILED:
                span.set_status(trace.StatusCode.ERROR, result.reason)
            return result

    with ThreadPoolExecutor(kube.connections) as pool:
        return list(pool.map(traced, steps))


def failed(step: Step, error: KubeError) -> Step:
    causes = {cause.get("reason") for cause in error.details.get("causes", [])}
    if error.outage:
        trouble = Failure.UNREACHABLE
    elif "NamespaceTerminating" in causes or (error.not_found and error.details.get("kind") == "namespaces"):
        trouble = Failure.WAITING
    else:
        trouble = Failure.STALE if error.status == 409 else Failure.REJECTED
    reason = scrubbed(str(error), step.desired, step.live)[:_MAX_REASON]
    return replace(step, outcome=Outcome.FAILED, reason=reason, trouble=trouble)


@dataclass(frozen=True)
class _Writer:
    kube: Kube
    dry_run: bool
    read_back: bool

    def carry_out(self, step: Step) -> Step:
        if step.outcome is Outcome.DELETED:
            return self._delete(step)
        if step.outcome is Outcome.RECREATED:
            return self._recreate(step)
        if step.live and step.strategy is Strategy.REPLACE:
            assert step.desired is not None
            return self._done(step, self._send("PUT", step, _replacement(step.desired, step.live)))
        if step.live and step.adopt and not self.dry_run:
            patch = {"metadata": {"managedFields": managers.taken_over(step.live), **_identity(step.live)}}
            return self._apply(step, _identity(self._send("PATCH", step, patch, "application/merge-patch+json")))
        return self._apply(step, _identity(step.live) if step.live else _ONLY_IF_ABSENT)

    def _apply(self, step: Step, guard: dict[str, str]) -> Step:
        assert step.desired is not None
        body = step.desired | {"metadata": step.desired["metadata"] | guard}
        try:
            written = self._send("PATCH", step, body, "application/apply-patch+yaml", force=str(step.force).lower())
        except KubeError as error:
            causes = [each for each in error.details.get("causes", []) if each.get("reason") == "FieldManagerConflict"]
            if not causes or step.force or not step.reclaim:
                raise
            if fields := managers.contested(causes):
                reason = f"a controller manages {', '.join(fields)}. Leave that out, or force conflicts"
                return replace(step, outcome=Outcome.CONFLICT, reason=reason)
            return self._apply(replace(step, force=True), guard)
        if left := written["metadata"].get("labels", {}).keys() & step.drop_labels:
            patch = {"metadata": {"labels": dict.fromkeys(left), **_identity(written)}}
            written = self._send("PATCH", step, patch, "application/merge-patch+json")
        return self._done(step, written)

    def _recreate(self, step: Step) -> Step:
        """A crash between the two writes leaves a missing object, which the next plan creates."""
        assert step.desired is not None
        try:
            # The server looks for a name clash last, so that error means that the replacement is valid.
            replace(self, dry_run=True)._send("POST", step, step.desired)
        except KubeError as error:
            if error.body.get("reason") != "AlreadyExists":
                raise
        if self.dry_run:
            return step
        deleted = self._delete(step)
        with self.kube.finishing():
            return deleted if deleted.trouble else self._apply(step, _ONLY_IF_ABSENT)

    def _delete(self, step: Step) -> Step:
        assert step.live is not None
        options: Obj = {"preconditions": _identity(step.live), "propagationPolicy": "Background"}
        if self.dry_run:
            options["dryRun"] = ["All"]
        path = self.kube.path(step.live["apiVersion"], step.ref.kind, step.ref.namespace, step.ref.name)
        try:
            metadata = self.kube.request("DELETE", path, body=options).get("metadata", {})
        except KubeError as error:
            if error.not_found and error.details.get("name") == step.ref.name:
                return step
            raise
        finalizers = ", ".join(metadata.get("finalizers", []))
        if self.dry_run or not (finalizers or "deletionTimestamp" in metadata):
            return step
        reason = f"waiting for finalizers: {finalizers}" if finalizers else "the cluster is still deleting it"
        return replace(step, outcome=Outcome.HELD, reason=reason, trouble=Failure.WAITING)

    def _send(self, method: str, step: Step, body: Obj, content_type: str = "application/json", **query: str) -> Obj:
        assert step.desired is not None
        name = "" if method == "POST" else step.ref.name
        query |= {"fieldManager": FIELD_MANAGER, "fieldValidation": "Strict"}
        return self.kube.request(
            method,
            self.kube.path(step.desired["apiVersion"], step.ref.kind, step.ref.namespace, name),
            query=query | ({"dryRun": "All"} if self.dry_run else {}),
            body=body,
            content_type=content_type,
            accept="application/json" if self.read_back else _METADATA_ONLY,
        )

    def _done(self, step: Step, written: Obj) -> Step:
        return replace(step, written=written) if self.read_back else step


def _replacement(desired: Obj, live: Obj) -> Obj:
    """The whole object, keeping the bookkeeping that Kubernetes' own controllers would only put back."""
    current = live["metadata"]
    annotations = {
        key: value
        for key, value in (current.get("annotations") or {}).items()
        if ".kubernetes.io/" in key and key != LAST_APPLIED
    } | desired["metadata"].get("annotations", {})
    kept = {key: current[key] for key in ("finalizers", "ownerReferences") if key in current}
    return desired | {"metadata": kept | desired["metadata"] | {"annotations": annotations} | _identity(live)}


def _identity(obj: Obj) -> dict[str, str]:
    return {"uid": obj["metadata"]["uid"], "resourceVersion": obj["metadata"]["resourceVersion"]}
