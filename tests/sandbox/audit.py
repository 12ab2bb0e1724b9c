"""An API server's own record of who wrote what."""

from dataclasses import dataclass
from pathlib import Path

import orjson

from sync.sandbox.keys import write_private
from sync.sandbox.kube import ApiServer

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    # Logged on arrival, so a write is in the log by the time its sender has the reply.
    "omitStages": ["ResponseStarted", "ResponseComplete"],
    "rules": [
        {"level": "None", "users": ["system:apiserver", "controller-manager"]},
        {"level": "None", "resources": [{"group": "authorization.k8s.io"}, {"group": "authentication.k8s.io"}]},
        {"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]},
    ],
}


@dataclass(frozen=True)
class Write:
    """One attempt to write. `name` is empty for a POST."""

    user: str
    verb: str
    resource: str
    namespace: str
    name: str
    dry_run: bool


class AuditLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._position = 0
        self._writes: list[Write] = []

    def writes(self, user: str | None = None) -> list[Write]:
        with self.path.open("rb") as log:
            log.seek(self._position)
            for line in log:
                if line.endswith(b"\n"):
                    self._position += len(line)
                    self._writes.append(_parse(line))
        return [write for write in self._writes if user in (None, write.user)]


class AuditedApiServer(ApiServer):
    def __init__(self, etcd, folder):
        self.audit = AuditLog(folder / "audit.log")
        policy = write_private(folder / "audit-policy.json", orjson.dumps(POLICY).decode())
        flags = [f"--audit-policy-file={policy}", f"--audit-log-path={self.audit.path}", "--audit-log-maxsize=100000"]
        super().__init__(etcd, folder, *flags)


def _parse(line: bytes) -> Write:
    event = orjson.loads(line)
    target = event.get("objectRef", {})
    resource, namespace, name = (target.get(key, "") for key in ("resource", "namespace", "name"))
    return Write(event["user"]["username"], event["verb"], resource, namespace, name, "dryRun=" in event["requestURI"])
