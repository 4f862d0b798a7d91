"""Memories that every vendor's tools map to block RAM.

Each has one registered read port and at most one write port. A word that is read in the cycle
that writes it is undefined, and so is one that was never written.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from amaranth import Module, Shape, ShapeLike, Signal, Value
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.pipeline import any_of, bits_for, delay, history, register

UNINITIALISED = "words"
# Depth and width of an 18-kbit block RAM; ECP5, Gowin and 7-series have these in common.
BLOCK_SHAPES = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
WIDEST_BLOCK = BLOCK_SHAPES[-1][1]
# Up to this many words are cheaper in LUTs than in a block.
MAX_LUT_RAM_DEPTH = 32


def _bank_blocks(width: int, depth: int) -> int:
    return min(-(-width // bits) for words, bits in BLOCK_SHAPES if words >= depth)


@cache
def bank_depths(width: int, depth: int) -> list[int]:
    """The banks that hold a memory in the fewest blocks, and then with the smallest multiplexer.

    They are equally deep but for the last, which takes what is left.
    """
    splits = (
        [min(words, depth - start) for start in range(0, depth, words)] for words, _ in BLOCK_SHAPES
    )
    return min(splits, key=lambda banks: (sum(_bank_blocks(width, n) for n in banks), len(banks)))


def block_count(width: int, depth: int) -> int:
    banks = bank_depths(width, depth)
    return sum(_bank_blocks(width, words) for words in banks if words > MAX_LUT_RAM_DEPTH)


def rom_depth(words: int) -> int:
    """A power of two, so that no multiplexer lands behind the block's slow output."""
    return 1 << bits_for(words - 1)


def _packer(shape: ShapeLike) -> Callable[[Any], int]:
    """Like `layout.const`, but it walks the layout once, not once a word."""
    if not isinstance(shape, data.Layout):
        mask = (1 << Shape.cast(shape).width) - 1
        return lambda value: int(value) & mask
    fields = {key: (field.offset, _packer(field.shape)) for key, field in shape}

    def pack(word: Any) -> int:
        parts = word.items() if isinstance(word, dict) else enumerate(word)
        return sum(fields[key][1](part) << fields[key][0] for key, part in parts)

    return pack


def add_rom(
    m: Module, name: str, layout: data.Layout, words: Sequence[object], address: Value
) -> data.View:
    """Read a constant table; the word arrives two cycles after its address."""
    m.submodules[name] = rom = memory.Memory(
        shape=layout.size, depth=rom_depth(len(words)), init=map(_packer(layout), words)
    )
    port = rom.read_port()
    m.d.comb += port.addr.eq(address)
    return layout(register(m, port.data, f"{name}_word"))


def _ports(width: int, depth: int) -> dict[str, wiring.Member]:
    address = bits_for(depth - 1)
    return {
        "write": In(1),
        "write_address": In(address),
        "write_data": In(width),
        "read_address": In(address),
        "read_data": Out(width),
    }


class Ram(wiring.Component):
    """Data comes one cycle after `read`, late in that cycle: take it straight to a register."""

    def __init__(self, width: int, depth: int) -> None:
        self.width, self.depth = width, 2 ** bits_for(depth - 1)
        super().__init__({**_ports(width, depth), "read": In(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        attrs: dict[str, object] = {"no_rw_check": 1}
        if self.depth > MAX_LUT_RAM_DEPTH:
            attrs["ram_style"] = "block"
        m.submodules[UNINITIALISED] = words = memory.Memory(
            shape=self.width, depth=self.depth, init=[], attrs=attrs
        )
        writer, reader = words.write_port(), words.read_port()
        m.d.comb += [
            writer.en.eq(self.write),
            writer.addr.eq(self.write_address),
            writer.data.eq(self.write_data),
            reader.en.eq(self.read),
            reader.addr.eq(self.read_address),
            self.read_data.eq(reader.data),
        ]
        return m


class BankedRam(wiring.Component):
    """A memory of any depth, with registers between its banks and their multiplexer.

    Data comes `LATENCY` cycles after its address, and is zero if `blank` came with the address.
    A write can be read by an address that comes two cycles after it.
    """

    LATENCY = 3

    def __init__(self, width: int, depth: int) -> None:
        self.width, self.depth = width, depth
        super().__init__({**_ports(width, depth), "blank": In(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        depths = bank_depths(self.width, self.depth)
        low_bits = bits_for(depths[0] - 1)
        write_address = register(m, self.write_address[:low_bits], "address")
        write_data = register(m, self.write_data, "data")
        words = []
        for number, depth in enumerate(depths):
            m.submodules[f"bank{number}"] = bank = Ram(self.width, depth)
            write = self.write & (self.write_address >> low_bits == number)
            wanted = ~self.blank & (self.read_address >> low_bits == number)
            m.d.comb += [
                bank.write.eq(register(m, write, f"write{number}")),
                bank.write_address.eq(write_address),
                bank.write_data.eq(write_data),
                bank.read_address.eq(self.read_address),
            ]
            # Clearing the register instead would be free, but then it could not lie by its RAM:
            # an ECP5 tile has one clear for all of its flip-flops.
            word = register(m, bank.read_data, f"word{number}")
            words.append(word & delay(m, wanted, 2, f"wanted{number}").replicate(self.width))
        m.d.comb += self.read_data.eq(register(m, any_of(words), "word"))
        return m

    def revisit(self, m: Module, address: Signal, blank: Value, cycles: int) -> None:
        """Read at `address` now, and aim the write port at the same word `cycles` later."""
        m.d.comb += [
            self.read_address.eq(address),
            self.blank.eq(blank),
            self.write_address.eq(history(m, address, cycles, "revisited")[-1]),
        ]
