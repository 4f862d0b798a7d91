"""Maps Verilog to a family's cells, and counts them."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from haarware.hdl.targets.devices import Family, Resources
from haarware.hdl.tools import run_tool, tool_command

NETLIST = "netlist.json"

_COMMANDS = {
    Family.ECP5: "synth_ecp5",
    Family.GOWIN: "synth_gowin -family gw2a",
    Family.XILINX: "synth_xilinx -family xc7 -flatten -noiopad",
}
# For each of the `Resources`, the cells that use it and how much of it each takes.
_COSTS: dict[Family, tuple[dict[str, int], ...]] = {
    Family.ECP5: (
        {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6},
        {"TRELLIS_FF": 1},
        {"P?DPW?16KD": 1},
        {"MULT18X18D": 1},
    ),
    Family.GOWIN: (
        {"LUT[1-4]|ALU": 1, "RAM16S.*": 6},
        {"DFF.*": 1},
        {"(SP|SDP|DP|pROM)(X9)?B?": 1},
        {"MULT(9X9|18X18)": 1, "MULT36X36": 4},
    ),
    Family.XILINX: (
        {"LUT[1-6]|INV|SRL.*": 1, "RAM(32|64)M": 4, "RAM(32|64)X1D": 2},
        {"FD.E": 1},
        {"RAMB18E1": 1, "RAMB36E1": 2},
        {"DSP48E1": 1},
    ),
}


def synthesise(
    folder: Path,
    sources: Sequence[str],
    top: str,
    family: Family,
    *,
    then: str = "",
    log: Path | None = None,
) -> Resources:
    """Leave `NETLIST` beside the sources in `folder`. `then` is more script to run after."""
    script = f"read_verilog {' '.join(sources)}; {_COMMANDS[family]} -top {top}; "
    script += f"write_json {NETLIST}; tee -q -o cells.json stat -json; {then}"
    # The wheel's standard streams fall silent once ABC has run, so Yosys keeps a log of its own.
    command = [*tool_command("yosys"), "-q", "-l", "full.log", "-p", script]
    run_tool("yosys", command, folder, log, own_log="full.log")
    cells = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    return Resources(
        *(
            sum(
                count * cost
                for cell, count in cells.items()
                for pattern, cost in costs.items()
                if re.fullmatch(pattern, cell)
            )
            for costs in _COSTS[family]
        )
    )
