"""How much more memory the web server takes for the costliest inputs, each against a stored one of its kind."""

import json
import re
import time
from pathlib import Path

import requests
from django.db.models import F

from benchmarks.footprint import processes
from sync.accounts.actions import tokens
from sync.bundles.models.bundles import Bundle, Delivery
from sync.sandbox.kube import manifest
from sync.sandbox.product import run as fleetui


def stream(count, body, kind="example.com/v1\nkind: Widget"):
    return "".join(f"---\napiVersion: {kind}\nmetadata: {{name: n{n}}}\n{body(n)}\n" for n in range(count))


def config_maps(count, text):
    return stream(count, lambda _: f'data: {{x: "{text}"}}', "v1\nkind: ConfigMap")


def as_json(note, count, text):
    objects = [manifest("v1", "ConfigMap", f"n{n}", data={"x": text}) for n in range(count)]
    return json.dumps({"kind": "List", "note": note, "items": objects}, ensure_ascii=False)


def nested(name, depth):
    return "".join(f"{{{name}{level}: " for level in range(depth)) + "1" + "}" * depth


# Each makes an input that differs all over with `v`.
INPUTS = {
    "One object of 8 MB": lambda v: stream(1, lambda _: "spec: [" + f"{v}," * 4_000_000 + "]"),
    "20 MB of empty JSON mappings": lambda v: '{"items": [' + "{}," * 6_600_000 + "{}]}",
    "19 ConfigMaps of 1 MB": lambda v: config_maps(19, v * 1_000_000),
    "The same, with one emoji": lambda v: "# \N{ROCKET}\n" + config_maps(19, v * 1_000_000),
    "The same, as JSON": lambda v: as_json("\N{ROCKET}", 19, v * 1_000_000),
    "13 ConfigMaps of 500,000 lines": lambda v: config_maps(13, f"{v}\\n" * 500_000),
    "One object of 490,000 values": lambda v: stream(1, lambda _: "spec: [" + "{}," * 490_000 + f"{v}]"),
    "2,500 objects, 90 levels deep": lambda v: stream(2_500, lambda n: f"spec: {nested(f'{v}{n}-', 90)}"),
    "The same, filled up with text": lambda v: stream(2_500, lambda n: f"a: {v * 6_800}\nb: {nested(f'{v}{n}-', 90)}"),
    "5,000 objects of 4 kB": lambda v: stream(5_000, lambda _: "".join(f"k{n}: {v * 90}\n" for n in range(38))),
}


def run(bench):
    with bench.site(3, 1) as site:
        fleetui(site.environment, "sync")
        headers = {"Authorization": f"Bearer {tokens.create('bench', ['deployer'], 'benchmark')[1]}"}

        def send(verb, text):
            """To a new server, which has no freed memory to use again."""
            body = json.dumps({"manifests": text, "whole_fleet": True}, ensure_ascii=False).encode()
            with site.server("--only", "web") as server:
                requests.get(f"{server.url}/api/v1/bundles", headers=headers, timeout=60)
                before, started = kibibytes(server, "VmRSS"), time.perf_counter()
                reply = requests.post(f"{server.url}/api/v1/bundles/big/{verb}", body, headers=headers, timeout=600)
                seconds = time.perf_counter() - started
                return reply.status_code, seconds, max(kibibytes(server, "VmHWM")[pid] - before[pid] for pid in before)

        for name, make in INPUTS.items():
            for verb, version in (("apply", "a"), ("diff", "b")):
                status, seconds, peak = send(verb, text := make(version))
                work = f"{name}: `{verb}`, HTTP {status} in {seconds:.1f} s"
                bench.row(work, f"{len(text) / 1e6:.1f} MB", peak // 1024, "MiB more")
                Delivery.objects.update(applied=Bundle.objects.values(found=F("revision"))[:1])
            Bundle.objects.all().delete()


def kibibytes(server, field):
    statuses = {each.pid: Path(f"/proc/{each.pid}/status").read_text() for each in processes(server)}
    return {pid: int(re.search(rf"{field}:\s+(\d+)", status)[1]) for pid, status in statuses.items()}
