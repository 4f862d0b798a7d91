"""A pipelined integer square root."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed

from haarware.hdl.lib.pipeline import register


def square_root(m: Module, radicand: Value, name: str) -> Value:
    """The floor of the root, one bit and one cycle for every two bits of `radicand`."""
    root, remainder = Const(0, 0), Const(0, 0)
    for step in range(len(radicand) // 2):
        widened = Cat(radicand[-2:], remainder)
        difference = Signal(signed(len(widened) + 1), name=f"{name}_trial{step}")
        m.d.comb += difference.eq(widened - Cat(Const(1, 2), root))
        fits = ~difference[-1]
        remainder = register(m, Mux(fits, difference, widened), f"{name}_rest{step}", step + 2)
        root = register(m, Cat(fits, root), f"{name}{step}")
        if len(radicand) > 2:
            radicand = register(m, radicand[:-2], f"{name}_radicand{step}")
    return root
