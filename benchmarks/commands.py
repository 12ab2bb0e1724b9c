"""Short commands, beside Python starting a project that `django-admin startproject` has just made."""

import os
import statistics
import subprocess
import sys

from benchmarks.harness import PROJECT
from sync.guard.passes import run_pass
from sync.sandbox.product import FLEETUI


def run(bench):
    size = min(max(bench.sizes), 5_000)
    with bench.site(size, size // 10) as site:
        run_pass(PROJECT)
        subprocess.run([sys.executable, "-m", "django", "startproject", "empty", site.folder], check=True)
        environment = os.environ | site.environment | {"DJANGO_SETTINGS_MODULE": "empty.settings"}
        commands = {
            "empty Django": [sys.executable, "-c", "import django; django.setup()"],
            **{f"fleetui {words}": [*FLEETUI, *words.split()] for words in ("--help", "status", "prune", "sync")},
        }

        def start(command):
            subprocess.run(command, env=environment, cwd=site.folder, check=True, stdout=subprocess.DEVNULL)

        times = {name: [] for name in commands}
        for _ in range(bench.rounds * 3):
            for name, command in commands.items():
                times[name].append(bench.seconds(lambda command=command: start(command), rounds=1))
    baseline = statistics.median(times.pop("empty Django"))
    for name, seconds in times.items():
        bench.row(f"`{name}`", size, statistics.median(seconds), "s", baseline, "empty Django")
