"""The object whose absence on a cluster forces a bundle's update."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sync.bundles.core.addresses import parse_address
from sync.bundles.core.annotations import strategy_of
from sync.bundles.core.content import Content
from sync.bundles.core.planning import EDITED
from sync.kube.core.steps import Outcome, Ref, Step
from sync.kube.gateway import Member


def forced(member: Member, content: Content, steps: Sequence[Step], refs: Collection[Ref]) -> list[Step]:
    """The steps, with those that would leave an object of ours alone made into writes if the sentinel is absent."""
    if not content.sentinel:
        return list(steps)
    address = parse_address(content.sentinel)
    namespace = next((ref.namespace for ref in refs if ref._replace(namespace="") == address.ref), content.namespace)
    version, ref = address.within(namespace)
    resource = member.resource(version, ref.kind)
    if resource and member.get(version, ref.kind, ref.namespace if resource.namespaced else "", ref.name):
        return list(steps)
    reason = f"the sentinel {ref} is missing"
    return [
        replace(step, outcome=Outcome.UPDATED, reason=reason, strategy=strategy_of(step.desired), reclaim=True)
        if step.desired and (step.outcome, step.reason) in ((Outcome.UNCHANGED, ""), (Outcome.UPDATED, EDITED))
        else step
        for step in steps
    ]
