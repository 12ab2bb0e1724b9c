"""A real API server calls a real TLS webhook on loopback, which serves what fleetui issued."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest

from sync.bundles.certificates.actions import rotate
from sync.sandbox.kube import manifest
from tests.bundles.certificates.objects import files_of, served, tls_secret, trusted, webhooks
from tests.bundles.fixtures import A
from tests.processes import wait_for


class Admit(BaseHTTPRequestHandler):
    """It keeps no connection open, so each call verifies the certificate anew."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = {"uid": review.pop("request")["uid"], "allowed": True, "warnings": [f"called at {self.path}"]}
        body = json.dumps(review | {"response": response}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Webhook(ThreadingHTTPServer):
    def __init__(self, member, namespace, folder):
        super().__init__(("127.0.0.1", 0), Admit)
        self.member, self.namespace, self.pem = member, namespace, folder / "pair.pem"
        self.secret, self.configuration = tls_secret(namespace), webhooks(namespace, port=self.server_port)
        # The API server dials this address, and verifies the certificate against the Service's name.
        spec = {"type": "ExternalName", "externalName": "127.0.0.1"}
        self.objects = [self.secret, manifest("v1", "Service", "hook", namespace, spec=spec), self.configuration]
        self._timeouts = count(20)

    def finish_request(self, request, client_address):
        try:
            with self.context.wrap_socket(request, server_side=True) as connection:
                super().finish_request(connection, client_address)
        except OSError:
            pass  # the caller reports a refused handshake

    def load(self, files=None):
        files = files or files_of(self.member, self.secret)
        self.pem.write_bytes(files["tls.crt"] + files["tls.key"])
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.pem)
        self.context = context
        return files

    def call(self):
        """What the webhook said, or why the API server could not ask it."""
        probe = manifest("v1", "ConfigMap", "probe", self.namespace, {"checked-by": self.namespace})
        reply = self.member.request("POST", f"/api/v1/namespaces/{self.namespace}/configmaps?dryRun=All", probe)
        return reply.headers.get("Warning", "") if reply.status == 201 else reply.json()["message"]

    def wait_until_configuration_is_in_use(self):
        """The API server passes its timeout on, so a new one shows that it has read all earlier changes."""
        seconds = next(self._timeouts)
        patch = [{"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": seconds}]
        self.member.call("PATCH", self.member.path(self.configuration), patch, "application/json-patch+json")
        wait_for(lambda: f"timeout={seconds}s" in self.call())

    @contextmanager
    def called_without_pause(self):
        answers, done = [], threading.Event()

        def keep_calling():
            while not done.wait(0.01):
                answers.append(self.call())

        caller = threading.Thread(target=keep_calling)
        caller.start()
        try:
            yield answers
        finally:
            done.set()
            caller.join()


@pytest.fixture
def webhook(world, tmp_path):
    with Webhook(world.a, world.ns, tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()
    world.a.request("DELETE", world.a.path(server.configuration))


def test_no_call_fails_through_a_renewal_and_a_rotation(world, webhook, clock):
    world.unbind("c.europe-west1.123", "pay")
    clock(days=-61)
    world.apply(webhook.objects)
    webhook.load()
    webhook.wait_until_configuration_is_in_use()
    first, (old_ca,) = served(world.a, webhook.secret), trusted(world.a, webhook.configuration)

    def settle():
        """The server goes on with what it has until the API server has the change, and only then reloads."""
        world.run()
        webhook.wait_until_configuration_is_in_use()
        files = webhook.load()
        assert "called at" in webhook.call()
        return files, served(world.a, webhook.secret), trusted(world.a, webhook.configuration)

    with webhook.called_without_pause() as answers:
        clock(hours=-3)
        old_files, renewed, authorities = settle()
        assert renewed != first and authorities == [old_ca]

        rotate("operator", clusters=[A])
        _, certificate, authorities = settle()
        assert certificate == renewed and len(authorities) == 2

        clock(hours=-1.5)
        _, certificate, authorities = settle()
        assert certificate.issuer != old_ca.subject and len(authorities) == 2

        clock(hours=0)
        _, last, (new_ca,) = settle()
        assert last == certificate and new_ca != old_ca
    assert answers and [answer for answer in answers if "called at" not in answer] == []

    webhook.load(old_files)
    assert "certificate signed by unknown authority" in webhook.call()
