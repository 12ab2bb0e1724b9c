from dataclasses import dataclass
from enum import StrEnum


class Mode(StrEnum):
    """From least to most careful."""

    FULL = "full"
    NO_PRUNE = "no-prune"
    OBSERVE = "observe"


def strictest(*modes: Mode) -> Mode:
    return max(modes, key=list(Mode).index)


@dataclass(frozen=True)
class Controls:
    """What operators have switched on."""

    mode: Mode = Mode.FULL
    frozen: bool = False
    protected: frozenset[str] = frozenset()

    def shields(self, cluster: str) -> bool:
        return self.frozen or cluster in self.protected
