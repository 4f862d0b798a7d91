"""Maps Verilog to a family's cells, and counts them."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from haarware.hdl.targets.target import NETLIST, CellTable, Resources, Target
from haarware.hdl.tools import run_tool, tool_command


def count_cells(cells: Mapping[str, int], table: CellTable) -> Resources:
    def used(costs: Mapping[str, int]) -> int:
        return sum(
            count * cost
            for cell, count in cells.items()
            for pattern, cost in costs.items()
            if re.fullmatch(pattern, cell)
        )

    return Resources(*map(used, table))


def synthesise(
    folder: Path,
    sources: Sequence[str],
    top: str,
    target: Target,
    *,
    then: str = "",
    log: Path | None = None,
) -> Resources:
    """Leave `NETLIST` beside the sources in `folder`. `then` is more script to run after."""
    script = f"read_verilog {' '.join(sources)}; {target.synthesis.format(top=top)}; "
    script += f"write_json {NETLIST}; tee -q -o cells.json stat -json; {then}"
    # The wheel's standard streams fall silent once ABC has run, so Yosys keeps a log of its own.
    command = [*tool_command("yosys"), "-q", "-l", "full.log", "-p", script]
    run_tool("yosys", command, folder, log, own_log="full.log")
    return count_cells(cells_made(folder), target.cells)


def cells_made(folder: Path) -> dict[str, int]:
    """How many of each type `synthesise` left in `folder`."""
    return dict(json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"])
