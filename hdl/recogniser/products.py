"""Dot products of a face's vector with the rows of a constant matrix."""

import numpy as np
from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from haarware.hdl.lib.pipeline import bits_for, register, strobes
from haarware.hdl.lib.roms import add_rom
from haarware.hdl.recogniser.buffer import Burst, FaceBuffer


class Products(wiring.Component):
    """While `full`, each `row` asked for gives a `product`, marked `done`, in the same order.

    A row takes one cycle for each `lanes` of its values; their number is a power of two. Products
    are kept to `bits`. `release` comes after the last one.
    """

    def __init__(self, matrix: NDArray[np.int8], value: Shape, lanes: int, bits: int) -> None:
        self.matrix, self.value, self.lanes = matrix, value, lanes
        super().__init__(
            {
                "i": In(Burst(value)),
                "full": Out(1),
                "release": In(1),
                "row": In(stream.Signature(bits_for(len(matrix) - 1))),
                "done": Out(1),
                "product": Out(signed(bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        words = self.matrix.shape[1] // self.lanes
        m.submodules.vector = vector = FaceBuffer(self.value, words, self.lanes)
        wiring.connect(m, wiring.flipped(self.i), vector.i)
        m.d.comb += [self.full.eq(vector.full), vector.release.eq(self.release)]

        column, running, last = Signal(range(words)), Signal(), Signal()
        row = register(m, self.row.payload, "current_row", when=self.row.ready)
        m.d.comb += [self.row.ready.eq(~running | last), vector.address.eq(column)]
        m.d.sync += [column.eq(column + running), last.eq(column == words - 2)]
        with m.If(self.row.ready):
            m.d.sync += running.eq(self.row.valid)

        layout = data.ArrayLayout(signed(8), self.lanes)
        table = self.matrix.reshape(-1, self.lanes).tolist()
        weights = add_rom(m, "matrix", layout, table, Cat(column, row))
        values = data.ArrayLayout(self.value, self.lanes)(vector.word)
        # Registers on both sides of a multiplier leave the router room to reach it.
        sums: list[Value] = [
            register(m, register(m, weights[n], "weight") * register(m, values[n], "value"), "term")
            for n in range(self.lanes)
        ]
        latency = FaceBuffer.LATENCY + 2
        while len(sums) > 1:
            pairs = [sums[n : n + 2] for n in range(0, len(sums), 2)]
            sums = [register(m, sum(rest, first), "sum") for first, *rest in pairs]
            latency += 1

        busy = strobes(m, running, latency, "busy_at")[-1]
        *_, ending, ended = strobes(m, last, latency + 1, "last_at")
        partial = Signal.like(self.product, reset_less=True)
        total = partial + sums[0]
        m.d.sync += partial.eq(Mux(busy & ~ending, total, 0))
        product = register(m, total, "total", partial.shape(), when=ending)
        m.d.comb += [self.product.eq(product), self.done.eq(ended)]
        return m
