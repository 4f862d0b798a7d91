"""The network circuit alone, routed: `uv run python benchmarks/network.py MODEL 8 64`."""

import argparse

from amaranth.hdl import Fragment

from haarware.hdl.detector.network.core import NetworkCore
from haarware.hdl.detector.network.plan import NetworkPlan
from haarware.hdl.detector.network.ports import HitRange
from haarware.hdl.lib.words import FAULT_BITS
from haarware.hdl.output.verilog import to_verilog
from haarware.hdl.synthesis.flow import implement
from haarware.hdl.targets.devices import find_device
from haarware.hdl.targets.target import Device
from haarware.hdl.tools import scratch_folder
from haarware.model.cascade import Cascade
from haarware.model.file import load_model
from haarware.runtime.progress import silent

# Of a VGA frame.
LEVELS, PLACES = 16, range(-16, 640)


def row(model: Cascade, multipliers: int, device: Device) -> str:
    bits = model.max_proposal_score.bit_length(), model.max_contrast.bit_length(), FAULT_BITS
    hits = HitRange(LEVELS, PLACES, PLACES, *bits)
    plan = NetworkPlan(model.network, model.window, model.class_count, hits, multipliers)
    fabric = device.target.fabric

    class Shaped(NetworkCore):
        def elaborate(self, platform: object) -> Fragment:
            return Fragment.get(super().elaborate(fabric), fabric)

    with scratch_folder() as folder:
        (folder / "core.v").write_text(to_verilog(Shaped(plan), "top"))
        made = implement(
            folder,
            ["core.v"],
            "top",
            device,
            clock_mhz=device.planning_mhz,
            arguments=lambda flow: flow.core_arguments(device, folder, "top"),
            logs=folder,
            progress=silent,
        )
    estimate = device.target.resources(NetworkCore.cost(plan, fabric))
    counts = [f"{used:,} ({guess:,})" for used, guess in zip(made.resources, estimate, strict=True)]
    cycles = ", ".join(f"{count:,}" for count in plan.stage_cycles)
    clock = f"{made.clock_mhz:.0f}" if made.clock_mhz else ""
    return f"| {multipliers} | {cycles} | {' | '.join(counts)} | {clock} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="one that has a network")
    parser.add_argument("multipliers", type=int, nargs="+")
    parser.add_argument("--device", default="LFE5U-25F-6")
    arguments = parser.parse_args()
    model, device = load_model(arguments.model), find_device(arguments.device)
    print("| Multipliers | Cycles a stage | LUTs (estimate) | Flip-flops | RAMs | Blocks | MHz |")
    print("|---" * 7 + "|")
    for multipliers in arguments.multipliers:
        print(row(model, multipliers, device), flush=True)


if __name__ == "__main__":
    main()
