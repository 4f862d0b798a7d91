"""The multipliers: each cycle, a word of inputs times a block of weights, added to running sums.

They are made of LUTs, since a weight has few bits. A weight is stored as `weight - lowest`, and
each pair of bits in that code picks one row of a long multiplication:

    code          0    1    2    3
    first pair   -a    0    a   2a
    the others  -3a   -a    a   3a     times 2, 8, 32

With `3a` made once for each input, every bit of a row is one LUT. A negative row is only inverted,
so all rows are unsigned and too large by an amount that depends on the weight alone: the `surplus`,
which the biases take back.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from haarware.hdl.lib.carry_chains import CarryChains, Operand
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import bits_for, register, strobes

FIRST_ROW_BITS, OTHER_ROW_BITS = 9, 10


def weight_pairs(lowest: int, highest: int) -> int:
    """The pairs of bits that such weights need: two for -7 to 8."""
    return -(-(max(-lowest, highest - 1, 1).bit_length() + 1) // 2)


@dataclass(frozen=True)
class ArrayShape:
    """`inputs` by `outputs` multipliers. Both are powers of two; `inputs` is no smaller."""

    inputs: int
    outputs: int
    pairs: int

    @property
    def word(self) -> data.ArrayLayout:
        return data.ArrayLayout(8, self.inputs)

    @property
    def block(self) -> data.ArrayLayout:
        """Codes by output, then input."""
        return data.ArrayLayout(2 * self.pairs, self.outputs * self.inputs)

    @property
    def tree_latency(self) -> int:
        return bits_for(self.inputs * self.pairs - 1)

    @property
    def latency(self) -> int:
        """From the last word of a sum to that sum."""
        return 1 + self.tree_latency

    def codes(self, weights: NDArray[np.int64]) -> NDArray[np.int64]:
        return weights + ((1 << 2 * self.pairs - 1) - 1)

    def surplus(self, weights: NDArray[np.int64]) -> NDArray[np.int64]:
        codes = self.codes(weights)
        surplus: NDArray[np.int64] = (codes % 4 == 0) * (2**FIRST_ROW_BITS - 1)
        for pair in range(1, self.pairs):
            surplus += ((codes >> 2 * pair) % 4 < 2) * (2**OTHER_ROW_BITS - 1 << 2 * pair - 1)
        return surplus


class _Row(NamedTuple):
    """Stands for `value << shift`, where the value is at most `highest`."""

    value: Value
    shift: int
    highest: int


class ProductArray(wiring.Component):
    """The words of one sum come in consecutive cycles, each with `valid` and the last with `last`.

    A word's `weights` come a cycle after it. `sums` wrap, include the surplus, and come straight
    from adders, for one cycle.
    """

    def __init__(self, shape: ArrayShape, sum_bits: int) -> None:
        self.shape = shape
        super().__init__(
            {
                "valid": In(1),
                "last": In(1),
                "word": In(shape.word),
                "weights": In(shape.block),
                "sums": Out(data.ArrayLayout(sum_bits, shape.outputs)),
            }
        )

    @staticmethod
    def cost(shape: ArrayShape, sum_bits: int) -> Cost:
        rows = shape.inputs * shape.pairs
        row_bits = shape.inputs * (FIRST_ROW_BITS + OTHER_ROW_BITS * (shape.pairs - 1))
        tree = (rows - 1) * Cost(adder_bits=11.5, chains=0.3, flip_flops=11.5)
        inputs = adders(shape.inputs * (shape.pairs > 1), 10) + Cost(flip_flops=8 * shape.inputs)
        return inputs + shape.outputs * (Cost(luts=row_bits) + tree + adders(1, sum_bits))

    def elaborate(self, platform: object) -> Module:
        m, shape = Module(), self.shape
        singles = [register(m, value, f"single{n}") for n, value in enumerate(self.word)]
        triples = [
            register(m, value + (value << 1), f"triple{n}", OTHER_ROW_BITS)
            for n, value in enumerate(self.word)
        ]
        goes_on = strobes(m, self.valid & ~self.last, shape.latency, "goes_on_at")[-1]
        for output, result in enumerate(self.sums):
            codes = [self.weights[output * shape.inputs + n] for n in range(shape.inputs)]
            rows = [
                _row(pair, code.word_select(pair, 2), single, triple)
                for pair in range(shape.pairs)
                for code, single, triple in zip(codes, singles, triples, strict=True)
            ]
            so_far = Signal(len(result), name=f"sum{output}", reset_less=True)
            m.d.comb += result.eq(so_far + self._add_up(m, rows, f"output{output}"))
            m.d.sync += so_far.eq(Mux(goes_on, result, 0))
        return m

    def _add_up(self, m: Module, rows: list[_Row], name: str) -> Value:
        """Neighbours are added in pairs, so rows of one place meet first and stay narrow."""
        with CarryChains(m) as chains:
            for rank in range(self.shape.tree_latency):
                sums = []
                for low, high in zip(rows[::2], rows[1::2], strict=False):
                    above = high.shift - low.shift
                    highest = low.highest + (high.highest << above)
                    operands = Operand(low.value), Operand(high.value, above)
                    total = chains.add(*operands, bits_for(highest), rank)
                    sums.append(_Row(total, low.shift, highest))
                rows = [
                    row._replace(value=register(m, row.value, f"{name}_rank{rank}_{n}"))
                    for n, row in enumerate(sums + rows[2 * len(sums) :])
                ]
        return rows[0].value


def _row(pair: int, code: Value, single: Value, triple: Value) -> _Row:
    if pair == 0:
        wide = Cat(single, Const(0, 1))
        row = Mux(code[1], Mux(code[0], Cat(Const(0, 1), single), wide), Mux(code[0], 0, ~wide))
        return _Row(row, 0, 2**FIRST_ROW_BITS - 1)
    row = Mux(code[0] == code[1], triple, single) ^ (~code[1]).replicate(OTHER_ROW_BITS)
    return _Row(row, 2 * pair - 1, 2**OTHER_ROW_BITS - 1)
