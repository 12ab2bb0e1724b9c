"""What a renderer is given, and what it gives back."""

from dataclasses import dataclass, field
from datetime import datetime

from sync.bundles.core.content import Content
from sync.bundles.models.bundles import Delivery
from sync.common.core.errors import FleetuiError
from sync.fleet.models.topology import Membership
from sync.kube.core.steps import Obj


class Wait(FleetuiError):
    """The cluster's objects cannot be known yet. Nothing is written or removed, and the text says why."""


@dataclass(frozen=True)
class Context:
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
