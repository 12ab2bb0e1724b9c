"""How a grant differs from a bundle. Both are stored and delivered as bundles, and this is all that differs."""

from dataclasses import dataclass

from sync.bundles.core.schedule import Priority


@dataclass(frozen=True)
class DeliveryPolicy:
    # A revision reaches the clusters in growing batches. Otherwise it goes to all at once.
    staged_rollout: bool
    # Whatever takes something away is a revocation: it goes first, and is retried sooner.
    urgent_removals: bool
    # The mode, a freeze or a protection holds a deletion, and a deleted scope holds the removal from its clusters.
    guarded_removals: bool
    # No object needs another, so one that is stuck delays no removal, and deleting one changes no other.
    independent_objects: bool
    # fleetui chose the names at random, so an object with one is ours whatever its labels say, and never shared.
    owns_by_name: bool
    # It can have certificates and agents.
    extensible: bool
    # A binding is not created until its role exists.
    waits_for_roles: bool
    # When each object was really on each cluster is kept, for the access report.
    records_presence: bool
    # What the history says of an object that goes because the whole was deleted.
    deletion_reason: str
    # And of one that goes because its cluster is no longer picked.
    departure_reason: str

    @property
    def removal_priority(self) -> Priority:
        return Priority.REVOCATION if self.urgent_removals else Priority.CHANGE


BUNDLE = DeliveryPolicy(
    staged_rollout=True,
    urgent_removals=False,
    guarded_removals=True,
    independent_objects=False,
    owns_by_name=False,
    extensible=True,
    waits_for_roles=False,
    records_presence=False,
    deletion_reason="the bundle is deleted",
    departure_reason="the cluster left the bundle's target",
)
GRANT = DeliveryPolicy(
    staged_rollout=False,
    urgent_removals=True,
    guarded_removals=False,
    independent_objects=True,
    owns_by_name=True,
    extensible=False,
    waits_for_roles=True,
    records_presence=True,
    deletion_reason="it was revoked",
    departure_reason="it no longer covers the cluster",
)
