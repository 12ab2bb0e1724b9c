from argparse import ArgumentParser
from typing import Any

from fleetui.management import base, switch
from sync.guard.actions import controls


class Command(switch.Command):
    help = "Let a protected cluster be removed again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("cluster", help="its full name, or its short name if only one has it")
        super().add_arguments(parser)

    def flip(self, **options: Any) -> str:
        return f"{controls.unprotect(options['cluster'], base.actor(), options['reason'])} is no longer protected."
