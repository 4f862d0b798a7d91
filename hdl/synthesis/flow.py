"""The one way from Verilog to a routed circuit, for a bare core and for a board."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from haarware.errors import CheckFailed
from haarware.hdl.synthesis.clocks import CORE, NeededClock, RoutedClock, named_clocks
from haarware.hdl.synthesis.nextpnr import place_and_route
from haarware.hdl.synthesis.yosys import cells_made, synthesise
from haarware.hdl.targets.target import Device, OpenFlow, Resources
from haarware.hdl.tools import tool_command
from haarware.runtime.progress import Progress


@dataclass(frozen=True)
class Implementation:
    """Where there is no open router there are no `clocks`, and the counts are from synthesis."""

    resources: Resources
    large_rams: int
    clocks: dict[str, RoutedClock] = field(default_factory=dict)

    @property
    def clock_mhz(self) -> float | None:
        return self.routed_mhz(CORE)

    def routed_mhz(self, clock: str) -> float | None:
        return self.clocks[clock].mhz if clock in self.clocks else None


def implement(
    folder: Path,
    sources: Sequence[str],
    top: str,
    device: Device,
    *,
    clock_mhz: float,
    arguments: Callable[[OpenFlow], list[str]],
    logs: Path,
    progress: Progress,
    clocks: Mapping[str, NeededClock] | None = None,
) -> Implementation:
    """Synthesise and route `sources` in `folder`. A design of several `clocks` names them.

    `arguments` gives the router's, once there is a netlist.
    """
    flow = device.target.flow
    if isinstance(flow, OpenFlow):
        tool_command(flow.program)  # A missing router is refused now, not after synthesis.
    progress(f"Synthesising for {device.name}")
    used = synthesise(folder, sources, top, device.target, log=logs / "yosys.log")
    large_rams = cells_made(folder).get(device.target.large_ram_cell or "", 0)
    if shortfalls := used.shortfalls(device.capacity) + device.large_ram_shortfalls(large_rams):
        raise CheckFailed(f"it does not fit the {device.name}: it needs {', '.join(shortfalls)}")
    if not isinstance(flow, OpenFlow):
        return Implementation(used, large_rams)

    progress("Placing and routing")
    placed, timed = place_and_route(folder, flow, clock_mhz, arguments(flow), logs / "nextpnr.log")
    counts = zip(flow.sites, placed, used, strict=True)
    used = Resources(*(in_sites if sites else in_cells for sites, in_sites, in_cells in counts))
    return Implementation(
        used, large_rams, named_clocks(folder, top, timed, clock_mhz, clocks or {})
    )
