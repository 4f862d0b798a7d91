"""Memories that every vendor's tools map to block RAM.

Each has one registered read port and at most one write port. A word that is read in the cycle
that writes it is undefined, and so is one that was never written.
"""

from amaranth import Module, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric, fabric_of
from haarware.hdl.lib.pipeline import any_of, bits_for, delay, history, register

UNINITIALISED = "words"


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

    @staticmethod
    def cost(fabric: Fabric, width: int, depth: int) -> Cost:
        if depth > fabric.deepest_lut_ram:
            return Cost(rams=fabric.block_count(width, 2 ** bits_for(depth - 1)))
        return Cost(folded_bits=width * -(-depth // 16), flip_flops=width)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        attrs: dict[str, object] = {"no_rw_check": 1}
        if self.depth > fabric_of(platform).deepest_lut_ram:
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

    @staticmethod
    def cost(fabric: Fabric, width: int, depth: int) -> Cost:
        banks = fabric.bank_depths(width, depth)
        multiplexer = width * -(-(2 * len(banks) - 1) // 3) + 3 * len(banks)
        around = Cost(luts=multiplexer, flip_flops=width * (len(banks) + 2) + 3 * bits_for(depth))
        return sum((Ram.cost(fabric, width, words) for words in banks), around)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        depths = fabric_of(platform).bank_depths(self.width, self.depth)
        low_bits = bits_for(depths[0] - 1)
        write_address = register(m, self.write_address[:low_bits], "address_to_write")
        write_data = register(m, self.write_data, "word_to_write")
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
        m.d.comb += self.read_data.eq(register(m, any_of(words), "word_read"))
        return m

    def revisit(self, m: Module, address: Signal, blank: Value, cycles: int) -> None:
        """Read at `address` now, and aim the write port at the same word `cycles` later."""
        m.d.comb += [
            self.read_address.eq(address),
            self.blank.eq(blank),
            self.write_address.eq(history(m, address, cycles, "revisited")[-1]),
        ]
