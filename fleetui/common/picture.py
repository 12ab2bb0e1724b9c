"""Lays out the picture of one scope or cluster: columns of boxes, joined by curves."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

# How many boxes of a kind are drawn; one more stands for the rest.
SHOWN = 6
TITLES = ("Scopes", "Clusters", "ApplicationSets", "Applications")
WIDTHS = (180, 200, 190, 350)
GAP, HEIGHT, PITCH, TOP = 60, 30, 38, 30
_CHARACTER_WIDTH = 7.4


class Box(NamedTuple):
    key: str
    text: str
    url: str = ""
    # A tone, "focus" for the subject, or "rest" for a box that stands for others or for nothing.
    look: str = ""


class Placed(NamedTuple):
    box: Box
    text: str
    x: int
    y: int
    width: int


class Picture(NamedTuple):
    width: int
    height: int
    titles: list[tuple[str, int]]
    boxes: list[Placed]
    curves: list[str]


def column(boxes: Sequence[Box], total: int, when_empty: str) -> list[Box]:
    shown = list(boxes[:SHOWN])
    if total > len(shown):
        return [*shown, Box("", f"{total - len(shown):,} more", look="rest")]
    return shown or [Box("none", when_empty, look="rest")]


def named(names: Sequence[str], error: str, total: int | None = None) -> list[Box]:
    """A column of Argo CD's objects. With an `error`, an empty one is unknown, never none."""
    boxes = [Box(name, name) for name in names[:SHOWN]]
    return column(boxes, len(names) if total is None else total, "unknown" if error else "none")


def draw(columns: Sequence[Sequence[Box]], links: Sequence[Iterable[tuple[str, str]]]) -> Picture:
    """`links` has, for each gap between columns, the pairs of keys to join."""
    tallest, lefts = max(map(len, columns)), [sum(WIDTHS[:index]) + GAP * index + 1 for index in range(len(columns))]
    placed = [
        {
            box.key: Placed(box, _fit(box.text, width), x, TOP + (2 * row + tallest - len(boxes)) * PITCH // 2, width)
            for row, box in enumerate(boxes)
        }
        for boxes, x, width in zip(columns, lefts, WIDTHS, strict=False)
    ]
    curves = [
        _curve(left[start], right[end])
        for left, right, pairs in zip(placed, placed[1:], links, strict=False)
        for start, end in sorted(set(pairs))
        if start in left and end in right
    ]
    boxes = [box for by_key in placed for box in by_key.values()]
    titles = list(zip(TITLES, lefts, strict=False))
    return Picture(sum(WIDTHS) + GAP * (len(WIDTHS) - 1) + 2, TOP + tallest * PITCH - 6, titles, boxes, curves)


def _fit(text: str, width: int) -> str:
    room = int((width - 20) / _CHARACTER_WIDTH)
    return text if len(text) <= room else f"{text[: room - 1]}…"


def _curve(left: Placed, right: Placed) -> str:
    x, middle, start, end = left.x + left.width, right.x - GAP // 2, left.y + HEIGHT // 2, right.y + HEIGHT // 2
    return f"M{x} {start}C{middle} {start} {middle} {end} {right.x} {end}"
