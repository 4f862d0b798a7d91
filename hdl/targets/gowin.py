"""Gowin's GW2A."""

import json
from pathlib import Path

from amaranth.build import Platform

from haarware.errors import CheckFailed, needs_extra
from haarware.hdl.lib.fabric import BLOCKS_OF_18_KBIT, Fabric, Folding
from haarware.hdl.targets.target import NETLIST, Device, OpenFlow, Prices, Resources, Target
from haarware.hdl.tools import package_folder, run_tool, tool_command

# Without a board, the revision of the die is free to choose.
DIE = "GW2A-18C"


class Apicula(OpenFlow):
    program = "nextpnr-himbaechel"
    sites = {"LUT4": 1}, {"DFF": 1}, {"BSRAM": 1}, {"MULT(9X9|18X18)": 1}

    def core_arguments(self, device: Device, folder: Path, top: str) -> list[str]:
        """nextpnr does not choose a Gowin's pins itself."""
        ports = json.loads((folder / NETLIST).read_text())["modules"][top]["ports"]
        (clock_pins, plain_pins), lines = _free_pins(device), []
        for port, wires in ports.items():
            width, pins = len(wires["bits"]), clock_pins if port.endswith("aclk") else plain_pins
            if width > len(pins):
                raise CheckFailed(
                    f"the {device.name} has too few pins to build this core on its own"
                )
            names = [f"{port}[{bit}]" for bit in range(width)] if width > 1 else [port]
            lines += [f'IO_LOC "{name}" {pins.pop()};\n' for name in names]
        (folder / "pins.cst").write_text("".join(lines))
        return [f"--device={device.name}", *_options(f"family={DIE}", "cst=pins.cst")]

    def board_arguments(self, device: Device, platform: Platform, top: str) -> list[str]:
        options = _options(f"family={platform.family}", f"cst={top}.cst", "sspi_as_gpio")
        return [f"--device={platform.part}", *options, "--write=placed.json"]

    def pack(self, platform: Platform, folder: Path) -> Path:
        # Boards put LEDs and buttons on configuration pins. nextpnr must agree about SSPI.
        as_gpio = [f"--{pins}_as_gpio" for pins in ("ready", "done", "sspi")]
        command = [*tool_command("gowin_pack"), "placed.json", *as_gpio, "-d", platform.family]
        run_tool("packing", [*command, "-o", "packed.fs"], folder)
        return folder / "packed.fs"


def _options(*options: str) -> list[str]:
    return [word for option in options for word in ("--vopt", option)]


def _free_pins(device: Device) -> tuple[list[str], list[str]]:
    """Those that can take a clock, and those with no special role."""
    with needs_extra("gowin", "building for Gowin"):
        from apycula.chipdb import load_chipdb

    chip = load_chipdb(str(package_folder("apycula") / f"{DIE}.msgpack.xz"))
    package, die, _ = chip.packages[device.name]
    roles = {pin: " ".join(roles) for pin, (_, roles) in chip.pinout[die][package].items()}
    clock_pins = [pin for pin, role in roles.items() if role.startswith("GCLKT")]
    return clock_pins, [pin for pin, role in roles.items() if not role]


GOWIN = Target(
    name="Gowin",
    # It has fewer flip-flops than LUTs, so shorter delays are worth folding than on an ECP5.
    fabric=Fabric(BLOCKS_OF_18_KBIT, 32, Folding.LUT_RAM, shortest_folded=4),
    # A RAM of four bits takes six LUTs, and their flip-flops cannot be used.
    prices=Prices(lut=1.07, adder_bit=1, chain=2, folded_bit=1.5, flip_flops_under_folded_bit=1.5),
    synthesis="synth_gowin -family gw2a",
    cells=(
        {"LUT[1-4]|ALU": 1, "RAM16S.*": 6},
        {"DFF.*": 1, "RAM16S.*": 6},
        {"(SP|SDP|DP|pROM)(X9)?B?": 1},
        {"MULT(9X9|18X18)": 1, "MULT36X36": 4},
    ),
    flow=Apicula(),
    # A circuit with 70% of the flip-flops is placed at once; with many more, perhaps never.
    usable=(0.85, 0.72),
)

DEVICES = [Device("GW2A-LV18PG256C8/I7", GOWIN, Resources(20_736, 15_552, 46, 48), 80)]
