"""Kubernetes over the official client's configuration and connection pool, without its models, which cost CPU."""

import math
import os
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

import orjson
import urllib3

from sync.common.core.errors import FleetuiError
from sync.config import Config
from sync.kube.core.steps import Obj

if TYPE_CHECKING:
    from kubernetes.client import Configuration

CONNECTIONS = 32
_TOKEN_REUSE_SECONDS = 1

_PLURALS = {
    "Secret": "secrets",
    "ConfigMap": "configmaps",
    "Application": "applications",
    "ApplicationSet": "applicationsets",
}
# urllib3 would not repeat a throttled PATCH, and would repeat a hung GET.
_RETRIES = urllib3.Retry(
    total=3, read=0, status_forcelist=[429], allowed_methods=None, raise_on_status=False, retry_after_max=5
)


class KubeError(FleetuiError):
    """`status` is 0 when nothing answered; `body` is empty unless Kubernetes itself did."""

    def __init__(self, message: str, status: int = 0, body: Obj | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = body or {}

    @property
    def not_found(self) -> bool:
        return self.status == 404 and self.body.get("reason") == "NotFound"

    @property
    def details(self) -> Obj:
        return self.body.get("details") or {}

    @property
    def outage(self) -> bool:
        """Whether it says nothing about the request, only that the cluster cannot be had just now."""
        return not self.body or self.status in (401, 429, 502, 503, 504)


class Kube:
    name = "hub"
    connections = CONNECTIONS
    _retries = _RETRIES
    _token, _token_read_at = "", -math.inf

    def __init__(self, configuration: "Configuration", timeout: float) -> None:
        from kubernetes.client import ApiClient

        configuration.connection_pool_maxsize = CONNECTIONS
        self._configuration = configuration
        self._pool = ApiClient(configuration).rest_client.pool_manager
        self._host: str = configuration.host
        self._timeout = timeout

    def path(self, api_version: str, kind: str, namespace: str = "", name: str = "") -> str:
        parts = ["apis" if "/" in api_version else "api", api_version]
        if namespace:
            parts += ["namespaces", quote(namespace, safe="")]
        return "/" + "/".join(filter(None, [*parts, self.plural(api_version, kind), quote(name, safe="")]))

    def plural(self, api_version: str, kind: str) -> str:
        return _PLURALS[kind]

    def list_objects(self, api_version: str, kind: str, namespace: str = "", **query: str) -> list[Obj]:
        reply = self.request("GET", self.path(api_version, kind, namespace), query=query)
        if reply.get("kind") != f"{kind}List" or "items" not in reply:
            raise KubeError(f"Kubernetes answered a list of {kind} objects with something else.", 200)
        items: list[Obj] = reply["items"] or []
        for item in items:
            item["apiVersion"], item["kind"] = api_version, kind
        return items

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> Obj:
        headers = {"Accept": accept, "Content-Type": content_type, "User-Agent": "fleetui"}
        if authorization := self._authorization():
            headers["Authorization"] = authorization
        try:
            response = self._pool.urlopen(
                method,
                self._host + path + (f"?{urlencode(query)}" if query else ""),
                body=None if body is None else orjson.dumps(body),
                headers=headers,
                timeout=self._timeout,
                retries=self._retries,
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise self._unreachable(type(getattr(error, "reason", error)).__name__) from error
        return self._decode(response.status, response.data)

    def finishing(self) -> AbstractContextManager[None]:
        """Surrounds requests that must not be kept waiting, as they complete a change that is half made."""
        return nullcontext()

    def _unreachable(self, cause: str) -> KubeError:
        return KubeError(f"Cannot reach Kubernetes at {self._host} ({cause}). Check the address and the network.")

    def _authorization(self) -> str:
        # Asking the client rebuilds its configuration, which costs half as much as a whole request.
        if time.monotonic() - self._token_read_at > _TOKEN_REUSE_SECONDS:
            token = self._configuration.auth_settings().get("BearerToken")
            self._token, self._token_read_at = str(token["value"]) if token else "", time.monotonic()
        return self._token

    def _decode(self, status: int, data: bytes) -> Obj:
        try:
            body = orjson.loads(data)
        except orjson.JSONDecodeError:
            body = None
        if isinstance(body, dict) and 200 <= status < 300:
            return body
        if isinstance(body, dict) and body.get("kind") == "Status":
            raise KubeError(" ".join(str(body.get("message", status)).replace("\0", " ").split()), status, body)
        raise KubeError(f"The reply was HTTP {status}, and not from Kubernetes.", status)


def hub(settings: Config) -> Kube:
    """The cluster that Argo CD runs on."""
    return _hub(settings.kubeconfig, settings.request_timeout_seconds, os.getpid())


@lru_cache(maxsize=1)
def _hub(kubeconfig: str, timeout: float, _process: int) -> Kube:
    """Cached per process, as a forked child must not share its parent's connections."""
    from kubernetes import client, config  # slow to import, and a command that only delivers does not need it

    configuration = client.Configuration()
    try:
        if kubeconfig:
            config.load_kube_config(kubeconfig, client_configuration=configuration, persist_config=False)
        else:
            # Never ~/.kube/config by default: its current context may be any cluster.
            config.load_incluster_config(client_configuration=configuration)
    except Exception as error:
        cause = (
            error if isinstance(error, config.ConfigException) else f"The file is unusable ({type(error).__name__})."
        )
        raise KubeError(
            f"No Kubernetes credentials: {cause} Set KUBECONFIG to the kubeconfig of Argo CD's cluster."
        ) from error
    return Kube(configuration, timeout)
