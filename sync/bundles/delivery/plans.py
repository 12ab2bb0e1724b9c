"""Desired and live objects to steps, for a delivery and for its preview alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from sync.bundles.agents.core import deployments
from sync.bundles.core.planning import EDITED, Planner
from sync.bundles.delivery.live import Reader
from sync.kube.apply import apply_steps, failed
from sync.kube.client import KubeError
from sync.kube.core import kinds
from sync.kube.core.steps import Failure, Obj, Outcome, Ref, Step, ref_of
from sync.kube.gateway import Member, unserved

# At the default budget, thousands of dry runs would outlast the task, and the next one would start them over.
_MAX_EDITED = 256
_LATER = f"{EDITED}, as were many others, and is compared after them"


def desired_on(
    member: Member, planner: Planner, objects: Sequence[Obj], namespace: str, revision: int
) -> dict[Ref, Obj]:
    """The objects as this cluster is to hold them, in the order of writing."""
    custom = kinds.defined_by(list(objects))
    desired = {}
    for obj in objects:
        resource = custom.get(kinds.kind_of(ref_of(obj))) or member.resource(obj["apiVersion"], obj["kind"])
        obj = kinds.placed(obj, resource, namespace)
        desired[ref_of(obj)] = planner.owner.stamp(obj, revision)
    return deployments.tied({ref: desired[ref] for ref in sorted(desired, key=kinds.order)}, planner.owner.key)


def plan_writes(reader: Reader, planner: Planner, desired: Mapping[Ref, Obj], *, share: bool = False) -> list[Step]:
    expected = {ref for ref, known in planner.known.items() if known.uid} | planner.claims.keys()
    found = reader.read({ref: obj["apiVersion"] for ref, obj in desired.items()}, expected, share=share)
    steps = {}
    for ref, obj in desired.items():
        live = found[ref]
        if isinstance(live, KubeError):
            steps[ref] = failed(Step(Outcome.FAILED, ref, ""), live)
        elif reader.member.resource(obj["apiVersion"], ref.kind) is None:
            steps[ref] = failed(Step(Outcome.FAILED, ref, "", obj), unserved(obj["apiVersion"], ref.kind))
        else:
            steps[ref] = planner.write(obj, live)
    # An edit may have touched only what is not ours. The server knows, and a dry run asks it.
    edited = [step for step in steps.values() if step.reason == EDITED]
    for step in edited[_MAX_EDITED:]:
        steps[step.ref] = replace(step, outcome=Outcome.HELD, reason=_LATER, trouble=Failure.WAITING)
    for step in apply_steps(reader.member, edited[:_MAX_EDITED], dry_run=True, read_back=True):
        if step.outcome is not Outcome.UPDATED:
            steps[step.ref] = step
        elif step.written and step.live and len({*map(planner.owner.fingerprint, (step.written, step.live))}) == 1:
            steps[step.ref] = replace(step, outcome=Outcome.UNCHANGED, reason="", written=None)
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
        steps.append(failed(unread, live) if isinstance(live, KubeError) else planner.removal(ref, live, reason))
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
        return replace(step, outcome=Outcome.HELD, reason=f"{kind} {name} does not exist", trouble=Failure.WAITING)

    return [checked(step) for step in steps]
