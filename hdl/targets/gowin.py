"""Gowin's GW1N and GW2A."""

import json
from dataclasses import replace
from pathlib import Path

from amaranth.build import Platform

from haarware.errors import CheckFailed, needs_extra
from haarware.hdl.lib.fabric import BLOCKS_OF_18_KBIT, Fabric, Folding
from haarware.hdl.targets.target import NETLIST, Device, OpenFlow, Prices, Resources, Target
from haarware.hdl.tools import package_folder, run_tool, tool_command


class Apicula(OpenFlow):
    """`die` is for a core without a board, where its revision is free to choose."""

    program = "nextpnr-himbaechel"
    sites = {"LUT4": 1}, {"DFF": 1}, {"BSRAM": 1}, {"MULT(9X9|18X18)": 1}

    def __init__(self, die: str) -> None:
        self.die = die

    def core_arguments(self, device: Device, folder: Path, top: str) -> list[str]:
        """nextpnr does not choose a Gowin's pins itself."""
        ports = json.loads((folder / NETLIST).read_text())["modules"][top]["ports"]
        (clock_pins, plain_pins), lines = _free_pins(device, self.die), []
        for port, wires in ports.items():
            width, pins = len(wires["bits"]), clock_pins if port.endswith("aclk") else plain_pins
            if width > len(pins):
                raise CheckFailed(
                    f"the {device.name} has too few pins to build this core on its own"
                )
            names = [f"{port}[{bit}]" for bit in range(width)] if width > 1 else [port]
            lines += [f'IO_LOC "{name}" {pins.pop()};\n' for name in names]
        (folder / "pins.cst").write_text("".join(lines))
        return [f"--device={device.name}", *_options(f"family={self.die}", "cst=pins.cst")]

    def board_arguments(self, device: Device, platform: Platform, top: str) -> list[str]:
        options = _options(f"family={_die(platform)}", f"cst={top}.cst", "sspi_as_gpio")
        return [f"--device={platform.part}", *options, "--write=placed.json"]

    def pack(self, platform: Platform, folder: Path) -> Path:
        # Boards put LEDs and buttons on configuration pins. nextpnr must agree about SSPI.
        as_gpio = [f"--{pins}_as_gpio" for pins in ("ready", "done", "sspi")]
        command = [*tool_command("gowin_pack"), "placed.json", *as_gpio, "-d", _die(platform)]
        run_tool("packing", [*command, "-o", "packed.fs"], folder)
        return folder / "packed.fs"


def _die(platform: Platform) -> str:
    """An R stands for a memory chip in the package, beside the same die."""
    return str(platform.family).replace("R-", "-")


def _options(*options: str) -> list[str]:
    return [word for option in options for word in ("--vopt", option)]


def _free_pins(device: Device, die: str) -> tuple[list[str], list[str]]:
    """Those that can take a clock, and those with no special role."""
    with needs_extra("gowin", "building for Gowin"):
        from apycula.chipdb import load_chipdb

    chip = load_chipdb(str(package_folder("apycula") / f"{die}.msgpack.xz"))
    package, variant, _ = chip.packages[device.name]
    roles = {pin: " ".join(roles) for pin, (_, roles) in chip.pinout[variant][package].items()}
    clock_pins = [pin for pin, role in roles.items() if role.startswith("GCLKT")]
    return clock_pins, [pin for pin, role in roles.items() if not role]


GOWIN = Target(
    name="Gowin",
    # It has fewer flip-flops than LUTs, so shorter delays are worth folding than on an ECP5.
    fabric=Fabric(BLOCKS_OF_18_KBIT, 32, Folding.LUT_RAM, shortest_folded=4),
    # A RAM of four bits takes six LUTs, and their flip-flops cannot be used.
    prices=Prices(lut=1.07, adder_bit=1, chain=2, folded_bit=1.5, flip_flops_under_folded_bit=1.5),
    synthesis="synth_gowin -family gw2a -top {top}",
    cells=(
        {"LUT[1-4]|ALU": 1, "RAM16S.*": 6},
        {"DFF.*": 1, "RAM16S.*": 6},
        {"(SP|SDP|DP|pROM)(X9)?B?": 1},
        {"MULT(9X9|18X18)": 1, "MULT36X36": 4},
    ),
    flow=Apicula("GW2A-18C"),
    # A circuit with 70% of the flip-flops is placed at once; with many more, perhaps never.
    usable_shares=(0.85, 0.72),
)
GW1N = replace(GOWIN, synthesis="synth_gowin -family gw1n -top {top}", flow=Apicula("GW1N-9C"))

_GW2A_18 = Resources(20_736, 15_552, 46, 48)
DEVICES = [
    Device("GW2A-LV18PG256C8/I7", GOWIN, _GW2A_18, 80),
    Device("GW2AR-LV18QN88C8/I7", GOWIN, _GW2A_18, 80, few_pins=True),
    Device("GW1NR-LV9QN88PC6/I5", GW1N, Resources(8640, 6480, 26, 20), 80, few_pins=True),
]
