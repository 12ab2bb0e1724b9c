"""The points at which a feature can extend a delivery. `sync.bundles.extensions` lists those that do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sync.bundles.core.content import Content
from sync.bundles.core.preview import ObjectPreview
from sync.bundles.delivery.run import DeliveryRun
from sync.bundles.delivery.writes import Writer
from sync.bundles.models.bundles import Delivery
from sync.common.core.errors import FleetuiError
from sync.fleet.models.topology import Membership
from sync.kube.core.steps import (
    Obj,
    Ref,
    Step,
    StepResult,
)
from sync.kube.gateway import Member


class NotRenderable(FleetuiError):
    """The cluster's objects cannot be known yet. Nothing is written or removed, and the text says why."""


@dataclass(frozen=True)
class RenderInput:
    content: Content
    membership: Membership
    now: datetime
    # None for a preview, which stores nothing.
    delivery: Delivery | None = None


@dataclass(frozen=True)
class Rendered:
    # Shared with other clusters: copy an object to change it.
    objects: list[Obj] = field(repr=False)
    # When to render again. If the objects are then the same, that costs no request.
    again_at: datetime | None = None
    # Why removing what is no longer among the objects needs approval, if it does.
    hold: str = ""


@dataclass(frozen=True)
class DryRunResult:
    result: StepResult
    # The write would stop and start the object's pods.
    restarts: bool = False
    # What would happen to other objects because of it.
    side_effects: Sequence[ObjectPreview] = ()


class Extension:
    """The hooks, in the order in which a delivery calls them. By default each changes nothing."""

    def render(self, given: RenderInput, rendered: Rendered) -> Rendered:
        return rendered

    def stamp(self, desired: dict[Ref, Obj], key: bytes) -> dict[Ref, Obj]:
        """Change the objects' content hashes, which decide whether they are written."""
        return desired

    def writer(self, run: DeliveryRun, desired: Mapping[Ref, Obj]) -> Writer | None:
        """A replacement for the plain writer, if these objects need one."""
        return None

    def adjust_plan(
        self, member: Member, content: Content, desired: Mapping[Ref, Obj], steps: list[Step]
    ) -> list[Step]:
        """Called for a drift check and for a dry run, which compare every object with the cluster."""
        return steps

    def dry_run(self, member: Member, steps: Sequence[Step]) -> list[DryRunResult] | None:
        """A replacement for the plain dry run, if these steps need one."""
        return None

    def after_writes(self, run: DeliveryRun, desired: Mapping[Ref, Obj]) -> None:
        """Called once the inventory has the results of the writes."""

    def clean_up(self, delivery: Delivery, member: Member) -> None:
        """Called however a run ends, unless another run is sure to follow."""
