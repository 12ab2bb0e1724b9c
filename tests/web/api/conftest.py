from dataclasses import replace

import pytest

from benchmarks.seed import PROJECT, seed


@pytest.fixture
def seeded(db, settings):
    settings.FLEETUI = replace(settings.FLEETUI, projects=(PROJECT,))
    return seed(clusters=30, scopes=4, days=20)


@pytest.fixture
def read(api):
    client = api("viewer")

    def get(path, **query):
        response = client.get(path if path.startswith("/") else f"/api/v1/{path}", query)
        assert response.status_code == 200, response.content
        return response.json()

    return get
