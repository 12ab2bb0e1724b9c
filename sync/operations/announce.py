"""Sends each hold and lasting failure to a Slack-compatible webhook, once until it ends."""

import html
import logging
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Min, Q
from django.utils import timezone
from django.utils.text import capfirst

from sync import config
from sync.bundles.core.schedule import DeliveryState
from sync.bundles.models.bundles import Delivery
from sync.common import bulk
from sync.common.core.errors import FleetuiError
from sync.common.core.wording import some, stamp
from sync.common.http import post_json
from sync.fleet.models.fleet import Fleet
from sync.guard.core import removals
from sync.guard.core.removals import POLLS_NEEDED, state_of
from sync.guard.core.wording import summaries, why
from sync.guard.models import current_controls
from sync.guard.store import load_removals
from sync.operations.models import Announcement

LASTING = timedelta(minutes=5)

log = logging.getLogger(__name__)


class Notification(NamedTuple):
    # It is sent when one of these has not been announced yet.
    keys: set[str]
    text: str
    page: str
    # False while the next poll may still end it. It is then not sent, but its keys stay announced.
    confirmed: bool = True


def announce() -> None:
    settings = config.current()
    if not settings.webhook_url:
        return
    notifications = [
        item for fleet in Fleet.objects.filter(pk__in=Fleet.served()) for item in _fleet_notifications(fleet)
    ]
    notifications += _delivery_notifications()
    announced = set(Announcement.objects.values_list("key", flat=True))
    ended = announced.difference(*(item.keys for item in notifications))
    bulk.delete(Announcement, ["key"], [(key,) for key in ended])
    for item in notifications:
        if item.confirmed and (new_keys := item.keys - announced):
            link = f" {settings.public_url}{item.page}" if settings.public_url else ""
            try:
                _send(settings, item.text + link)
            except FleetuiError as error:
                log.warning("The webhook was not told, and is tried again. %s. Check FLEETUI_WEBHOOK_URL.", error)
                return
            Announcement.objects.bulk_create([Announcement(key=key) for key in new_keys])


def _send(settings: config.Config, text: str) -> None:
    # Slack reads <!channel> and <address|words> as markup, and these texts quote Google's errors.
    reply = post_json(settings.webhook_url, {"text": html.escape(text, quote=False)}, settings.request_timeout_seconds)
    if reply.status_code >= 300:
        raise FleetuiError(f"It answered HTTP {reply.status_code}")


def _fleet_notifications(fleet: Fleet) -> Iterator[Notification]:
    project, long_ago = fleet.project, timezone.now() - LASTING
    controls = current_controls()
    if held := [
        item for item in load_removals(project).values() if state_of(item, controls) is removals.RemovalState.HELD
    ]:
        first = min(held, key=lambda item: item.key)
        text = (
            f"Fleet {project}: removals held for approval: {len(held):,}, such as {first.key.kind} {first.key}. "
            f"{why(first, controls)} Effect: {some(summaries(held), separator='. ')}. Review them with: fleetui prune"
        )
        # One odd reply from Google makes a hold that the next poll ends.
        confirmed = any(item.polls >= POLLS_NEEDED for item in held)
        yield Notification({f"hold {project} {item.key.kind} {item.key}" for item in held}, text, "/prune/", confirmed)
    if fleet.failing_since and fleet.failing_since <= long_ago:
        text = f"Fleet {project}: every pass has failed since {stamp(fleet.failing_since)}. {fleet.error}"
        yield Notification({f"failure {project}"}, text, "/runs/")
    if unreachable := [
        name for name, since in fleet.stale_locations.items() if datetime.fromisoformat(since) <= long_ago
    ]:
        locations = ", ".join(sorted(unreachable))
        text = f"Fleet {project}: Google cannot reach {locations}. The clusters keep their last state."
        yield Notification({f"location {project} {name}" for name in unreachable}, text, "/")


def _delivery_notifications() -> Iterator[Notification]:
    """One for each bundle or grant, however many of its clusters are affected."""
    lasting = Q(state__in=[DeliveryState.REJECTED, DeliveryState.UNREACHABLE], since__lte=timezone.now() - LASTING)
    conditions = {
        "has a removal that waits for approval": ~Q(hold="") | Q(state=DeliveryState.HELD),
        "keeps failing": lasting,
    }
    for what, condition in conditions.items():
        rows = Delivery.objects.filter(condition).values_list("bundle__name", "bundle__title")
        for name, title, count, cluster in rows.annotate(Count("pk"), Min("cluster")):
            subject, command, page = f"Bundle {name}", "bundle", "/bundles/"
            if title:
                subject, command, page = capfirst(title), "grant", f"/access/grants/{name}/"
            text = f"{subject} {what}. Clusters: {count:,}, such as {cluster}. See: fleetui {command} status {name}"
            yield Notification({f"bundle {name} {what}"}, text, page)
