import json

import pytest
from django.db.models import F

from sync.bundles.models.bundles import Bundle, Delivery
from sync.fleet.models.fleet import Fleet
from sync.guard.passes import run_pass
from sync.operations import announce
from sync.sandbox.web import Reply, WebServer

pytestmark = pytest.mark.django_db


class Webhook(WebServer):
    def __init__(self):
        super().__init__()
        self.status, self.texts = 200, []

    def answer(self, request):
        if self.status == 200:
            self.texts.append(json.loads(request.body)["text"])
        return Reply(self.status, b"ok", "text/plain")


@pytest.fixture
def webhook(configure, small_fleet):
    with Webhook() as server:
        configure(FLEETUI_WEBHOOK_URL=f"{server.url}/hunter2", FLEETUI_PUBLIC_URL="https://fleetui.example.com")
        passes(1)
        yield server


def passes(count):
    for _ in range(count):
        run_pass("123")
        announce.announce()


def test_a_hold_is_announced_once_and_again_only_if_it_comes_back(webhook, small_fleet):
    small_fleet.unbind("b", "web")
    passes(3)
    outage = small_fleet.fail("status", status=403)
    passes(1)
    outage.clear()
    passes(2)
    [text] = webhook.texts
    assert "b.us-east1.123 in web" in text
    assert text.endswith("https://fleetui.example.com/prune/")
    small_fleet.bind("b", "web")
    passes(1)
    small_fleet.unbind("b", "web")
    passes(2)
    assert len(webhook.texts) == 2


def test_one_empty_reply_or_a_short_failure_is_not_announced(webhook, small_fleet):
    small_fleet.fail("empty", on="memberships", times=1)
    passes(2)
    small_fleet.fail("status", status=403)
    passes(2)
    assert webhook.texts == []


def test_a_lasting_failure_is_announced_once_and_stays_text(webhook, small_fleet):
    small_fleet.make_unreachable("us-east1", entry="<!channel>")
    passes(1)
    Fleet.objects.update(failing_since=F("failing_since") - announce.LASTING)
    passes(2)
    [text] = webhook.texts
    assert "every pass has failed" in text
    assert "&lt;!channel&gt;" in text
    small_fleet.heal()
    passes(1)
    assert Fleet.objects.get().failing_since is None


def test_a_location_that_stays_unreachable_is_announced_once(webhook, small_fleet):
    small_fleet.make_unreachable("us-east1")
    passes(1)
    assert webhook.texts == []
    Fleet.objects.update(stale_locations={"us-east1": "2020-01-01T00:00:00+00:00"})
    passes(2)
    [text] = webhook.texts
    assert "us-east1" in text


def test_a_message_that_did_not_arrive_is_sent_again_and_the_address_is_never_logged(webhook, small_fleet, caplog):
    small_fleet.unbind("b", "web")
    webhook.status = 500
    passes(2)
    webhook.stop()
    announce.announce()
    webhook.start()
    webhook.status = 200
    passes(2)
    assert len(webhook.texts) == 1
    assert "HTTP 500" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_bundle_that_is_held_or_keeps_failing_is_announced_once_for_all_its_clusters(webhook, small_fleet):
    bundle = Bundle.objects.create(name="baseline")
    for cluster in small_fleet.secret_names():
        bundle.deliveries.create(project="123", cluster=cluster, state="unreachable")
    announce.announce()
    assert webhook.texts == []
    Delivery.objects.update(since=F("since") - announce.LASTING, hold="It would leave every cluster.")
    announce.announce()
    announce.announce()
    held, failing = webhook.texts
    assert "waits for approval. Clusters: 3" in held
    assert "keeps failing. Clusters: 3" in failing
