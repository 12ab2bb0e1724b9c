from pathlib import Path

import pytest
from django.conf import settings

from benchmarks import seed
from benchmarks.pages import addresses

MAX_LINE_LENGTH = 120


def test_no_line_of_a_template_is_too_long_to_read():
    templates = list(Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html"))
    assert templates
    assert [
        f"{path}:{number}"
        for path in templates
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if len(line) > MAX_LINE_LENGTH
    ] == []


@pytest.mark.parametrize(("query", "statuses"), [("", {200}), ("misspelt=1", {200, 400})])
def test_no_template_runs_a_query(superuser, template_queries, query, statuses):
    seeded = seed.seed(10, 3, days=8)
    seed.hold(seeded, 2)
    seed.trouble(seeded)
    for path in addresses(seeded).values():
        if not path.startswith("/api/"):
            assert superuser.get(f"{path}{'&' if '?' in path else '?'}{query}").status_code in statuses, path
    assert template_queries == []
