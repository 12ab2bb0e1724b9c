"""A bundle's whole way through the pages, in a real browser with the real worker."""

import secrets

import yaml
from playwright.sync_api import expect

from sync.sandbox.kube import manifest
from tests.bundles.fixtures import live
from tests.chromium import *  # noqa: F403
from tests.chromium import assert_accessible, create_login, sign_in
from tests.processes import wait_for


def test_the_dry_run_and_the_rollout_appear_without_a_reload(small_fleet, gateway, serve, environment, members, page):
    namespace = manifest("v1", "Namespace", f"team-{secrets.token_hex(4)}")
    settings = manifest("v1", "ConfigMap", "settings", namespace["metadata"]["name"], data={"text": "a\nb\n"})
    create_login(environment)
    server = serve()
    wait_for(lambda: server.listed("123", "pay"))
    sign_in(page, server.url)
    page.goto(f"{server.url}/bundles/")
    page.get_by_role("link", name="New bundle").click()
    page.get_by_label("Name", exact=True).fill("base")
    page.get_by_label("Scopes").fill("pay")
    page.get_by_label("Manifests").fill(yaml.dump_all([namespace, settings]))
    assert_accessible(page)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("heading", name="Preview of base")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Manifests")).to_have_value(yaml.dump_all([namespace, settings]))
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Server dry run").click()
    expect(page.get_by_text("Cannot be validated until its namespace exists").first).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Apply and roll out").click()
    expect(page.get_by_text("2 of 2 clusters")).to_be_visible()
    assert_accessible(page)
    assert live(members[1], settings)["data"] == settings["data"]
