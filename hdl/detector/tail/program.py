"""The tail's stumps as a program for its engines.

A feature is a sum of *strips*: weighted differences of two rows of one integral column. An engine
has two ports, which take the stumps in turn, and an operation gives each port a strip. The engine's
ring deals a column's rows round its RAMs, and each RAM gives one row of one column a cycle. So two
strips can share an operation unless they want different things of one RAM.
"""

from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from haarware.hdl.detector.steps import Step
from haarware.model.cascade import MAX_STUMPS

PORTS = 2


class Strip(NamedTuple):
    """`weight * (integral[bottom] - integral[top])`, in one column. The weight is not negative."""

    column: int
    top: int = 0
    bottom: int = 0
    weight: int = 0


class Operation(NamedTuple):
    """A strip for each port, and the port whose stump it completes, if any."""

    strips: tuple[Strip, ...]
    completes: int | None


@lru_cache(maxsize=MAX_STUMPS)
def stump_strips(step: Step) -> list[Strip]:
    """For each column, the shorter of two spellings: rectangles' edges, or runs of one weight."""
    strips = []
    for column, corners in step.corners().items():
        weights = accumulate(-weight for weight in corners.values())
        runs = [(*rows, w) for rows, w in zip(pairwise(corners), weights, strict=False) if w]
        for top, bottom, weight in min(step.edges(column), runs, key=len):
            ends = (top, bottom) if weight > 0 else (bottom, top)
            strips.append(Strip(column, *ends, abs(weight)))
    return strips


class _Rams(NamedTuple):
    number: int
    # Row 0 is zero and in no RAM, but only for the first lane.
    hold_row_0: bool

    def share(self, row: int, other: int) -> bool:
        return (row - other) % self.number == 0 and (self.hold_row_0 or 0 not in (row, other))

    def compatible(self, first: Strip, second: Strip) -> bool:
        return not any(
            self.share(row, other) and (row, first.column) != (other, second.column)
            for row in (first.top, first.bottom)
            for other in (second.top, second.bottom)
        )


@lru_cache(maxsize=MAX_STUMPS)
def _readable_strips(step: Step, rams: _Rams) -> tuple[Strip, ...]:
    """A strip with both ends in one RAM is read as two."""
    strips: list[Strip] = []
    for strip in stump_strips(step):
        between = min(strip.top, strip.bottom) + 1
        halves = strip._replace(bottom=between), strip._replace(top=between)
        strips += halves if rams.share(strip.top, strip.bottom) else [strip]
    # Rectangles that cancel each other still need an operation to carry their vote.
    return tuple(strips or [Strip(0)])


@lru_cache(maxsize=MAX_STUMPS)  # The planner asks again for every length of front.
def _pair_up(
    own: tuple[Strip, ...], offered: tuple[Strip, ...], rams: _Rams
) -> tuple[list[tuple[Strip, Strip]], tuple[Strip, ...]]:
    """Each of a stump's strips beside one of the next stump's, and what is left of those."""
    current, following, pairs = list(own), list(offered), []
    while current:
        partners = [[s for s in following if rams.compatible(strip, s)] for strip in current]
        # The hardest strips to pair go first, while there is most to choose from.
        place = min(range(len(current)), key=lambda n: len(partners[n]) or len(following) + 1)
        strip = current.pop(place)
        beside = strip._replace(weight=0)
        if partners[place] and len(following) > 1:
            beside = min(partners[place], key=lambda p: sum(p in some for some in partners))
            following.remove(beside)
        pairs.append((strip, beside))
    return pairs, tuple(following)


@lru_cache(maxsize=32)
def tail_program(steps: tuple[Step, ...], ram_count: int, lanes: int) -> list[Operation]:
    """Stumps complete in order, one at a time. The later of the two works where it can."""
    rams, program = _Rams(ram_count, lanes > 1), []
    left, *later = (*(_readable_strips(step, rams) for step in steps), ())
    for number, following in enumerate(later):
        pairs, left = _pair_up(left, following, rams)
        port = number % PORTS
        for count, pair in enumerate(pairs, 1):
            completes = port if count == len(pairs) else None
            program.append(Operation(pair[::-1] if port else pair, completes))
    return program
