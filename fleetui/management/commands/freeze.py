from typing import Any

from fleetui.management import base, switch
from sync.guard.actions import controls


class Command(switch.Command):
    help = "Stop all removals until `fleetui unfreeze`. Additions and operators' revocations go on."

    def flip(self, **options: Any) -> str:
        controls.freeze(base.actor(), options["reason"])
        return "Frozen: nothing is removed until `fleetui unfreeze`."
