from argparse import ArgumentParser
from typing import Any

from fleetui.management import base, switch
from sync.common.core.modes import Mode
from sync.guard.actions import controls


class Command(switch.Command):
    help = "Set the mode: full, no-prune (every removal needs approval) or observe (no writes to any cluster)."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("mode", choices=[mode.value for mode in Mode])
        super().add_arguments(parser)

    def flip(self, **options: Any) -> str:
        controls.set_mode(options["mode"], base.actor(), options["reason"])
        return f"Mode: {options['mode']}"
