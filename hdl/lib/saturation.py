"""Clamping to the range of a shape, by tests of bits: a comparison would take a carry chain."""

from amaranth import Cat, Const, Mux, Shape, Value


def squeezed(value: Value, shape: Shape) -> Value:
    """A signed value of few bits that `saturated` takes to the same result."""
    bits = shape.width - shape.signed
    wide = value.as_signed() | Const(0, bits + 2).as_signed()
    negative, upper = wide[-1], wide[bits:-1]
    beyond = Mux(negative, upper.all(), upper.any()) if shape.signed else upper.any()
    return Cat(wide[:bits], beyond, negative).as_signed()


def saturated(value: Value, shape: Shape) -> Value:
    """The nearest number to a signed `value` that `shape` holds."""
    short = squeezed(value, shape)
    low, beyond, negative = short[:-2], short[-2], short[-1]
    if not shape.signed:
        return Mux(negative, 0, low | beyond.replicate(len(low)))
    return Cat(Mux(beyond == negative, low, beyond.replicate(len(low))), negative).as_signed()
