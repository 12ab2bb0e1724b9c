"""Small topologies, stored as a pass stores them."""

import secrets
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from sync.fleet.models.fleet import Fleet
from sync.fleet.models.topology import Binding, Membership, Scope, Snapshot

START = datetime(2026, 1, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(days=number)


def full_name(cluster, project="123"):
    """Clusters are written as "a" or as "a.europe-west1"."""
    return f"{cluster if '.' in cluster else f'{cluster}.us-east1'}.{project}"


def publish(clusters, at=START, empty_scopes=(), labels=None, project="123"):
    """Make `clusters`, a mapping to their scopes, the published topology from a moment on."""
    now = timezone.now()
    state = {"version": secrets.token_hex(8), "attempted_at": now, "polled_at": now, "imported_at": START}
    Fleet.objects.update_or_create(project=project, defaults=state)
    scopes = {*empty_scopes, *(scope for scopes in clusters.values() for scope in scopes)}
    members = [
        {
            "name": name,
            "short_name": name.split(".")[0],
            "location": name.split(".")[1],
            "labels": (labels or {}).get(key, {}),
        }
        for key in clusters
        for name in [full_name(key, project)]
    ]
    pairs = [{"cluster": full_name(key, project), "scope": scope} for key in clusters for scope in clusters[key]]
    for model, wanted in ((Membership, members), (Scope, [{"name": name} for name in scopes]), (Binding, pairs)):
        standing = model.objects.at().filter(fleet=project)
        kept = (
            {index: row.pk for index, fields in enumerate(wanted) for row in standing.filter(**fields)}
            if standing
            else {}
        )
        standing.exclude(pk__in=kept.values()).update(last_seen=at)
        model.objects.bulk_create(
            model(fleet_id=project, layer="published", first_seen=at, **fields)
            for index, fields in enumerate(wanted)
            if index not in kept
        )
    totals = {
        "clusters": len(members),
        "scopes": len(scopes),
        "bindings": len(pairs),
        "observed_clusters": len(members),
    }
    Snapshot.objects.create(fleet_id=project, taken_at=at, **totals)
