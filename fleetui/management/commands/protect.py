from argparse import ArgumentParser
from typing import Any

from fleetui.management import base, switch
from sync.guard.actions import controls


class Command(switch.Command):
    help = "Keep one cluster, with its bindings and labels, whatever Google says."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("cluster", help="its full name, or its short name if only one has it")
        super().add_arguments(parser)

    def flip(self, **options: Any) -> str:
        return f"{controls.protect(options['cluster'], base.actor(), options['reason'])} is protected."
