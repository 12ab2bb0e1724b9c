"""Addresses of clusters and scopes. A link from a past moment stays at that moment."""

from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from django.urls import reverse


def iso(moment: datetime) -> str:
    """For a URL: exact, and without a "+"."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def with_query(path: str, at: datetime | None = None, **params: str) -> str:
    query = {name: value for name, value in (params | {"at": iso(at) if at else ""}).items() if value}
    return f"{path}?{urlencode(query, safe=':')}" if query else path


# A name is quoted onto its list's address. `reverse` would raise for a malformed one, and fail the whole page.
def cluster_url(name: str, at: datetime | None = None) -> str:
    return with_query(f"{reverse('clusters')}{quote(name, safe='')}/", at)


def scope_url(project: str, name: str, at: datetime | None = None) -> str:
    return with_query(f"{reverse('scopes')}{project}/{quote(name, safe='')}/", at)
