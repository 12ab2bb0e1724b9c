"""Reads each cluster's manifests from its own Secret on the hub, and notices when one changes."""

import base64
import logging

from django.db import transaction

from sync import config
from sync.bundles.agents.models import SOURCE_KIND, Restart, Source
from sync.bundles.core import sources
from sync.bundles.core.documents import File
from sync.bundles.delivery.extension import NotRenderable, Rendered, RenderInput
from sync.bundles.delivery.inventory import note
from sync.bundles.models.bundles import Delivery
from sync.common.core.errors import Refused
from sync.fleet.models.topology import Membership
from sync.kube.client import METADATA_LIST, KubeError, hub
from sync.kube.core.steps import Obj, Outcome, Ref

log = logging.getLogger(__name__)


def read(given: RenderInput) -> Rendered:
    content, delivery = given.content, given.delivery
    # With the placeholders left in, so that clusters with the same problem are shown as one group.
    label = f"Secret {content.source} on the hub"
    try:
        sources.check_source(content.source, content.only, config.current().source_namespaces)
        _refuse_shared_secret(given.membership, content.source)
        data = _fetch(given, label).get("data") or {}
        if sources.KEY not in data:
            raise Refused(f"{label} has no key {sources.KEY}.")
        file = File(label, base64.b64decode(data[sources.KEY] or ""))
        objects = sources.picked(file, content.only, content.namespace)
    except Refused as error:
        raise NotRenderable(str(error)) from None
    shrunk = delivery is not None and 2 * len(objects) < delivery.items.filter(claimed=True).count()
    return Rendered(objects, hold="the source has lost more than half of its objects" if shrunk else "")


def _refuse_shared_secret(membership: Membership, source: str) -> None:
    """One cluster must never get the credentials of another."""
    same_id = Membership.objects.at().filter(short_name=membership.short_name).exclude(name=membership.name)
    for other in same_id.values_list("name", flat=True):
        if sources.secret_of(source, other) == sources.secret_of(source, membership.name):
            raise Refused(f"Its Secret could also be that of {other}. Add {{location}} or {{project}} to the name.")


def _fetch(given: RenderInput, label: str) -> Obj:
    namespace, name = sources.secret_of(given.content.source, given.membership.name)
    version = ""
    try:
        kube = hub(config.current())
        secret = kube.request("GET", kube.path("v1", "Secret", namespace, name))
        version = secret["metadata"]["resourceVersion"]
    except KubeError as error:
        raise Refused(f"{label} does not exist." if error.not_found else f"{label} cannot be read: {error}") from None
    finally:
        if given.delivery:
            _record_version(given.delivery, namespace, name, version)
    return secret


@transaction.atomic
def _record_version(delivery: Delivery, namespace: str, name: str, version: str) -> None:
    """A change of the source makes no revision, so the history says that there was one."""
    seen = {"namespace": namespace, "name": name, "version": version}
    source, created = Source.objects.select_for_update().get_or_create(delivery=delivery, defaults=seen)
    if created or (source.namespace, source.name, source.version) == (namespace, name, version):
        return
    Source.objects.filter(pk=source.pk).update(**seen)
    if (source.namespace, source.name) == (namespace, name):
        news = f"is now at resourceVersion {version}" if version else "is gone or unreadable"
        paused = "; the bundle is paused, so the cluster keeps what it has" if delivery.bundle.paused_by else ""
        outcome = Outcome.HELD if paused else Outcome.UPDATED if version else Outcome.FAILED
        note(delivery, outcome, Ref("", SOURCE_KIND, namespace, name), f"the source on the hub {news}{paused}")


def watch() -> None:
    """Wake the deliveries whose Secret came, changed or went. It costs the hub one LIST for each namespace."""
    settings = config.current()
    watched = Source.objects.filter(delivery__leaving_since=None, delivery__wanted__size=0)
    # A stopped agent's delivery keeps running anyway, and must not lose its place in the queue.
    watched = watched.exclude(delivery__in=Restart.objects.exclude(phase=Restart.Phase.FAILED).values("delivery"))
    for namespace in settings.source_namespaces:
        if not (rows := list(watched.filter(namespace=namespace).values_list("delivery", "name", "version"))):
            continue
        try:
            listed = list(hub(settings).iter_objects("v1", "Secret", namespace, {}, METADATA_LIST))
        except KubeError as error:
            log.warning("Cannot list the source Secrets in %s: %s", namespace, error)
            continue
        versions = {each["metadata"]["name"]: each["metadata"]["resourceVersion"] for each in listed}
        for delivery, name, version in rows:
            if versions.get(name, "") != version:
                with transaction.atomic():
                    current = Delivery.objects.filter(pk=delivery, leaving_since=None)
                    if current.wake():
                        _record_version(current.get(), namespace, name, versions.get(name, ""))
