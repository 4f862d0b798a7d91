"""Places and routes a netlist, and reads the result."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from haarware.errors import CheckFailed
from haarware.hdl.synthesis.yosys import count_cells
from haarware.hdl.targets.target import NETLIST, OpenFlow, Resources
from haarware.hdl.tools import run_tool, tool_command


class Routed(NamedTuple):
    resources: Resources
    # For each clock net, the fastest clock that meets timing.
    clocks_mhz: dict[str, float]


def hold_violations(printed: str) -> list[str]:
    """The pins that data reaches too soon, by the totals of the paths in nextpnr's log.

    Its own verdict is no guide: it counts the hold time of a Gowin ROM's address four times over.
    """
    return re.findall(r"^Info: +hold +\S+ +-\S+ Source (\S+)", printed, re.MULTILINE)


def sites_used(printed: str) -> dict[str, int]:
    """From the log, since the report forgets the LUTs that a Gowin's adders and RAMs take up."""
    rows = re.findall(r"^Info:\s+(\w+): +(\d+)/ *\d+ +\d+%$", printed, re.MULTILINE)
    return {site: int(used) for site, used in rows}


def place_and_route(
    folder: Path, flow: OpenFlow, clock_mhz: float, arguments: Sequence[str], log: Path
) -> Routed:
    """Route the netlist in `folder`, with the default seed. `arguments` come from the `flow`."""
    command = [*tool_command(flow.program), *arguments]
    command += ["--json", NETLIST, "--freq", f"{clock_mhz:.2f}", "--timing-allow-fail"]
    printed = run_tool("nextpnr", [*command, "--report", "routed.json"], folder, log)
    if pins := hold_violations(printed):
        raise CheckFailed(f"timing is missed at any clock: {pins[0]} is not held (see {log})")
    clocks = json.loads((folder / "routed.json").read_text())["fmax"]
    return Routed(
        count_cells(sites_used(printed), flow.sites),
        {net: mhz["achieved"] for net, mhz in clocks.items()},
    )
