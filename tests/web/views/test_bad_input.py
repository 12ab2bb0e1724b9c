"""Every page and form, given markup, odd times and huge numbers. A new route or filter is picked up by itself."""

import re
from dataclasses import replace

import pytest
from django.contrib.auth.models import User

from benchmarks.seed import PROJECT, hold, seed, trouble
from fleetui.accounts import views as accounts
from fleetui.urls import PAGES
from sync.bundles.actions import submit
from sync.bundles.actions.contents import content_of
from sync.bundles.core.documents import File
from sync.fleet.models.topology import Membership, Scope

MARKUP, HUGE = '"><zq>', "9" * 30
TIMES = ("9999-12-31", "0001-01-01")
ODD = {"sort": ["-"], "group": [f"label:{MARKUP}"], "tz": ["Europe"], "page": [HUGE]}
ODD |= dict.fromkeys(("at", "on", "since", "until"), TIMES)
FORM_FIELDS = ("reason", "cluster", "grant", "plan", "mode", "project", "bundle", "confirm", "name", "scope", "next")
MANIFEST = b'{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "<zq>"}}'


@pytest.fixture
def addresses(db, settings, client):
    settings.FLEETUI = replace(settings.FLEETUI, projects=(PROJECT,))
    seeded = seed(clusters=8, scopes=3, days=5)
    hold(seeded, 2)
    trouble(seeded)
    target = submit.choose_target("base", whole_fleet=True)
    submit.apply("base", content_of([File("file", MANIFEST)]), target, MARKUP, MARKUP)
    client.force_login(User.objects.create_superuser("operator"))
    cluster, scope = (model.objects.at().first().name for model in (Membership, Scope))
    found = []
    pages = [module for module in PAGES if module is not accounts]  # signing out would end the test
    for route in (str(each.pattern) for module in pages for each in module.urlpatterns):
        name = {"clusters": cluster, "scopes": scope}.get(route.partition("/")[0], "base")
        real = re.sub("<(slug:)?name>", name, route).replace("<project>", PROJECT).replace("<str:cluster>", cluster)
        found += [re.sub("<.+?>", "1", real), *(re.sub("<.+?>", part, route) for part in (MARKUP, HUGE))]
    return [f"/{address}" for address in dict.fromkeys(found)]


def assert_harmless(response):
    assert response.status_code < 500, response.request
    assert "html" not in response["Content-Type"] or "<zq>" not in response.text, response.request


def test_no_filter_breaks_a_page_or_escapes_into_it(client, addresses):
    tried = 0
    for address in addresses:
        assert_harmless(client.get(address))
        if offered := re.search("Use one of: ([a-z_, ]+)", client.get(address, {"misspelt": "1"}).text):
            for name in [*offered[1].split(", "), "page"]:
                for value in (MARKUP, *ODD.get(name, ())):
                    assert_harmless(client.get(address, {name: value}))
                    tried += 1
    assert tried > 150


def test_no_form_breaks_a_page_or_escapes_into_it(client, addresses):
    for address in addresses:
        for value in (MARKUP, HUGE, "a\0b", ["a\0b", "c"]):
            response = client.post(address, dict.fromkeys(FORM_FIELDS, value))
            assert_harmless(response)
            assert response.get("Location", "/").startswith("/")
    assert_harmless(client.get("/runs/audit/"))
