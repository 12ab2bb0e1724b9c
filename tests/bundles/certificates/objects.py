"""Objects that ask for certificates, and a clock to age them by."""

import base64
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from django.utils import timezone

from sync.sandbox.kube import manifest
from tests.bundles.fixtures import annotated, live

INJECT = {"fleetui/inject-ca": "true"}


@pytest.fixture
def clock(monkeypatch):
    """A function that sets how far fleetui's clock is from the real one."""

    def shift(**offset):
        monkeypatch.setattr(timezone, "now", lambda: datetime.now(UTC) + timedelta(**offset))

    return shift


def tls_secret(namespace, service="hook", **fields):
    return annotated(manifest("v1", "Secret", "hook-tls", namespace, **fields), {"fleetui/issue-cert": service})


def client_config(namespace, port=443):
    return {"service": {"name": "hook", "namespace": namespace, "port": port}}


def webhooks(namespace, kind="Validating", port=443, count=1):
    """They are called only for ConfigMaps with the label `checked-by: NAMESPACE`."""
    hooks = [
        {
            "name": f"hook{number}.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "objectSelector": {"matchLabels": {"checked-by": namespace}},
            "rules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
            ],
            "clientConfig": client_config(namespace, port),
        }
        for number in range(count)
    ]
    obj = manifest("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", namespace, webhooks=hooks)
    return annotated(obj, INJECT)


def files_of(server, secret):
    return {key: base64.b64decode(value) for key, value in live(server, secret)["data"].items()}


def served(server, secret):
    return x509.load_pem_x509_certificate(files_of(server, secret)["tls.crt"])


def trusted(server, configuration):
    bundle = live(server, configuration)["webhooks"][0]["clientConfig"]["caBundle"]
    return x509.load_pem_x509_certificates(base64.b64decode(bundle))
