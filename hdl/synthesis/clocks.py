"""Tells which of a design's clocks each net that the router timed belongs to."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from haarware.errors import CheckFailed
from haarware.hdl.targets.target import NETLIST

CORE = "core"


class NeededClock(NamedTuple):
    """It comes from a `port` of a `cell` in the netlist or, with no cell, of the top module."""

    target_mhz: float
    port: str
    cell: str | None = None


class RoutedClock(NamedTuple):
    """`mhz` is the fastest that meets timing."""

    mhz: float
    target_mhz: float

    @property
    def is_missed(self) -> bool:
        return self.mhz < self.target_mhz


def named_clocks(
    folder: Path,
    top: str,
    timed_mhz: Mapping[str, float],
    core_mhz: float,
    needed: Mapping[str, NeededClock],
) -> dict[str, RoutedClock]:
    """Each clock must have been timed, and no other. Unless `needed` has it, `CORE` is the rest."""
    clocks, rest = dict[str, RoutedClock](), dict(timed_mhz)
    module = json.loads((folder / NETLIST).read_text())["modules"][top] if needed else {}
    for name, clock in needed.items():
        names = _net_names(module, clock)
        # The router calls a net by any of its names, and may add words of its own between dollars.
        if own := [net for net in rest if names & {net, *net.split("$")}]:
            clocks[name] = RoutedClock(min(map(rest.pop, own)), clock.target_mhz)
    if rest and CORE not in needed:
        clocks[CORE], rest = RoutedClock(min(rest.values()), core_mhz), {}
    if rest or clocks.keys() != {CORE, *needed}:
        raise CheckFailed(
            f"nextpnr timed the nets {list(timed_mhz)}, which are not the clocks"
            f" {sorted({CORE, *needed})}"
        )
    return clocks


def _net_names(module: Mapping[str, Any], clock: NeededClock) -> set[str]:
    """Every name that the netlist has for the clock: for a pin's, before its buffer and after."""
    cells = module["cells"]
    if clock.cell:
        bits = cells[clock.cell]["connections"][clock.port]
    else:
        pin = module["ports"][clock.port]["bits"]
        buffers = (cell["connections"] for cell in cells.values() if "BUF" in cell["type"])
        bits = [*pin, *(wires["O"][0] for wires in buffers if wires.get("I") == pin)]
    names = set()
    for name, net in module["netnames"].items():
        for number, bit in enumerate(net["bits"]):
            if bit in bits:
                names |= {f"{name}[{number}]", *[name] * (len(net["bits"]) == 1)}
    return names
