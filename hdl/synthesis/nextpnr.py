"""Places and routes a netlist, and reads the result."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from haarware.errors import CheckFailed
from haarware.hdl.synthesis.yosys import NETLIST
from haarware.hdl.targets.devices import Device, Family, Resources
from haarware.hdl.tools import run_tool, tool_command

_PROGRAMS = {Family.ECP5: "nextpnr-ecp5", Family.GOWIN: "nextpnr-himbaechel"}
# For each of the `Resources`, the sites in nextpnr's report that count towards it.
_SITES = {
    Family.ECP5: (["TRELLIS_COMB"], ["TRELLIS_FF"], ["DP16KD"], ["MULT18X18D"]),
    Family.GOWIN: (["LUT4"], ["DFF"], ["BSRAM"], ["MULT18X18", "MULT9X9"]),
}


class Routed(NamedTuple):
    resources: Resources
    # For each clock net, the fastest clock that meets timing and the one that was asked for.
    clocks_mhz: dict[str, tuple[float, float]]


def can_route(device: Device) -> bool:
    return device.family in _PROGRAMS


def hold_violations(printed: str) -> list[str]:
    """The pins that data reaches too soon, by the totals of the paths in nextpnr's log.

    Its own verdict is no guide: it counts the hold time of a Gowin ROM's address four times over.
    """
    return re.findall(r"^Info: +hold +\S+ +-\S+ Source (\S+)", printed, re.MULTILINE)


def place_and_route(
    folder: Path, device: Device, clock_mhz: float, arguments: Sequence[str], log: Path
) -> Routed:
    """Route the netlist in `folder`, with the default seed. `arguments` give pins and outputs."""
    command = [*tool_command(_PROGRAMS[device.family]), *device.arguments, *arguments]
    command += ["--json", NETLIST, "--freq", f"{clock_mhz:.2f}", "--timing-allow-fail"]
    printed = run_tool("nextpnr", [*command, "--report", "routed.json"], folder, log)
    if pins := hold_violations(printed):
        raise CheckFailed(f"timing is missed at any clock: {pins[0]} is not held (see {log})")
    report = json.loads((folder / "routed.json").read_text())
    used = {site: counts["used"] for site, counts in report["utilization"].items()}
    return Routed(
        Resources(*(sum(used.get(site, 0) for site in sites) for sites in _SITES[device.family])),
        {net: (mhz["achieved"], mhz["constraint"]) for net, mhz in report["fmax"].items()},
    )
