"""How a simulation is set up, whatever the circuit."""

from dataclasses import dataclass
from typing import TypedDict, Unpack

from haarware.hdl.output.design import Design
from haarware.runtime.files import PathLike, check_output
from haarware.runtime.outputs import WAVES
from haarware.runtime.parallel import thread_count
from haarware.runtime.progress import Progress, silent
from haarware.sim.compiler import Simulator, SimulatorName

# How often the ports pause when a user asks for stalls.
STALL_SHARE = 0.3


class BenchKeywords(TypedDict, total=False):
    """What every `verify` takes."""

    # Pause both ports at random.
    stalls: bool
    # Of the stalls and the initial state.
    seed: int
    simulator: SimulatorName | None
    # A VCD file to write.
    waves: PathLike | None
    # Simulate what synthesis makes of the Verilog instead.
    netlist: bool
    # The most simulators that run at once; by default, one for each core.
    threads: int | None
    progress: Progress


@dataclass(frozen=True)
class SimulationBench:
    """`BenchKeywords`, checked and with their defaults."""

    stalls: bool
    seed: int
    simulator: Simulator
    waves: PathLike | None
    netlist: bool
    threads: int
    progress: Progress

    @classmethod
    def checked(cls, **given: Unpack[BenchKeywords]) -> "SimulationBench":
        simulator = Simulator.named(given.get("simulator"))
        if (waves := given.get("waves")) is not None:
            check_output(waves, WAVES)
        return cls(
            stalls=bool(given.get("stalls")),
            seed=given.get("seed") or 0,
            simulator=simulator,
            waves=waves,
            netlist=bool(given.get("netlist")),
            threads=thread_count(given.get("threads")),
            progress=given.get("progress") or silent,
        )

    @property
    def stall_share(self) -> float:
        return STALL_SHARE * self.stalls

    def under_test(self, design: Design, verilog: bytes) -> bytes:
        """The design's `verilog`, or its netlist."""
        if not self.netlist:
            return verilog
        from haarware.sim.netlist import synthesised

        return synthesised(verilog, design.report.module, self.progress, design.report.device)
