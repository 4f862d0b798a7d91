"""Projects a face's features on to the gallery's directions."""

import numpy as np
from amaranth import Module, Signal, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.pipeline import bits_for, register, strobes
from haarware.hdl.lib.roms import add_rom
from haarware.hdl.recogniser.buffer import Burst
from haarware.hdl.recogniser.pooling import FEATURE_BITS
from haarware.hdl.recogniser.products import Products
from haarware.recognition.tables import CHANNELS, DIMENSIONS, FEATURES, PROJECTION_SHIFT, Tables

SUM_BITS = bits_for(FEATURES * 127 * 127) + 1
COORDINATE = signed(SUM_BITS - PROJECTION_SHIFT)
LANES = CHANNELS


class Projection(wiring.Component):
    """Multiplies one cell's features a cycle, so a face takes a little over 4,096."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        super().__init__({"i": In(Burst(FEATURE_BITS)), "o": Out(Burst(COORDINATE))})

    def elaborate(self, platform: object) -> Module:
        m, tables = Module(), self.tables
        m.submodules.products = products = Products(
            tables.projection, unsigned(FEATURE_BITS), LANES, SUM_BITS
        )
        wiring.connect(m, wiring.flipped(self.i), products.i)

        row, answered, busy = products.row, Signal(range(DIMENSIONS)), Signal()
        m.d.comb += [
            self.o.claim.eq(~busy & products.full & self.o.free),
            products.release.eq(products.done & answered.all()),
        ]
        m.d.sync += [
            answered.eq(answered + products.done),
            busy.eq((busy | self.o.claim) & ~products.release),
        ]
        with m.If(self.o.claim):
            m.d.sync += row.valid.eq(1)
        with m.If(row.valid & row.ready):
            m.d.sync += [row.payload.eq(row.payload + 1), row.valid.eq(~row.payload.all())]

        # The mean is taken off after the product, once a row rather than once a feature.
        offsets = tables.projection.astype(np.int64) @ tables.mean
        layout = data.ArrayLayout(signed(SUM_BITS), 1)
        offset = add_rom(m, "offsets", layout, offsets[:, None].tolist(), answered)[0]
        centred = register(m, products.product - offset, "centred", SUM_BITS)
        m.d.comb += [
            self.o.value.eq(centred[PROJECTION_SHIFT:]),
            self.o.valid.eq(strobes(m, products.done, 1)[1]),
        ]
        return m
