"""Calling a server as its users do."""

import requests

from tests.released.world import PASSWORD


def api(server, token, path, body=None):
    """A POST if there is a body."""
    method, headers = "GET" if body is None else "POST", {"Authorization": f"Bearer {token}"}
    reply = requests.request(method, f"{server.url}/api/v1/{path}", json=body, headers=headers, timeout=30)
    assert reply.ok, f"{path}: {reply.status_code} {reply.text}"
    return reply.json()


def sign_in(server, name):
    """Returns whom the server then takes the browser for."""
    with requests.Session() as browser:
        form = browser.get(server.url, timeout=30)
        fields = {"username": name, "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        browser.post(form.url, fields, timeout=30).raise_for_status()
        return browser.get(f"{server.url}/api/v1/me", timeout=30).json()
