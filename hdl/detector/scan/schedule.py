"""The order in which the pyramid's rows take turns.

A *pass* sweeps `lanes` consecutive rows of one level from left to right, a column a cycle. The
rows that it yields for the next level wait until there are `lanes` of them, and then go next.
Each level starts with as many rows above its top as make its last row end a pass, so that a frame
leaves nothing waiting. No window on those rows is reported.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from haarware.geometry import Level

# Of every five rows, the first yields nothing and each other yields one.
PERIOD = 5


class Beat(NamedTuple):
    """Where a level stands in its rhythm: the row modulo 5, and the next level's waiting rows."""

    phase: int
    waiting: int

    def yielding_lanes(self, lanes: int) -> list[int]:
        return [lane for lane in range(lanes) if (self.phase + lane) % PERIOD]

    def completes_pass(self, lanes: int) -> bool:
        return self.waiting + len(self.yielding_lanes(lanes)) >= lanes

    def following(self, lanes: int) -> "Beat":
        waiting = self.waiting + len(self.yielding_lanes(lanes))
        return Beat((self.phase + lanes) % PERIOD, waiting % lanes)


def all_beats(lanes: int) -> list[Beat]:
    """The circuit knows a beat by its place in this list."""
    return [Beat(phase, waiting) for waiting in range(lanes) for phase in range(PERIOD)]


def level_starts(levels: Sequence[Level], lanes: int) -> list[tuple[int, Beat]]:
    """The first row, zero or less, and the beat of each level's first pass."""
    starts = []
    row = -(-levels[0].height % lanes)
    for level in levels:
        first_yield = row - (row - 1) // PERIOD - 1
        waiting = (first_yield - level.height * 4 // 5) % lanes
        starts.append((row, Beat(row % PERIOD, waiting)))
        row = first_yield - waiting
    return starts


def frame_passes(levels: Sequence[Level], lanes: int) -> Iterator[tuple[Level, int]]:
    """Every pass of a frame in order, as its level and first row."""
    state = level_starts(levels, lanes)
    while state[0][0] < levels[0].height:
        for level in levels:
            row, beat = state[level.number]
            yield level, row
            state[level.number] = row + lanes, beat.following(lanes)
            if not beat.completes_pass(lanes):
                break
