"""All of Argo CD, deploying from a local repository to real members through the simulated gateway."""

from contextlib import ExitStack
from pathlib import Path

from sync.sandbox.argo import Argo
from sync.sandbox.argo_servers import ApplicationController, Redis, RepoServer
from sync.sandbox.gateway import Gateway
from sync.sandbox.gateway_proxy import GatewayProxy
from sync.sandbox.kube import ApiServer, Object
from sync.sandbox.repository import COLLECTIONS, LABEL, Repository


class FullArgo(Argo):
    """Each set that is added deploys a ConfigMap and a Deployment of its own name into `workload_namespace`.

    A member needs its ControllerManager, as Argo CD deletes in the foreground.
    """

    def __init__(
        self, hub: ApiServer, namespace: str, folder: Path, gateway: Gateway, key_file: Path, workload_namespace: str
    ) -> None:
        super().__init__(hub, namespace, folder)
        self.gateway, self.workload_namespace = gateway, workload_namespace
        self.repository = Repository(folder / "git")
        self.proxy = GatewayProxy(gateway, folder / "proxy")
        self.redis = Redis(folder)
        self.environment |= self.proxy.environment
        shared = self.environment | self.redis.client_environment
        shared |= {"ARGOCD_GPG_ENABLED": "false", "GOOGLE_APPLICATION_CREDENTIALS": str(key_file), "HOME": str(folder)}
        self.repo_server = RepoServer(folder, shared)
        self.controller = ApplicationController(namespace, self.repo_server, folder, shared)
        self._running = ExitStack()

    def start(self) -> None:
        self._running.enter_context(self.proxy)
        super().start()
        for program in (self.redis, self.repo_server, self.controller):
            self._running.enter_context(program)

    def stop(self) -> None:
        with self._running:
            super().stop()

    def application_spec(self, name: str) -> Object:
        spec = super().application_spec(name)
        spec["destination"]["namespace"] = self.workload_namespace
        # No self-healing, which would hide that a workload had been deleted.
        policy = {"automated": {"prune": True}, "syncOptions": ["CreateNamespace=true"]}
        return spec | {"source": self.repository.source(name), "syncPolicy": policy}

    def workloads(self, member: ApiServer) -> set[str]:
        """What Argo CD has put on a member, such as {"ConfigMap/pay", "Deployment/pay"} for set pay."""
        return {f"{kind}/{name}" for kind, path in self._collections().items() for name in member.items(path)}

    def remove_workloads(self, member: ApiServer) -> None:
        for path in self._collections().values():
            member.call("DELETE", path)
        member.request("DELETE", f"/api/v1/namespaces/{self.workload_namespace}")

    def _collections(self) -> dict[str, str]:
        namespace = self.workload_namespace
        return {kind: f"{path.format(namespace)}?labelSelector={LABEL}" for kind, path in COLLECTIONS.items()}
