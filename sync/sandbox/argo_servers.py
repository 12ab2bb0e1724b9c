"""The programs of Argo CD that deploy: Redis, the repo server and the application controller."""

import os
import secrets
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from sync.sandbox import no_listen
from sync.sandbox.binaries import find
from sync.sandbox.keys import write_private
from sync.sandbox.process import LOOPBACK, Child, free_port, listening


class _Server(Child):
    port: int

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    def ready(self) -> bool:
        return listening(self.port)


class Redis(_Server):
    def __init__(self, folder: Path) -> None:
        self.port, password = free_port(), secrets.token_hex(16)
        self.client_environment = {"REDIS_SERVER": self.address, "REDIS_PASSWORD": password}
        settings = f'bind {LOOPBACK}\nport {self.port}\nrequirepass {password}\nsave ""\n'
        super().__init__([find("redis-server"), write_private(folder / "redis.conf", settings)], folder / "redis.log")


class RepoServer(_Server):
    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self.port = free_port()
        flags = [f"--address={LOOPBACK}", f"--port={self.port}", f"--metrics-address={LOOPBACK}", "--metrics-port=0"]
        own = {
            "ARGOCD_BINARY_NAME": "argocd-repo-server",
            "ARGOCD_ASK_PASS_SOCK": "ask-pass.sock",  # relative, as a socket's path must be short
            "PATH": _path_with(find("git").parent),
            "TMPDIR": str(folder),
        }
        command = [str(find("argocd")), *flags, "--disable-tls"]
        super().__init__(command, folder / "argocd-repo-server.log", {**environment, **own})


class ApplicationController(Child):
    def __init__(self, namespace: str, repo_server: RepoServer, folder: Path, environment: Mapping[str, str]) -> None:
        argocd = str(find("argocd"))
        # Cluster Secrets name this program. It is the same binary, and would inherit the controller's name.
        script = f'#!/bin/sh\nARGOCD_BINARY_NAME=argocd-k8s-auth exec {shlex.quote(argocd)} "$@"\n'
        auth = write_private(folder / "bin" / "argocd-k8s-auth", script)
        auth.chmod(0o700)
        flags = [
            f"--namespace={namespace}",
            f"--repo-server={repo_server.address}",
            "--repo-server-plaintext",
            "--metrics-port=0",
        ]
        own = {
            "ARGOCD_BINARY_NAME": "argocd-application-controller",
            "ARGOCD_FAKE_IN_CLUSTER": "true",
            "PATH": _path_with(auth.parent),
        }
        command = [sys.executable, "-I", no_listen.__file__, argocd, *flags]
        super().__init__(command, folder / "argocd-application-controller.log", {**environment, **own})

    def ready(self) -> bool:
        return "Starting configmap/secret informers" in self.output


def _path_with(folder: Path) -> str:
    return os.pathsep.join([str(folder), *os.get_exec_path()])
