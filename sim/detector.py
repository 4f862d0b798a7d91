"""Runs a detector's Verilog on pictures, and compares every word with the reference."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import mean

import numpy as np
from numpy.typing import NDArray

from haarware.geometry import Size
from haarware.grouping import Box
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.output.verilog import to_verilog
from haarware.hdl.planning.cycles import engine_cycles
from haarware.hdl.planning.video_estimate import longest_silence
from haarware.hdl.system.plan import Plan
from haarware.hdl.system.reference import Reference, line_bytes, outlined
from haarware.hdl.system.top import HITS, PIXEL_CLOCK, VIDEO
from haarware.hdl.video.words import MAX_DRAWN_BOXES, word_boxes
from haarware.media.pictures import Grey, Picture, as_grey
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent
from haarware.sim.comparison import fitted_frames, named, read_words, word_differences
from haarware.sim.compiler import Simulator
from haarware.sim.probe import Probe, line_hashes, take_lines
from haarware.sim.streams import (
    STALL_SHARE,
    STEADY,
    Beats,
    Conditions,
    Flag,
    StreamPorts,
    Trace,
    raster_beats,
    simulate,
)

# More columns than the pipeline and the ring hold.
PIPELINE_ALLOWANCE = 4096


@dataclass(frozen=True)
class FrameResult:
    """`hits` are the circuit's rows of (level, x, y, score), ordered as the reference's are."""

    frame: Grey
    # The picture's own size, if it had to be fitted to the frame.
    fitted_from: Size | None
    hits: NDArray[np.int32]
    # Since the previous end word, or the first pixel; and from the last pixel to the end word.
    cycles: int
    latency: int
    # What a circuit with `boxes` sends in place of hits.
    boxes: list[Box] | None = None


@dataclass(frozen=True)
class Verification:
    simulator: Simulator
    frames: list[FrameResult]
    mismatches: list[str]

    @property
    def bit_exact(self) -> bool:
        return not self.mismatches

    @property
    def cycles_per_frame(self) -> float | None:
        return mean(frame.cycles for frame in self.frames) if self.frames else None


def verify(
    design: Design | PathLike,
    pictures: Sequence[Picture],
    *,
    stalls: bool = False,
    seed: int = 0,
    simulator: Simulator | None = None,
    waves: PathLike | None = None,
    netlist: bool = False,
    progress: Progress = silent,
) -> Verification:
    """Simulate the Verilog file in a folder from `generate`, with frames back to back.

    `stalls` pauses both ports at random. `waves` names a VCD file to write. `netlist` simulates
    what synthesis makes of the file instead.
    """
    design = open_design(design)
    plan, verilog = design_plan(design), design.verilog()
    sizes, frames = fitted_frames(plan, pictures, colour=plan.options.rgb)
    if netlist:
        from haarware.sim.netlist import synthesised

        verilog = synthesised(verilog, plan.options.name, progress)

    def stimulus() -> Iterator[Beats]:
        for number, frame in enumerate(frames):
            progress("Simulating", number, len(frames))
            yield frame_beats(plan, frame)

    simulator, camera, share = (
        simulator or Simulator.best(),
        plan.options.camera,
        STALL_SHARE * stalls,
    )
    ratio = camera.clock_mhz / (design.report.clock_mhz or camera.clock_mhz) if camera else 1
    conditions = Conditions(share, share, input_clock_ratio=ratio, seed=seed)
    trace = run_detector(
        plan,
        verilog,
        stimulus(),
        len(frames),
        conditions=conditions,
        simulator=simulator,
        waves=waves,
        progress=progress,
    )

    lines = take_lines(trace) if plan.options.overlay else None
    reference, results, mismatches = Reference(plan), [], []
    previous_end = trace.first_beats[0] if trace.first_beats else 0
    last_pixels = trace.last_beats[plan.frame.height - 1 :: plan.frame.height]
    previous_boxes: list[Box] = []
    for number, (frame, size, packet, last_pixel) in enumerate(
        zip(frames, sizes, trace.packets, last_pixels, strict=False)
    ):
        hits, boxes = read_words(packet.words, plan.options.boxes)
        problems = word_differences(packet.words, reference.expected(frame))
        if lines is not None:
            sent = lines[number * len(frame) : (number + 1) * len(frame)]
            problems = chain(problems, _video_differences(plan, sent, frame, previous_boxes))
            previous_boxes = word_boxes(packet.words[:-1])[:MAX_DRAWN_BOXES]
        mismatches += named(problems, number, pictures[number])
        fitted_from = None if size == plan.frame else size
        cycles, previous_end = packet.cycle - previous_end, packet.cycle
        latency = packet.cycle - last_pixel
        results.append(FrameResult(as_grey(frame), fitted_from, hits, cycles, latency, boxes))
    if lines is not None and len(lines) != len(frames) * plan.frame.height:
        mismatches.append(f"{len(frames)} frames gave {len(lines)} lines of video")
    if trace.failure:
        mismatches.append(f"frame {min(len(trace.packets), len(frames) - 1)}: {trace.failure}")
    if not len(trace.packets) == len(results) == len(frames):
        mismatches.append(f"{len(frames)} frames gave {len(trace.packets)} end words")
    return Verification(simulator, results, mismatches)


def frame_beats(plan: Plan, frame: Grey) -> Beats:
    """A well-formed frame, with a camera's blanking if the circuit has one."""
    beats = raster_beats(line_bytes(plan.options, frame), plan.options.beat_bytes)
    after_line, after_frame = plan.options.blanking
    idle = np.zeros(beats.shape[1], np.uint8)
    idle[-1] = Flag.IDLE
    lines = [beats.reshape(len(frame), -1, len(idle)), np.tile(idle, (len(frame), after_line, 1))]
    return np.concatenate(
        [np.hstack(lines).reshape(-1, len(idle)), np.tile(idle, (after_frame, 1))]
    )


def run_detector(
    plan: Plan,
    verilog: bytes,
    stimulus: Iterable[Beats],
    frames: int,
    *,
    conditions: Conditions = STEADY,
    simulator: Simulator | None = None,
    waves: PathLike | None = None,
    progress: Progress = silent,
) -> Trace:
    """Run any stream, well-formed or not, that starts `frames` frames.

    With an overlay, frames must have all their lines, and `take_lines` sorts out the trace.
    """
    options, top = plan.options, plan.options.name
    if options.overlay or options.registers:
        top += "_probe"
        verilog += b"\n" + to_verilog(Probe(options), top).encode()
    ports = StreamPorts(
        top,
        VIDEO,
        HITS,
        options.beat_bytes,
        input_clock=PIXEL_CLOCK if options.camera else None,
    )
    return simulate(
        verilog,
        ports,
        stimulus,
        packets=frames * (1 + options.overlay * plan.frame.height),
        longest_packet=plan.windows_per_frame * (1 + options.boxes),
        patience=_patience(plan),
        conditions=conditions,
        simulator=simulator,
        waves=waves,
        progress=progress,
    )


def _patience(plan: Plan) -> int:
    """Cycles for which a sound circuit can leave both ports silent, with room to spare.

    It may be scanning the rows that are already inside, and reject every window at the last stump.
    """
    options = plan.options
    buffered = (options.camera and options.camera.buffer_depth) or 0
    # Three passes over every level, and three pyramid pixels for each in a camera's buffer.
    columns = 3 * plan.bases[-1] + 3 * buffered * options.pixels_per_clock + PIPELINE_ALLOWANCE
    return columns * (1 + plan.lanes * int(engine_cycles(plan)[-1])) + longest_silence(plan)


def _video_differences(
    plan: Plan, sent: NDArray[np.uint64], frame: NDArray[np.uint8], boxes: list[Box]
) -> Iterator[str]:
    width, height = plan.frame
    inside = [b for b in boxes if b.x + b.width <= width and b.y + b.height <= height]
    lines = line_bytes(plan.options, outlined(frame, inside))
    wanted = line_hashes(lines, plan.options.beat_bytes)[: len(sent)]
    yield from (f"line {y} of the overlay's video is wrong" for y in np.flatnonzero(sent != wanted))
