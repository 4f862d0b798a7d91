"""Lattice's iCE40 UltraPlus."""

from pathlib import Path

from amaranth.build import Platform

from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.targets.target import Device, OpenFlow, Prices, Resources, Target
from haarware.hdl.tools import run_tool, tool_command

BLOCKS_OF_4_KBIT = ((2048, 2), (1024, 4), (512, 8), (256, 16))

_SYNTH = "synth_ice40 -device u -dsp -spram -top {top}"
# Yosys 0.71 reorders a block's contents with exclusive ors, so the undefined bits of one that is
# partly used would spoil defined ones. They are made zeros first.
_SYNTHESIS = (
    f"{_SYNTH} -run :map_ram; memory_libmap -lib +/ice40/brams.txt -lib +/ice40/spram.txt;"
    f" setundef -zero -params t:$__ICE40_RAM4K_; {_SYNTH} -run map_ram:"
)


class IceStorm(OpenFlow):
    program = "nextpnr-ice40"
    # A logic cell is a LUT and the flip-flop behind it, and is counted if either is used.
    sites = {"ICESTORM_LC": 1}, {}, {"ICESTORM_RAM": 1}, {"ICESTORM_DSP": 1}

    def core_arguments(self, device: Device, folder: Path, top: str) -> list[str]:
        return [_part(device), "--package=sg48"]

    def board_arguments(self, device: Device, platform: Platform, top: str) -> list[str]:
        files = f"--pcf={top}.pcf", "--asc=routed.asc"
        return [_part(device), f"--package={platform.package.lower()}", *files]

    def pack(self, platform: Platform, folder: Path) -> Path:
        run_tool("packing", [*tool_command("icepack"), "routed.asc", "packed.bin"], folder)
        return folder / "packed.bin"


def _part(device: Device) -> str:
    return "--" + device.name.removeprefix("iCE40").lower()


ICE40 = Target(
    name="iCE40",
    fabric=Fabric(BLOCKS_OF_4_KBIT, deepest_lut_ram=0, large_rams=4),
    prices=Prices(lut=1, adder_bit=1, chain=1.5, folded_bit=0, lut_before_flip_flop=0.4),
    synthesis=_SYNTHESIS,
    cells=({"SB_LUT4": 1}, {"SB_DFF.*": 1}, {"SB_RAM40_4K.*": 1}, {"SB_MAC16": 1}),
    flow=IceStorm(),
    usable_shares=(0.95, 0.95),
    large_ram_cell="SB_SPRAM256KA",
)

DEVICES = [Device("iCE40UP5K", ICE40, Resources(5280, 5280, 30, 8), 36, few_pins=True)]
