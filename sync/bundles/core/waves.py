"""The order in which clusters take a revision, and what must hold before it goes further."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sync.bundles.core.readiness import Health
from sync.bundles.core.schedule import DeliveryState
from sync.common.core import selectors
from sync.common.core.durations import parse_duration
from sync.common.core.errors import Refused

MAX_WAVES = 20
PROMOTE = "promote"
_HOLDING = (DeliveryState.APPLIED, DeliveryState.CONFLICT, DeliveryState.HELD)


@dataclass(frozen=True)
class Wave:
    selector: str
    # What the next wave waits for: that this one has stayed healthy for so long, or that an operator promotes it.
    soak: str = ""
    manual: bool = False

    def __str__(self) -> str:
        gate = PROMOTE if self.manual else self.soak
        return f"{self.selector}:{gate}" if gate else self.selector

    @classmethod
    def parse(cls, text: str) -> "Wave":
        """SELECTOR, SELECTOR:SOAK or SELECTOR:promote. No selector holds a colon."""
        selector, colon, gate = (part.strip() for part in text.partition(":"))
        if colon and not (gate == PROMOTE or gate[:1].isdigit()):
            raise Refused(f"{text[:80]!r} is not a wave. Write it like env=dev, env=dev:30m or env=dev:{PROMOTE}.")
        return cls(selector, "" if gate == PROMOTE else gate, gate == PROMOTE)


@dataclass(frozen=True)
class RolloutPolicy:
    waves: tuple[Wave, ...] = ()
    # In place of waves, the full name of the cluster that goes first.
    canary: str = ""
    health_gate: bool = True
    # How long a cluster's objects may take to become ready.
    deadline: str = "10m"

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "RolloutPolicy":
        return cls(**{**stored, "waves": tuple(Wave(**wave) for wave in stored.get("waves", ()))})

    @property
    def is_ordered(self) -> bool:
        return bool(self.waves or self.canary)

    def check(self) -> None:
        parse_duration(self.deadline)
        if self.waves and self.canary:
            raise Refused("Give either waves or a canary. Each wave starts with one cluster anyway.")
        if len(self.waves) > MAX_WAVES:
            raise Refused(f"A bundle has at most {MAX_WAVES} waves.")
        seen = set()
        for number, wave in enumerate(self.waves, 1):
            if not (selector := frozenset(selectors.parse(wave.selector))):
                raise Refused(f"Wave {number} has no selector. The clusters that are in no wave go last anyway.")
            if selector in seen:
                raise Refused(f"Wave {number} has the selector of an earlier wave, so it would have no cluster.")
            if wave.soak and parse_duration(wave.soak) and wave.manual:
                raise Refused(f"Wave {number} has both a soak time and a manual promotion. Choose one.")
            seen.add(selector)


class WaveState(StrEnum):
    QUEUED = "queued"
    ROLLING_OUT = "rolling out"
    STOPPED = "stopped"
    WAITING = "waiting"  # its clusters have yet to show that the revision works, as when all are unreachable
    SOAKING = "soaking"
    NEEDS_PROMOTION = "needs promotion"
    DONE = "done"


GATES = (WaveState.WAITING, WaveState.SOAKING, WaveState.NEEDS_PROMOTION)


class ClusterProgress(NamedTuple):
    """How far the current revision has come on one cluster."""

    cluster: str
    state: str = DeliveryState.QUEUED
    # The ID of the revision that the rollout last let through to it.
    wanted: int | None = None
    admitted: bool = False
    applied: bool = False
    # It stops the rollout; or it keeps the next batch waiting.
    stopping: bool = False
    busy: bool = False
    health: str = Health.READY
    health_since: datetime | None = None
    checked_at: datetime | None = None

    @property
    def accepted(self) -> bool:
        return self.admitted and self.applied and self.health == Health.READY


@dataclass
class WaveProgress:
    title: str
    wave: Wave
    clusters: list[ClusterProgress] = field(default_factory=list)
    state: WaveState = WaveState.QUEUED
    soak_ends: datetime | None = None
    # Clusters of later waves have yet to get the revision.
    holds_others: bool = False

    @property
    def key(self) -> str:
        """Names it among the waves that a revision has passed. A wave whose gate is changed must be passed anew."""
        return str(self.wave) or self.title

    def queue(self) -> list[str]:
        return [each.cluster for each in sorted(self.clusters, key=_place_in_queue) if not each.admitted]


def _place_in_queue(each: ClusterProgress) -> tuple[int, int, str]:
    """First those that hold a revision which failed or never finished, as this one probably mends it."""
    broken = each.state == DeliveryState.REJECTED or each.health == Health.FAILED
    return 2 if each.state == DeliveryState.UNREACHABLE else int(not broken), -(each.wanted or 0), each.cluster


def into_waves(
    policy: RolloutPolicy, clusters: Iterable[ClusterProgress], labels: Mapping[str, Mapping[str, str]]
) -> list[WaveProgress]:
    """A cluster is in the first wave that matches it. Those in none make up the last."""
    named = [WaveProgress(wave.selector, wave) for wave in policy.waves]
    canary, others = WaveProgress(f"canary {policy.canary}", Wave("")), WaveProgress("the other clusters", Wave(""))
    matchers = [(selectors.parse(each.wave.selector), each) for each in named]
    for each in clusters:
        matching = (wave for selector, wave in matchers if selectors.matches(selector, labels.get(each.cluster, {})))
        next(matching, canary if each.cluster == policy.canary else others).clusters.append(each)
    return named + [each for each in (canary, others) if each.clusters]


def judge(waves: Sequence[WaveProgress], passed: Collection[str], now: datetime) -> None:
    """Set each wave's state. `passed` has the keys of those that the revision has gone beyond."""
    reached = True
    for place, wave in enumerate(waves):
        wave.holds_others = any(not each.admitted for later in waves[place + 1 :] for each in later.clusters)
        if any(each.stopping for each in wave.clusters):
            wave.state = WaveState.STOPPED
        elif any(each.busy or (reached and not each.admitted) for each in wave.clusters):
            wave.state = WaveState.ROLLING_OUT
        elif not reached and not (wave.clusters and all(each.admitted for each in wave.clusters)):
            wave.state = WaveState.QUEUED
        elif wave.holds_others and wave.key not in passed:
            wave.state = _gate(wave, now) if reached else WaveState.QUEUED
        else:
            wave.state = WaveState.DONE
        reached = reached and wave.state is WaveState.DONE


def _gate(wave: WaveProgress, now: datetime) -> WaveState:
    if wave.wave.manual:
        return WaveState.NEEDS_PROMOTION  # also with no cluster: a misspelt selector must not open the gate
    # A cluster with a conflict may still run the old workloads, which proves nothing about the new ones.
    if not (accepted := [each for each in wave.clusters if each.accepted and each.state != DeliveryState.CONFLICT]):
        return WaveState.WAITING if wave.clusters else WaveState.DONE
    if not wave.wave.soak:
        return WaveState.DONE
    ends = wave.soak_ends = max(each.health_since or now for each in accepted) + parse_duration(wave.wave.soak)
    # The time alone proves nothing: each cluster is read again once it is up.
    if not (unchecked := [each for each in accepted if not each.checked_at or each.checked_at < ends]):
        return WaveState.DONE
    return WaveState.SOAKING if now < ends or any(each.state in _HOLDING for each in unchecked) else WaveState.WAITING
