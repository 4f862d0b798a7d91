"""The tail's stumps as a program for its engines.

A feature is a sum of *strips*: weighted differences of two rows of one integral column. An engine
has two ports, which take the stumps in turn, and an operation gives each port a strip. The engine's
ring deals a column's rows round its RAMs, and each RAM gives one row of one column a cycle. So two
strips can share an operation unless they want different things of one RAM.
"""

from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from haarware.hdl.detector.steps import Step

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


@lru_cache(maxsize=4096)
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


@lru_cache(maxsize=32)
def tail_program(steps: tuple[Step, ...], rams: int, lanes: int) -> list[Operation]:
    """Stumps complete in order, one at a time. The later of the two works where it can."""

    def share_a_ram(row: int, other: int) -> bool:
        # Row 0 is zero and in no RAM, but only for the first lane.
        return (row - other) % rams == 0 and (lanes > 1 or 0 not in (row, other))

    def readable(strip: Strip) -> list[Strip]:
        """A strip with both ends in one RAM is read as two."""
        if share_a_ram(strip.top, strip.bottom):
            between = min(strip.top, strip.bottom) + 1
            return [strip._replace(bottom=between), strip._replace(top=between)]
        return [strip]

    def compatible(first: Strip, second: Strip) -> bool:
        return not any(
            share_a_ram(row, other) and (row, first.column) != (other, second.column)
            for row in (first.top, first.bottom)
            for other in (second.top, second.bottom)
        )

    # Rectangles that cancel each other still need an operation to carry their vote.
    stumps = [[*chain(*map(readable, stump_strips(step)))] or [Strip(0)] for step in steps]
    program = []
    for number, (current, following) in enumerate(pairwise([*stumps, []])):
        while current:
            partners = [[s for s in following if compatible(strip, s)] for strip in current]
            # The hardest strips to pair go first, while there is most to choose from.
            place = min(range(len(current)), key=lambda n: len(partners[n]) or len(following) + 1)
            strip = current.pop(place)
            beside = strip._replace(weight=0)
            if partners[place] and len(following) > 1:
                beside = min(partners[place], key=lambda p: sum(p in some for some in partners))
                following.remove(beside)
            port = number % PORTS
            strips = (beside, strip) if port else (strip, beside)
            program.append(Operation(strips, None if current else port))
    return program
