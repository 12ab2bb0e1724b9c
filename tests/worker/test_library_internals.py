"""Each use of a library's undocumented parts. Run these before raising its bound in pyproject.toml."""

import urllib3
from granian.server.mp import WorkerProcess
from kubernetes.client import Configuration

from sync.kube.client import CONNECTIONS, connection_pool
from sync.sandbox.keys import loopback_certificate
from sync.sandbox.process import Child
from sync.sandbox.product import FLEETUI

RECYCLE_AFTER_EACH_TASK = """
from django_q.conf import Conf
from sync.database import ensure_migrated
from django_q.tasks import async_task
from sync.worker.queue import CHORES
from sync.worker.queues import run_queue

ensure_migrated()
Conf.RECYCLE = 1
for number in range(3):
    async_task("os.mkdir", f"{folder}/{{number}}", cluster=CHORES)
run_queue(CHORES, 1)
"""


def test_granian_takes_its_start_method_from_the_attribute_that_run_web_sets(monkeypatch):
    monkeypatch.setattr(WorkerProcess, "_spawn_method", "fork")
    worker = WorkerProcess(None, 0, print, ())
    assert type(worker.inner).__name__ == "ForkProcess"


def test_django_q2_replaces_a_recycled_worker_without_stopping_the_queue(tmp_path):
    class Queue(Child):
        def ready(self):
            return (tmp_path / "2").exists()

    command = [*FLEETUI, "shell", "-c", RECYCLE_AFTER_EACH_TASK.format(folder=tmp_path)]
    with Queue(command, tmp_path / "queue.log", {"FLEETUI_DATA_DIR": str(tmp_path / "data")}) as queue:
        assert queue.process.poll() is None, queue.output


def test_the_kubernetes_clients_pool_has_the_kubeconfigs_tls_settings(tmp_path):
    certificate, key = map(str, loopback_certificate(tmp_path))
    configuration = Configuration()
    configuration.ssl_ca_cert, configuration.cert_file, configuration.key_file = certificate, certificate, key
    pool = connection_pool(configuration)
    assert isinstance(pool, urllib3.PoolManager)
    expected = {"ca_certs": certificate, "cert_file": certificate, "key_file": key, "maxsize": CONNECTIONS}
    assert pool.connection_pool_kw.items() >= expected.items()
