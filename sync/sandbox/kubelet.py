"""A stand-in for a cluster's kubelets. It runs nothing, and only gives each Pod a status."""

import threading
from contextlib import suppress
from datetime import UTC, datetime

import urllib3

from sync.sandbox.kube import ApiServer, Object
from sync.sandbox.process import SandboxError, Service


class Kubelet(Service):
    """An image with the tag `missing` cannot be pulled, one with `crash` keeps crashing, and `slow` never starts.

    Every other Pod becomes ready, or succeeds if it is a Job's. Workloads get their Pods from a ControllerManager.
    """

    def __init__(self, server: ApiServer, namespace: str = "", interval: float = 1) -> None:
        self.server, self._interval = server, interval
        self._path = f"/api/v1/namespaces/{namespace}/pods" if namespace else "/api/v1/pods"
        self._stopping = threading.Event()

    def start(self) -> None:
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(self._interval):
            with suppress(SandboxError, urllib3.exceptions.HTTPError):  # the server may be restarting
                for pod in self.server.call("GET", self._path)["items"]:
                    if _needs_status(pod):
                        path = self.server.path(pod | {"apiVersion": "v1", "kind": "Pod"})
                        self.server.request("PATCH", f"{path}/status?fieldManager=kubelet", {"status": _status(pod)})


def _needs_status(pod: Object) -> bool:
    reported = [each["image"] for each in pod["status"].get("containerStatuses", ())]
    return reported != [each["image"] for each in pod["spec"]["containers"]]


def _status(pod: Object) -> Object:
    now, finishes = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", pod["spec"]["restartPolicy"] != "Always"
    containers = [_container(each, now, finishes) for each in pod["spec"]["containers"]]
    started = not any("waiting" in each["state"] for each in containers)
    ready = {"type": "Ready", "status": str(started and not finishes), "lastTransitionTime": now}
    phase = "Pending" if not started else "Succeeded" if finishes else "Running"
    return {"phase": phase, "conditions": [ready], "containerStatuses": containers}


def _container(container: Object, now: str, finishes: bool) -> Object:
    image = container["image"]
    status = {"name": container["name"], "image": image, "imageID": "", "ready": False, "restartCount": 0}
    match image.rpartition(":")[2]:
        case "missing":
            waiting = {"reason": "ImagePullBackOff", "message": f'Back-off pulling image "{image}"'}
            return status | {"state": {"waiting": waiting}}
        case "crash":
            crashed = {"restartCount": 5, "lastState": {"terminated": {"exitCode": 1}}}
            return status | crashed | {"state": {"waiting": {"reason": "CrashLoopBackOff"}}}
        case "slow":
            return status | {"state": {"waiting": {"reason": "ContainerCreating"}}}
    if finishes:
        return status | {"state": {"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": now}}}
    return status | {"ready": True, "state": {"running": {"startedAt": now}}}
