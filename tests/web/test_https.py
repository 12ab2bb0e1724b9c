"""An https public URL, reached through a proxy and through a forwarded port."""

import os
import runpy
import subprocess
import sys

import pytest
from django.test import Client

from sync import config
from sync.common.core.errors import FleetuiError
from tests.accounts.logins import PASSWORD, make_user

PUBLIC = "fleetui.example.com"


@pytest.fixture
def variables(tmp_path):
    return {"FLEETUI_PUBLIC_URL": f"https://{PUBLIC}", "FLEETUI_DATA_DIR": str(tmp_path)}


@pytest.fixture
def public(db, settings, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for name, value in runpy.run_path(sys.modules["fleetui.settings"].__file__).items():
        if name.startswith(("SECURE_", "CSRF_", "SESSION_", "ALLOWED_HOSTS")):
            setattr(settings, name, value)
    make_user("viewer", "viewer")


def sign_in(origin, **headers):
    client = Client(enforce_csrf_checks=True, headers={"Host": origin.partition("//")[2], "Origin": origin, **headers})
    token = client.get("/login/").cookies["csrftoken"].value
    return client.post("/login/", {"username": "viewer", "password": PASSWORD, "csrfmiddlewaretoken": token})


@pytest.mark.parametrize("headers", [{}, {"X-Forwarded-Proto": "https"}])
def test_through_the_proxy_cookies_are_secure(public, headers):
    response = sign_in(f"https://{PUBLIC}", **headers)
    assert response.url == "/"
    assert all(cookie["secure"] for cookie in response.cookies.values())
    assert response["Strict-Transport-Security"].startswith("max-age=31536000")


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:9000", "[::1]:8000"])
def test_a_forwarded_port_still_signs_in_over_http(public, host):
    response = sign_in(f"http://{host}")
    assert response.url == "/"
    assert not response.cookies["fleetui_session"]["secure"]
    assert "Strict-Transport-Security" not in response


def test_plain_http_at_the_proxy_is_redirected(public, client):
    response = client.get("/login/", headers={"Host": PUBLIC, "X-Forwarded-Proto": "http"})
    assert (response.status_code, response.url) == (301, f"https://{PUBLIC}/login/")


def test_another_host_or_origin_is_refused(public, client):
    assert client.get("/login/", headers={"Host": "other.example.com"}).status_code == 400
    assert sign_in("https://other.example.com", Host=PUBLIC).status_code == 403


def test_the_deployment_check_is_clean(variables):
    command = [sys.executable, "-m", "fleetui", "check", "--deploy", "--fail-level", "WARNING"]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("System check identified no issues (0 silenced).\n", "")


@pytest.mark.parametrize("url", ["https://example.com/fleetui", "https://user@example.com", "https:example.com"])
def test_a_public_url_with_more_than_a_host_is_refused(url):
    with pytest.raises(FleetuiError, match="FLEETUI_PUBLIC_URL"):
        config.load({"FLEETUI_PUBLIC_URL": url})
