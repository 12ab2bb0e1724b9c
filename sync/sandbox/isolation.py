"""The environment that points the product at the sandbox, and at nothing of the user's."""

import os
from pathlib import Path

from sync.sandbox.fleet_api import FleetApi
from sync.sandbox.process import LOOPBACK

USER_SETTINGS = (
    "ARGOCD_",
    "CLOUDSDK_",
    "DATABASE_URL",
    "DJANGO_",
    "ETCD_",
    "FLEET_",
    "FLEETUI_",
    "GCE_",
    "GIT_",
    "GOOGLE_",
    "KUBECONFIG",
    "KUBERNETES_",
    "OTEL_",
    "PORT",
    "REDIS_",
)
# With these unset, client libraries look in the user's home folder and ask the metadata server.
DEAD_ENDS = {
    "KUBECONFIG": "/nonexistent/kubeconfig",
    "GOOGLE_APPLICATION_CREDENTIALS": "/nonexistent/credentials.json",
    "CLOUDSDK_CONFIG": "/nonexistent/gcloud",
    "NO_GCE_CHECK": "true",
}


def isolate() -> None:
    """From now on, this process and its children find none of the user's settings or credentials."""
    for name in [name for name in os.environ if name.startswith(USER_SETTINGS)]:
        del os.environ[name]
    os.environ.update(DEAD_ENDS)
    # An API server asks for a webhook by its Service's name, even if that leads to loopback.
    direct = [os.environ.get("no_proxy"), LOOPBACK, ".svc"]
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, direct))


def product_environment(api: FleetApi, kubeconfig: Path, namespace: str, data: Path) -> dict[str, str]:
    return {
        "FLEET_PROJECT_NUMBER": ",".join(api.fleets),
        "GOOGLE_APPLICATION_CREDENTIALS": str(api.key_file),
        "KUBECONFIG": str(kubeconfig),
        "FLEETUI_ARGOCD_NAMESPACE": namespace,
        "FLEETUI_DATA_DIR": str(data),
        "FLEETUI_FLEET_API_URL": api.url,
        # Until a gateway simulator takes its place, this answers 404, where the default would call Google.
        "FLEETUI_GATEWAY_URL": api.url,
    }
