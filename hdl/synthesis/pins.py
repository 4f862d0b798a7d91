"""Pins for a core that has no board: any will do."""

import json
from pathlib import Path

from haarware.errors import CheckFailed
from haarware.hdl.synthesis.yosys import NETLIST
from haarware.hdl.targets.devices import Device, Family
from haarware.hdl.tools import package_folder


def any_pins(folder: Path, top: str, device: Device) -> list[str]:
    """Arguments for nextpnr that give a pin to every port of the netlist in `folder`."""
    if device.family is Family.ECP5:
        return ["--package=CABGA381", "--lpf-allow-unconstrained"]

    # For a Gowin, nextpnr does not choose pins itself.
    from apycula.chipdb import load_chipdb

    die = device.arguments[-1].removeprefix("family=")
    chip = load_chipdb(str(package_folder("apycula") / f"{die}.msgpack.xz"))
    package, die, _ = chip.packages[device.name]
    roles = {pin: " ".join(roles) for pin, (_, roles) in chip.pinout[die][package].items()}
    clock_pins = [pin for pin, role in roles.items() if role.startswith("GCLKT")]
    plain_pins = [pin for pin, role in roles.items() if not role]
    lines = []
    for port, wires in json.loads((folder / NETLIST).read_text())["modules"][top]["ports"].items():
        width, pins = len(wires["bits"]), clock_pins if port.endswith("aclk") else plain_pins
        if width > len(pins):
            raise CheckFailed(f"the {device.name} has too few pins to build this core on its own")
        names = [f"{port}[{bit}]" for bit in range(width)] if width > 1 else [port]
        lines += [f'IO_LOC "{name}" {pins.pop()};\n' for name in names]
    (folder / "pins.cst").write_text("".join(lines))
    return ["--vopt", "cst=pins.cst"]
