"""The order in which the pyramid's rows take turns.

A *pass* sweeps `lanes` consecutive rows of one level from left to right, a column a cycle. The
rows that it yields for the next level wait until there are `lanes` of them, and then go next.
Each level starts with as many rows above its top as make its last row end a pass, so that a frame
leaves nothing waiting. No window on those rows is reported.

A border repeats a level's edges. Every pass is longer by its columns, *lead-in* passes of the top
row go before the pass that has it, and *lead-out* passes of the last row follow the last.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from amaranth.lib import data

from haarware.geometry import Level, Size, window_grid
from haarware.hdl.lib.pipeline import bits_for, signed_shape
from haarware.hdl.lib.words import FAULT_BITS

# Of every five rows, the first yields nothing and each other yields one.
PERIOD = 5
# Cycles that the sequencer needs between two passes.
TURNAROUND = 4
# Cycles from reading a word of any store, for one lane, until it can be read again.
STORE_CYCLE = 16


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


@dataclass(frozen=True)
class Schedule:
    levels: tuple[Level, ...]
    lanes: int
    window: Size
    stride: int = 1
    border: int = 0

    @property
    def leads(self) -> int:
        """How many lead-in passes each level has, and how many lead-out."""
        return -(-self.border // self.lanes)

    def columns(self, level: Level) -> int:
        return level.width + 2 * self.border

    def window_top(self, row: int) -> int:
        """Of the windows that end on a row, counted from the top of the border."""
        return row - self.window.height + 1 + self.border

    @cached_property
    def starts(self) -> list[tuple[int, Beat]]:
        """The first row, zero or less, and the beat of each level's first pass."""
        starts = []
        row = -(-self.levels[0].height % self.lanes)
        for level in self.levels:
            first_yield = row - (row - 1) // PERIOD - 1
            waiting = (first_yield - level.height * 4 // 5) % self.lanes
            starts.append((row, Beat(row % PERIOD, waiting)))
            row = first_yield - waiting
        return starts

    def passes(self) -> Iterator[tuple[Level, int]]:
        """A frame's passes in order, less those that lead in or out, as level and first row."""
        state = list(self.starts)
        while state[0][0] < self.levels[0].height:
            for level in self.levels:
                row, beat = state[level.number]
                yield level, row
                state[level.number] = row + self.lanes, beat.following(self.lanes)
                if not beat.completes_pass(self.lanes):
                    break

    @property
    def pass_gap(self) -> int:
        """Idle cycles after a pass. The next must not start on stores that it is still writing."""
        return max(TURNAROUND, STORE_CYCLE + self.lanes - self.columns(self.levels[-1]))

    @cached_property
    def bases(self) -> list[int]:
        """Stores keep the levels side by side: where each begins, and where the last ends."""
        return [0, *accumulate(level.width for level in self.levels)]

    @property
    def scanned(self) -> list[Level]:
        return [level for level in self.levels if level.scanned]

    @property
    def scanned_columns(self) -> int:
        return sum(level.width for level in self.scanned)

    @property
    def pixels(self) -> int:
        return sum(level.width * level.height for level in self.levels)

    @property
    def windows(self) -> int:
        grids = (window_grid(lv.size, self.window, self.stride, self.border) for lv in self.scanned)
        return sum(across * down for across, down in grids)

    @cached_property
    def tag(self) -> data.StructLayout:
        """What all columns of a pass share. `y` is the first lane's `window_top`.

        With a border, `live` has the lanes that are neither leading in nor past the border's end.
        """
        lowest = self.window_top(min(row for row, _ in self.starts))
        highest = self.levels[0].height + 2 * self.border + self.leads * self.lanes
        return data.StructLayout(
            {
                "y": signed_shape(lowest, highest),
                "level": bits_for(len(self.levels) - 1),
                "end": 1,
                "faults": FAULT_BITS,
                **({"live": self.lanes} if self.border else {}),
            }
        )
