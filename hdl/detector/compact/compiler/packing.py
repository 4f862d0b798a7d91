"""Numbers into words."""

from haarware.hdl.lib.adder_tree import odd_part


def split(number: int, bits: int, count: int) -> list[int]:
    """A number as `count` pieces, the lowest first."""
    return [number >> bits * place & (1 << bits) - 1 for place in range(count)]


def trailing_zeros(number: int, most: int) -> int:
    return odd_part(number | 1 << most)[1]
