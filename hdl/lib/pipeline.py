"""Registers and small tables for pipelines that never stall. `delays.py` has the long waits."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value


def bits_for(highest: int) -> int:
    """The width of an unsigned signal that holds `highest`; never zero."""
    return max(highest.bit_length(), 1)


def signed_shape(lowest: int, highest: int) -> Shape:
    return Shape.cast(range(min(lowest, -1), highest + 1))


def register(
    m: Module,
    value: Value,
    name: str,
    shape: Shape | int | None = None,
    *,
    when: Value | None = None,
    only_if: Value | None = None,
) -> Signal:
    """`value` a cycle later. It holds unless `when`, and is zero unless `only_if`.

    Both conditions map to a flip-flop's own enable and clear, and cost no LUT a bit.
    """
    result = Signal(value.shape() if shape is None else shape, name=name, reset_less=True)
    if only_if is not None:
        value = Mux(only_if, value, 0)
    if when is None:
        m.d.sync += result.eq(value)
    else:
        with m.If(when):
            m.d.sync += result.eq(value)
    return result


def history(
    m: Module,
    value: Value,
    depth: int,
    name: str,
    *,
    when: Value | None = None,
    reset_less: bool = True,
) -> list[Value]:
    """`value` now, and 1 to `depth` steps ago. A step is a cycle, or a cycle with `when` set."""
    if depth == 0:
        return [value]
    width = len(value)
    # One wide register is shorter in Verilog, and quicker to simulate, than one a step.
    line = Signal(width * depth, name=name, reset_less=reset_less)
    with m.If(1 if when is None else when):
        m.d.sync += line.eq(Cat(value, line))
    past = [line.word_select(step, width) for step in range(depth)]
    return [value, *(word.as_signed() if value.shape().signed else word for word in past)]


def delay(m: Module, value: Value, cycles: int, name: str) -> Value:
    """A short wait, in flip-flops."""
    assert cycles >= 0, name
    return history(m, value, cycles, name)[-1]


def strobes(m: Module, valid: Value, cycles: int, name: str = "valid_at") -> list[Value]:
    """A valid bit at each of the next `cycles` stages. Unlike data, these are reset."""
    return history(m, valid, cycles, name, reset_less=False)


def own_strobe(m: Module, valid: Value, name: str) -> Signal:
    """`valid` a cycle later, in a register that synthesis cannot merge with others like it.

    One register that enables a whole chip would be too far from most of it.
    """
    copy = Signal(name=name)
    m.d.sync += copy.eq(copy ^ strobes(m, valid, 1, f"{name}_shared")[1] ^ valid)
    return copy


MULTIPLY_LATENCY = 3


def multiply(
    m: Module, first: Value, second: Value, name: str, shape: Shape | None = None
) -> Value:
    """A product from a multiplier block. Those are few and far, so each trip gets its own cycle."""
    product = register(m, first, f"{name}_left") * register(m, second, f"{name}_right")
    return register(m, register(m, product, f"{name}_made", shape), name)


def lookup(index: Value, table: Sequence[int]) -> Value:
    """A small constant table as logic: one LUT a bit for up to 16 entries."""
    lowest, highest = min(table), max(table)
    shape = signed_shape(lowest, highest) if lowest < 0 else Shape(bits_for(highest))
    columns = [
        sum((entry >> bit & 1) << row for row, entry in enumerate(table))
        for bit in range(shape.width)
    ]
    rows = max(len(table), 2 ** len(index))
    word = Cat(Const(column, rows).bit_select(index, 1) for column in columns)
    return word.as_signed() if shape.signed else word


def any_of(words: Sequence[Value]) -> Value:
    """Bitwise or: a multiplexer at half the price when all but one of the words are zero."""
    return reduce(or_, words)
