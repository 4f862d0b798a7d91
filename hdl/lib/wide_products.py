"""Products from multiplier blocks, where one factor may be too wide for a block.

Synthesis would join two blocks with an adder in the same cycle, which is too slow.
"""

from amaranth import Module, Shape, Value

from haarware.hdl.lib.pipeline import MULTIPLY_LATENCY, multiply, register

BLOCK_BITS = 18
WIDE_LATENCY = MULTIPLY_LATENCY + 1


def blocks_for(bits: int) -> int:
    return 1 + (bits > BLOCK_BITS)


def wide_multiply(m: Module, wide: Value, narrow: Value, name: str, shape: Shape) -> Value:
    """`narrow` is unsigned and has under `BLOCK_BITS`; `wide` has under twice that."""
    if blocks_for(len(wide)) == 1:
        return register(m, multiply(m, wide, narrow, f"{name}_whole", shape), name)
    low = multiply(m, wide[: BLOCK_BITS - 1], narrow, f"{name}_low")
    high = multiply(m, wide.shift_right(BLOCK_BITS - 1), narrow, f"{name}_high")
    return register(m, low + high.shift_left(BLOCK_BITS - 1), name, shape)
