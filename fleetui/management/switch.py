"""The shape of the commands that flip one of the guard's controls."""

from argparse import ArgumentParser
from typing import Any

from fleetui.management import base
from sync.guard.models import current_controls


class Command(base.Command):
    def add_arguments(self, parser: ArgumentParser) -> None:
        base.add_reason(parser)
        base.add_output(parser)

    def flip(self, **options: Any) -> str:
        """Make the change, and say what now holds."""
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        text = self.flip(**options)
        controls = current_controls()
        self.emit({"mode": controls.mode, "frozen": controls.frozen, "protected": sorted(controls.protected)}, text)
