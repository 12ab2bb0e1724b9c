"""The object whose absence on a cluster forces a bundle's update."""

from collections.abc import Collection, Sequence

from sync.bundles.core.addresses import parse_address
from sync.bundles.core.content import Content
from sync.bundles.core.planning import with_update_options
from sync.kube.core.steps import Cause, Outcome, Ref, Step
from sync.kube.gateway import Member


def forced(member: Member, content: Content, steps: Sequence[Step], refs: Collection[Ref]) -> list[Step]:
    """If the sentinel is absent, the objects of ours that are in sync are written too."""
    address = parse_address(content.sentinel)
    namespace = next((ref.namespace for ref in refs if ref._replace(namespace="") == address.ref), content.namespace)
    version, ref = address.within(namespace)
    resource = member.resource(version, ref.kind)
    if resource and member.get(version, ref.kind, ref.namespace if resource.namespaced else "", ref.name):
        return list(steps)
    reason = f"the sentinel {ref} is missing"
    return [
        with_update_options(step.changed_to(Outcome.UPDATED, reason), step.desired)
        if step.desired and step.cause in (Cause.IN_SYNC, Cause.EDITED)
        else step
        for step in steps
    ]
