"""What `{% time_machine %}` and `{% past %}` need from a view."""

from datetime import datetime

from fleetui.common.pages import Context
from sync.fleet.queries.moments import neighbours


def moment(at: datetime | None = None) -> Context:
    """The page's moment, which is None for now, and the snapshots on either side of it."""
    earlier, later = neighbours(at)
    return {"at": at, "earlier": earlier, "later": later}
