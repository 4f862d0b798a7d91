import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.delays import Alignment, DelayLines
from haarware.hdl.lib.fabric import PLAIN_FABRIC
from haarware.hdl.lib.memories import BankedRam
from haarware.hdl.lib.roms import ROM_LATENCY, TightRom
from haarware.hdl.targets.ecp5 import ECP5
from haarware.hdl.targets.gowin import GOWIN
from support.blocks import clocked

STEPS = [1, 3, 4, 5, 9, 9, 15, 16, 17, 21, 37]


class Lines(wiring.Component):
    valid: In(1)
    value: In(7)
    delayed: Out(data.ArrayLayout(7, len(STEPS)))

    def elaborate(self, platform):
        m = Module()
        m.submodules.lines = lines = DelayLines(when=self.valid)
        for delayed, steps in zip(self.delayed, STEPS, strict=True):
            m.d.comb += delayed.eq(lines.delay(self.value, steps, "late"))
        return m


@pytest.mark.parametrize("fabric", [PLAIN_FABRIC, ECP5.fabric, GOWIN.fabric])
def test_every_fabric_delays_by_the_same_steps(fabric):
    rng, block = np.random.default_rng(0), Lines()
    values, valid = rng.integers(128, size=150), rng.random(150) < 0.7
    cycles = [{"value": int(v), "valid": int(on)} for v, on in zip(values, valid, strict=True)]
    seen = np.array([list(row) for row in clocked(block, cycles, block.delayed, 0, fabric)])
    for delayed, steps in zip(seen[valid].T, STEPS, strict=True):
        assert delayed[steps:].tolist() == values[valid][:-steps].tolist()


def test_the_quicker_path_waits_and_none_can_wait_less_than_nothing():
    alignment = Alignment(quick=3, slow=8)
    assert (alignment.latency, alignment.wait) == (8, {"quick": 5, "slow": 0})
    with pytest.raises(ValueError, match="2 steps before it is known"):
        DelayLines.delay(None, Signal(), -2, "early")


@pytest.mark.parametrize(("words", "blocks"), [(40, 0), (512, 1), (1125, 2), (1300, 3), (2000, 4)])
def test_a_table_is_read_whole_from_the_fewest_blocks(words, blocks):
    table = np.random.default_rng(words).integers(2**30, size=words).tolist()
    rom = TightRom("table", data.StructLayout({"value": 30}), [{"value": v} for v in table])
    addresses = [*range(0, words, 11), *range(words - 20, words)]
    read = clocked(rom, [{"address": n} for n in addresses], rom.word.value, ROM_LATENCY)
    assert read == [table[n] for n in addresses]
    assert TightRom.cost(ECP5.fabric, 30, words).rams == blocks


def test_banks_make_one_memory():
    assert ECP5.fabric.bank_depths(18, 3065) == [2048, 1017]
    ram, addresses = BankedRam(18, 3065), [0, 1, 1023, 1024, 2047, 2048, 2049, 3064]
    cycles = [{"write": 1, "write_address": n, "write_data": 7 * n + 1} for n in addresses]
    cycles += [{"write": 0, "read_address": n, "blank": n == 1} for n in addresses]
    read = clocked(ram, cycles, ram.read_data, ram.LATENCY)[len(addresses) :]
    assert read == [(7 * n + 1) * (n != 1) for n in addresses]
