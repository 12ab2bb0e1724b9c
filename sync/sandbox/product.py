"""The product itself, run as a user would run it."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import urllib3

from sync.sandbox.process import LOOPBACK, Child, free_port

FLEETUI = [sys.executable, "-m", "fleetui"]


def run(environment: Mapping[str, str], *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*FLEETUI, *arguments], env={**os.environ, **environment}, input=stdin, capture_output=True, text=True
    )


class Server(Child):
    """`fleetui serve`. It keeps its port across a restart."""

    stop_signal = signal.SIGTERM

    def __init__(self, environment: Mapping[str, str], *arguments: str, port: int = 0) -> None:
        self.port = port or free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.serves_pages = "worker" not in arguments
        self._http = urllib3.PoolManager(retries=False, timeout=30)
        log = Path(environment["FLEETUI_DATA_DIR"]).parent / f"fleetui-serve-{self.port}.log"
        extra = {"PORT": f"{LOOPBACK}:{self.port}", "PYTHONUNBUFFERED": "1"}
        super().__init__([*FLEETUI, "serve", *arguments], log, {**environment, **extra})

    def ready(self) -> bool:
        try:
            return not self.serves_pages or self.get("/healthz").status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def get(self, path: str, **options: Any) -> urllib3.BaseHTTPResponse:
        return self._http.request("GET", self.url + path, **options)

    def generate(self, project: str, scope: str = "", token: str = "", **parameters: Any) -> urllib3.BaseHTTPResponse:
        """Calls the generator as Argo CD does, but without its User-Agent, which would pass for a set's call."""
        parameters |= {"fleetProjectNumber": project} | ({"scopeID": scope} if scope else {})
        headers = {"Authorization": f"Bearer {token or self.environment['FLEETUI_PLUGIN_TOKEN']}"}
        body = {"applicationSetName": scope or "fleet", "input": {"parameters": parameters}}
        return self._http.request("POST", f"{self.url}/api/v1/getparams.execute", json=body, headers=headers)

    def listed(self, project: str, scope: str = "") -> set[str] | None:
        """The names in the generator's answer, or None for what Argo CD takes as an error."""
        try:
            reply = self.generate(project, scope)
        except urllib3.exceptions.HTTPError:
            return None
        return {row["name"] for row in reply.json()["output"]["parameters"]} if reply.status < 300 else None
