"""The estimate against synthesis, for every family: `uv run python benchmarks/estimates.py`.

Where there is an open router, the counts are those after it has packed the cells, as `build` gives.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import product

from haarware.hdl.detector.generate import design_plan, generate
from haarware.hdl.synthesis.nextpnr import sites_used
from haarware.hdl.synthesis.yosys import count_cells, synthesise
from haarware.hdl.targets.target import NETLIST, OpenFlow
from haarware.hdl.tools import run_tool, scratch_folder, tool_command

DEVICES = "LFE5U-25F-6", "GW2A-LV18PG256C8/I7", "XC7A35T-1"
DESIGNS = {
    "vga": ("face-cascade", (640, 480), {"unrolled": 20}),
    "qvga-small": ("face-small-cascade", (320, 240), {"unrolled": 4}),
    "qqvga-2-lanes": ("face-small-cascade", (160, 120), {"unrolled": 2, "lanes": 2}),
}


def row(case: tuple[str, str]) -> str:
    (device, name), (model, frame, options) = case, DESIGNS[case[1]]
    with scratch_folder() as folder:
        design = generate(model, frame, folder, device=device, **options)
        plan, top = design_plan(design), design.report.module
        used = synthesise(folder, [design.verilog_path.name], top, plan.target)
        if isinstance(flow := plan.target.flow, OpenFlow):
            arguments = [*flow.core_arguments(plan.options.part, folder, top), "--json", NETLIST]
            log = run_tool(
                "nextpnr", [*tool_command(flow.program), *arguments, "--pack-only"], folder
            )
            used = count_cells(sites_used(log), flow.sites)
    pairs = list(zip(used, plan.resources, strict=True))[:3]
    cells = [f"{count:,} ({estimate / count - 1:+.0%})" for count, estimate in pairs]
    return f"| `{name}` | {device} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, help="how many to run at once")
    parser.add_argument("devices", nargs="*", default=DEVICES)
    arguments = parser.parse_args()
    print("| Design | Device | LUTs (estimate's error) | Flip-flops | Block RAMs |")
    print("|---" * 5 + "|")
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for line in pool.map(row, product(arguments.devices, DESIGNS)):
            print(line, flush=True)


if __name__ == "__main__":
    main()
