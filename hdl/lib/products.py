"""Products and squares from LUTs and adders.

nextpnr places multiplier blocks far from their registers, which cost the detector up to a quarter
of its clock. Here one factor is written in base 4 with the digits -1 to 2, so that each bit of a
partial product is one LUT: of two bits of the digit, and two of the other factor.
"""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from haarware.hdl.lib.carry_chains import CarryChains, Operand, shared_adders
from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.pipeline import lookup, register

DIGITS = (-1, 0, 1, 2)


def digit_count(highest: int) -> int:
    count = 1
    while int("2" * count, 4) < highest:
        count += 1
    return count


def product_latency(highest: int) -> int:
    """Of `product` and `square`, for a factor that is at most `highest`."""
    return 1 + (digit_count(highest) - 1).bit_length()


def product_cost(bits: float, highest: int) -> Cost:
    """Of a number with this many bits, times at most `highest`. A square has half its bits."""
    rows = digit_count(highest)
    partial = rows * Cost(luts=bits + 3, flip_flops=2 * bits + 6)
    return partial + shared_adders(rows - 1, bits + 4)


def product(m: Module, value: Value, factor: Value, highest: int, bits: int, name: str) -> Value:
    """`value * factor`, as a signed number that wraps at `bits`; `factor` is 0 to `highest`."""
    digits, rows = _digits(m, factor, highest, name), []
    for place, digit in enumerate(digits):
        row = _multiple(value, digit)
        if place:
            # The row below was only inverted for a digit of -1; its missing one fits in here.
            row = Cat(digits[place - 1] == DIGITS.index(-1), Const(0, 1), row).as_signed()
        rows.append(Operand(row, 2 * max(place - 1, 0)))
    return _add_up(m, rows, bits, name)


def square(m: Module, value: Value, highest: int, name: str) -> Value:
    """Half the size of a product: each digit meets only itself and the digits above it."""
    rows = []
    for place, digit in enumerate(_digits(m, value, highest, name)):
        # A digit of -1 borrowed one from those above, so to invert them is exactly right.
        above = (value | Const(0, 2 * place + 3))[2 * place + 2 :]
        own = lookup(digit, [number**2 for number in DIGITS])
        rows.append(Operand(Cat(own, _multiple(above, digit)).as_signed(), 4 * place))
    return _add_up(m, rows, (highest**2).bit_length() + 1, name)[:-1]


def _digits(m: Module, factor: Value, highest: int, name: str) -> list[Value]:
    """Indices into `DIGITS`, lowest first. The last never stands for -1."""
    count = digit_count(highest)
    raised = Signal(2 * count, name=f"{name}_digits")
    m.d.comb += raised.eq(factor + int("1" * count, 4))
    return [raised.word_select(place, 2) for place in range(count)]


def _multiple(value: Value, digit: Value) -> Value:
    """`value` times a digit; one too little where that is -1."""
    signed = value if value.shape().signed else Cat(value, Const(0, 1)).as_signed()
    return Mux(digit[1], Mux(digit[0], signed.shift_left(1), signed), Mux(digit[0], 0, ~signed))


def _add_up(m: Module, rows: list[Operand], bits: int, name: str) -> Value:
    """Neighbours are added in pairs, each sum no wider than it must be."""

    def kept(value: Value, shift: int) -> Operand:
        needed = value[: max(bits - shift, 1)].as_signed()
        return Operand(register(m, needed, f"{name}_from_bit{shift}"), shift)

    rows = [kept(*row) for row in rows]
    with CarryChains(m) as chains:

        def add(low: Operand, high: Operand, rank: int) -> Operand:
            high = Operand(high.value, high.shift - low.shift)
            width = min(max(len(low.value), len(high.value) + high.shift) + 1, bits - low.shift)
            return kept(chains.add(Operand(low.value), high, max(width, 1), rank), low.shift)

        while len(rows) > 1:
            pairs = zip(rows[::2], rows[1::2], strict=False)
            odd_one = [kept(*rows[-1])] if len(rows) % 2 else []
            rows = [*(add(low, high, len(rows)) for low, high in pairs), *odd_one]
    return (rows[0].value | Const(0, bits))[:bits].as_signed()
