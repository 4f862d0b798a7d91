"""Products and quotients at a bit a cycle, for results that are wanted seldom.

Each takes one operand with `start`; the other must stay until `done`. `done` is high for one cycle,
`latency` cycles after `start`, and the result then stays until the next start.
"""

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost, adders


def _count_steps(m: Module, start: Value, done: Value, steps: int) -> Signal:
    """A signal that is high for the `steps` cycles after `start`."""
    working, left = Signal(name="working"), Signal(range(steps + 1), name="steps_left")
    m.d.sync += done.eq(working & (left == 1))
    with m.If(start):
        m.d.sync += [working.eq(1), left.eq(steps)]
    with m.Elif(working):
        m.d.sync += [working.eq(left != 1), left.eq(left - 1)]
    return working


_COUNTING = Cost(luts=12, flip_flops=7)


class SerialProduct(wiring.Component):
    """`value * factor`. The factor is unsigned, and is taken with `start`."""

    def __init__(self, value: Shape, factor_bits: int) -> None:
        self.latency = factor_bits + 1
        super().__init__(
            {
                "start": In(1),
                "value": In(value),
                "factor": In(factor_bits),
                "done": Out(1),
                "product": Out(signed(value.width + factor_bits + 1)),
            }
        )

    @staticmethod
    def cost(value_bits: int, factor_bits: int) -> Cost:
        gates = Cost(luts=value_bits + factor_bits, flip_flops=factor_bits)
        return adders(1, value_bits + 2) + gates + _COUNTING

    def elaborate(self, platform: object) -> Module:
        m = Module()
        working = _count_steps(m, self.start, self.done, len(self.factor))
        # The product's low bits enter `low` as the factor's bits leave it.
        high = Signal(signed(len(self.value) + 1), reset_less=True)
        low = Signal(len(self.factor), reset_less=True)
        grown = high + Mux(low[0], self.value, 0)
        with m.If(self.start):
            m.d.sync += [high.eq(0), low.eq(self.factor)]
        with m.Elif(working):
            m.d.sync += [high.eq(grown >> 1), low.eq(Cat(low[1:], grown[0]))]
        m.d.comb += self.product.eq(Cat(low, high))
        return m


class SerialQuotient(wiring.Component):
    """`dividend // divisor`, which must fit its bits. The dividend is taken with `start`."""

    def __init__(self, divisor_bits: int, quotient_bits: int) -> None:
        self.latency = quotient_bits + 1
        super().__init__(
            {
                "start": In(1),
                "dividend": In(divisor_bits + quotient_bits),
                "divisor": In(divisor_bits),
                "done": Out(1),
                "quotient": Out(quotient_bits),
            }
        )

    @staticmethod
    def cost(divisor_bits: int, quotient_bits: int) -> Cost:
        gates = Cost(luts=divisor_bits + quotient_bits, flip_flops=quotient_bits)
        return adders(1, divisor_bits + 2) + gates + _COUNTING

    def elaborate(self, platform: object) -> Module:
        m = Module()
        working = _count_steps(m, self.start, self.done, len(self.quotient))
        # The quotient's bits enter `low` as the dividend's bits leave it.
        remainder = Signal(len(self.divisor), reset_less=True)
        low = Signal(len(self.quotient), reset_less=True)
        brought_down = Cat(low[-1], remainder)
        trial = brought_down - self.divisor
        fits = ~trial[-1]
        with m.If(self.start):
            m.d.sync += Cat(low, remainder).eq(self.dividend)
        with m.Elif(working):
            m.d.sync += [remainder.eq(Mux(fits, trial, brought_down)), low.eq(Cat(fits, low))]
        m.d.comb += self.quotient.eq(low)
        return m
