"""What a family of FPGA must say about itself. Each family's file lists its `DEVICES`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from amaranth.build import Platform

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric

# What Yosys leaves in the build's folder for the router.
NETLIST = "netlist.json"
RESOURCE_NAMES = "LUTs", "flip-flops", "block RAMs", "multipliers"


class Resources(NamedTuple):
    """RAMs are the family's blocks, and LUTs its own; multipliers are 18x18, or a DSP48."""

    luts: int
    flip_flops: int
    rams: int
    multipliers: int

    def shortfalls(self, capacity: "Resources") -> list[str]:
        return [
            f"{needed:,} {name} of {available:,}"
            for name, needed, available in zip(RESOURCE_NAMES, self, capacity, strict=True)
            if needed > available
        ]

    def fullness(self, capacity: "Resources") -> list[float]:
        """The share of each resource that is taken, fullest first."""
        return sorted((n / max(most, 1) for n, most in zip(self, capacity, strict=True)))[::-1]


# For each of the `Resources`, patterns of the cells that use it, and how much of it each takes.
CellTable = tuple[Mapping[str, int], Mapping[str, int], Mapping[str, int], Mapping[str, int]]


class Prices(NamedTuple):
    """What the family takes for each part of a `Cost`: first in LUTs, then in flip-flops.

    benchmarks/estimates.py compares the estimates that these give with synthesis.
    """

    lut: float
    adder_bit: float
    chain: float
    folded_bit: float
    # Synthesis merges and removes a few.
    flip_flop: float = 0.96
    flip_flops_under_folded_bit: float = 0
    # Where a flip-flop can be reached only through a LUT, the share that take one for nothing else.
    lut_before_flip_flop: float = 0


class OpenFlow(ABC):
    """nextpnr and a packer. Every file is in the build's `folder`."""

    # The router's name in `hdl/tools.py`.
    program: str
    # The sites in its table of utilisation. A resource that has none keeps its count of cells.
    sites: CellTable

    @abstractmethod
    def core_arguments(self, device: "Device", folder: Path, top: str) -> list[str]:
        """For a core that has no board: the part, and any pins at all."""

    @abstractmethod
    def board_arguments(self, device: "Device", platform: Platform, top: str) -> list[str]:
        """The part, the pins in the platform's own file, and the output that `pack` reads."""

    @abstractmethod
    def pack(self, platform: Platform, folder: Path) -> Path:
        """Make the bitstream."""


class VendorFlow(NamedTuple):
    """A project that Amaranth's platform writes, for the maker's own tool to build."""

    name: str
    # `{top}` in these stands for the top module's name.
    command: Sequence[str]
    files: Sequence[str]
    bitstream: str
    overrides: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Target:
    """`synthesis` is Yosys's script for the module `{top}`, and `cells` are those that it makes.

    Routing gets slow, and the clock poor, past the `usable_shares` of LUTs and flip-flops.
    """

    name: str
    fabric: Fabric
    prices: Prices
    synthesis: str
    cells: CellTable
    flow: OpenFlow | VendorFlow
    usable_shares: tuple[float, float] = (0.85, 0.85)
    # The compact core's clock, as a share of the streaming core's.
    compact_pace: float = 1
    large_ram_cell: str | None = None

    def resources(self, cost: Cost) -> Resources:
        price = self.prices
        logic = price.lut * cost.luts + price.folded_bit * cost.folded_bits
        logic += price.lut_before_flip_flop * cost.flip_flops
        adders = price.adder_bit * cost.adder_bits + price.chain * cost.chains
        blocked = price.flip_flops_under_folded_bit * cost.folded_bits
        flip_flops = price.flip_flop * cost.flip_flops + blocked
        amounts = logic + adders, flip_flops, cost.rams, cost.multipliers
        return Resources(*map(round, amounts))


@dataclass(frozen=True)
class Device:
    """`planning_mhz` is a clock that the streaming core, or the only one that fits, should reach.

    A device with `few_pins` cannot give a pin to each of a core's ports.
    """

    name: str
    target: Target
    capacity: Resources
    planning_mhz: float
    few_pins: bool = False

    @property
    def compact_mhz(self) -> float:
        return round(self.planning_mhz * self.target.compact_pace)

    @property
    def usable(self) -> Resources:
        """The most that a circuit should be planned to take."""
        (luts, flip_flops, *blocks), shares = self.capacity, self.target.usable_shares
        return Resources(int(luts * shares[0]), int(flip_flops * shares[1]), *blocks)

    def large_ram_shortfalls(self, needed: float) -> list[str]:
        available = self.target.fabric.large_rams
        return [f"{needed:g} large RAMs of {available}"] * (needed > available)
