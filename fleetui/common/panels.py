"""A feature's part of another page. That page's view lists its panels, and `{% panels %}` draws them."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Panel(NamedTuple):
    template: str
    # The template sees these on top of the page's own values.
    values: Mapping[str, Any] = {}
