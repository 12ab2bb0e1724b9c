"""Addresses of clusters and scopes. A link from a past moment stays at that moment."""

from datetime import UTC, datetime
from urllib.parse import quote, urlencode


def iso(moment: datetime) -> str:
    """For a URL: exact, and without a "+"."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def with_query(path: str, at: datetime | None = None, **params: str) -> str:
    query = {name: value for name, value in (params | {"at": iso(at) if at else ""}).items() if value}
    return f"{path}?{urlencode(query, safe=':')}" if query else path


# Not `reverse`, which would be most of the cost of a page with a thousand links.
def cluster_url(name: str, at: datetime | None = None) -> str:
    return with_query(f"/clusters/{quote(name, safe='')}/", at)


def scope_url(project: str, name: str, at: datetime | None = None) -> str:
    return with_query(f"/scopes/{project}/{quote(name, safe='')}/", at)
