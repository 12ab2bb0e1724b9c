from typing import Any

from fleetui.management import base, switch
from sync.guard.actions import controls


class Command(switch.Command):
    help = "Resume removals after a freeze."

    def flip(self, **options: Any) -> str:
        controls.unfreeze(base.actor(), options["reason"])
        return "Removals are no longer frozen."
