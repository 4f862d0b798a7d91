"""A camera's video through the overlay, in a crowd: `uv run python benchmarks/camera_video.py`.

VGA at 60 Hz, with the core at 100 MHz. The delay is from each line's last pixel in to the same out.
"""

import argparse

import numpy as np

from haarware.geometry import Size
from haarware.hdl.detector.generate import design_plan, generate
from haarware.hdl.detector.scenes import CROWD_CELL, busy_scene
from haarware.hdl.lib.words import END_WORD
from haarware.hdl.tools import scratch_folder
from haarware.hdl.video.words import Flag
from haarware.sim.detector import frame_beats, run_detector
from haarware.sim.probe import take_lines
from haarware.sim.streams import Conditions

VGA, FRAMES, CORE_MHZ = Size(640, 480), 3, 100
CAMERA = {"clock_mhz": 25.175, "total": (800, 525)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="face")
    parser.add_argument("--buffer-depth", type=int, help="a shallow one overloads the core")
    arguments = parser.parse_args()
    camera = {**CAMERA, "buffer_depth": arguments.buffer_depth}
    with scratch_folder() as folder:
        design = generate(
            arguments.model, VGA, folder, camera=camera, clock_mhz=CORE_MHZ, overlay=True
        )
        plan, verilog = design_plan(design), design.verilog()
    beats = frame_beats(plan, busy_scene(VGA, CROWD_CELL))
    conditions = Conditions(input_clock_ratio=CAMERA["clock_mhz"] / CORE_MHZ)
    trace = run_detector(plan, verilog, [beats] * FRAMES, FRAMES, conditions=conditions)
    everything = trace.packets
    lines = set(take_lines(trace).tolist())
    left = [packet.cycle for packet in everything if int(packet.words[-1]) in lines]
    delays = np.subtract(left, trace.last_beats)
    print(
        f"{len(left):,} of {FRAMES * VGA.height:,} lines, {delays.min()} to {delays.max()} cycles"
    )
    for packet in trace.packets:
        end = END_WORD.from_bits(int(packet.words[-1]))
        print(f"{end.count} boxes, flags: {Flag(end.faults).name or 'none'}")


if __name__ == "__main__":
    main()
