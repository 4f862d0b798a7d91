"""How unrolled stumps get their features with few adders and few registers.

A feature is a filter along the row. Each of its columns of corners is added up once, as that
integral column goes by, and joins a running total that moves one register along with each column
(a filter's transposed form). Rectangles that share rows, and both edges of one, share their sums.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import gcd
from typing import NamedTuple

from haarware.hdl.detector.steps import Step
from haarware.hdl.lib.adder_tree import AdderTree, odd_part


@dataclass(frozen=True)
class ColumnSum:
    """A weighted sum of other sums. One without terms is a row of the integral column."""

    terms: tuple[tuple[int, "ColumnSum"], ...] = ()
    row: int = 0

    @cached_property
    def tree(self) -> AdderTree:
        return AdderTree([weight for weight, _ in self.terms])

    @cached_property
    def latency(self) -> int:
        return max((part.latency for _, part in self.terms), default=0) + self.tree.latency

    def widths(self, bits: int) -> Iterator[tuple["ColumnSum", int]]:
        """This sum and all that it is made of, each with the low bits that matter."""
        yield self, bits
        for weight, part in self.terms:
            yield from part.widths(max(bits - odd_part(weight)[1], 1))


class Tap(NamedTuple):
    """`weight`, plus or minus a power of two, times a sum over an earlier column."""

    columns_ago: int
    weight: int
    total: ColumnSum


@dataclass(frozen=True)
class Feature:
    """Taps run from the window's left to its right."""

    taps: list[Tap]
    bits: int

    @property
    def latency(self) -> int:
        return max((tap.total.latency for tap in self.taps), default=0) + 1


def _factor(terms: dict[ColumnSum, int]) -> tuple[int, ColumnSum]:
    """Take out the sign and the power of two, which are free, so that multiples are shared."""
    common = gcd(*terms.values()) * (1 if next(reversed(terms.values())) > 0 else -1)
    reduced = tuple((weight // common, part) for part, weight in terms.items())
    total = reduced[0][1] if len(reduced) == 1 else ColumnSum(reduced)
    odd = abs(odd_part(common)[0])
    return common // odd, total if odd == 1 else ColumnSum(((odd, total),))


@lru_cache(maxsize=4096)  # The planner asks again for every length of front.
def plan_feature(step: Step, lane: int, window_width: int) -> Feature:
    """The cheaper of two spellings: each column by its corners, or by its rectangles' edges."""

    def down(corners: Mapping[int, int]) -> tuple[int, ColumnSum]:
        # Row 0 of the integral is zero, so the circuit's rows start at 1.
        return _factor({ColumnSum(row=y + lane - 1): w for y, w in corners.items() if y + lane})

    def along_edges(column: int) -> tuple[int, ColumnSum]:
        edges = [down({top: -weight, bottom: weight}) for top, bottom, weight in step.edges(column)]
        return _factor({total: weight for weight, total in edges})

    columns = step.corners()
    spellings = (
        [Tap(window_width - x, *down(corners)) for x, corners in columns.items()],
        [Tap(window_width - x, *along_edges(x)) for x in columns],
    )
    return min(
        (Feature(taps, step.feature_bits) for taps in spellings),
        key=lambda feature: sum(total.tree.adders for total in column_sum_widths([feature])),
    )


def column_sum_widths(features: Sequence[Feature]) -> dict[ColumnSum, int]:
    """Every sum that the features need, and its width."""
    widths: dict[ColumnSum, int] = {}
    for feature in features:
        taps = ColumnSum(tuple((tap.weight, tap.total) for tap in feature.taps))
        for total, bits in list(taps.widths(feature.bits))[1:]:
            widths[total] = max(bits, widths.get(total, 0))
    return widths
