"""Reads the live objects and plans the steps, for a delivery and for its preview alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from sync.bundles.core.planning import EDITED, Planner
from sync.bundles.core.readiness import why_unready
from sync.bundles.delivery.autoscalers import autoscaled
from sync.bundles.delivery.live import Reader
from sync.kube.apply import apply_steps, failed
from sync.kube.client import KubeError
from sync.kube.core import kinds
from sync.kube.core.steps import (
    Cause,
    Obj,
    Outcome,
    Ref,
    Step,
    StepResult,
)
from sync.kube.gateway import Member, unserved

# At the default budget, thousands of dry runs would outlast the task, and the next one would start them over.
_MAX_EDITED = 256
_LATER = f"{EDITED}, as were many others, and is compared after them"


def plan_writes(reader: Reader, planner: Planner, desired: Mapping[Ref, Obj], *, share: bool = False) -> list[Step]:
    expected = {ref for ref, known in planner.known.items() if known.uid} | planner.claims.keys()
    found = reader.read({ref: obj["apiVersion"] for ref, obj in desired.items()}, expected, share=share)
    planner, steps = replace(planner, autoscaled=autoscaled(reader.member, found)), {}
    for ref, obj in desired.items():
        live = found[ref]
        if isinstance(live, KubeError):
            steps[ref] = failed(Step(Outcome.FAILED, ref, ""), live).as_step()
        elif (resource := reader.member.resource(obj["apiVersion"], ref.kind)) is None:
            steps[ref] = failed(Step(Outcome.FAILED, ref, "", obj), unserved(obj["apiVersion"], ref.kind)).as_step()
        elif resource.namespaced != bool(ref.namespace):
            # The next run places it by what discovery now says.
            steps[ref] = Step(Outcome.FAILED, ref, "").waiting("the scope of its kind has changed")
        else:
            steps[ref] = planner.write(obj, live)
    # An edit may have touched only what is not ours. The server knows, and a dry run asks it.
    edited = [step for step in steps.values() if step.cause is Cause.EDITED]
    for step in edited[_MAX_EDITED:]:
        steps[step.ref] = step.waiting(_LATER)
    for result in apply_steps(reader.member, edited[:_MAX_EDITED], dry_run=True, read_back=True):
        step, fingerprint = steps[result.ref], planner.owner.fingerprint
        if result.outcome is not Outcome.UPDATED:
            steps[step.ref] = result.as_step()
        elif result.written and step.live and fingerprint(result.written) == fingerprint(step.live):
            steps[step.ref] = replace(step, outcome=Outcome.UNCHANGED, reason="", cause=Cause.IN_SYNC)
    return list(steps.values())


def plan_removals(
    reader: Reader, planner: Planner, versions: Mapping[Ref, str], reason: str, *, share: bool = False
) -> list[Step]:
    """In the reverse of the order of writing."""
    member = reader.member
    found = reader.read(versions, versions, share=share)
    served = cache(member.versions)
    for ref, version in versions.items():
        # A version that is no longer served says nothing about the object, which another may still serve.
        if found[ref] is None and not member.resource(version, ref.kind):
            others = [other for other in served(ref.group) if member.resource(other, ref.kind)]
            found |= reader.read({ref: others[0]}, ()) if others else {}
    steps = []
    for ref in sorted(versions, key=kinds.order, reverse=True):
        live = found[ref]
        unread = Step(Outcome.FAILED, ref, "")
        steps.append(
            failed(unread, live).as_step() if isinstance(live, KubeError) else planner.removal(ref, live, reason)
        )
    return steps


def awaiting_roles(member: Member, steps: Sequence[Step]) -> list[Step]:
    """Hold back new bindings whose role is missing: Kubernetes would accept them, and they would give nothing."""
    exists = cache(lambda *role: member.get(f"{kinds.RBAC}/v1", *role) is not None)
    planned = {step.ref for step in steps}

    def checked(step: Step) -> Step:
        if step.outcome is not Outcome.CREATED or kinds.kind_of(step.ref) not in kinds.BINDINGS or not step.desired:
            return step
        kind, name = step.desired["roleRef"]["kind"], step.desired["roleRef"]["name"]
        role = Ref(kinds.RBAC, kind, step.ref.namespace if kind == "Role" else "", name)
        if role in planned or exists(*role[1:]):
            return step
        return step.waiting(f"{kind} {name} does not exist")

    return [checked(step) for step in steps]


def awaiting_crds(steps: Sequence[Step], earlier: Sequence[StepResult]) -> list[Step]:
    """An object of a kind that is not served waits, if the bundle's CRD for it is not established yet."""
    pending = kinds.defined_by(
        [live for each in earlier if (live := each.written or each.step.live) and why_unready(live)]
    )
    return [
        step.waiting("waiting until its CRD is established")
        if step.outcome is Outcome.FAILED and kinds.kind_of(step.ref) in pending
        else step
        for step in steps
    ]
