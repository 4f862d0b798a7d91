"""Runs a detector's Verilog on pictures, and compares every word with the reference."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import mean
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.grouping import Box
from haarware.hdl.detector.generate import stated_plan, swapped_model
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.output.verilog import to_verilog
from haarware.hdl.output.witness import nothing_compared, result_count
from haarware.hdl.planning.compact import compact_patience
from haarware.hdl.planning.cycles import engine_cycles, longest_judging
from haarware.hdl.system.plan import Plan
from haarware.hdl.system.reference import Reference, line_bytes, outlined, with_channels
from haarware.hdl.system.top import HITS, PIXEL_CLOCK, VIDEO
from haarware.hdl.video.words import MAX_DRAWN_BOXES, Flag, word_boxes
from haarware.media.pictures import Grey, Picture, as_grey
from haarware.runtime.files import PathLike
from haarware.runtime.keywords import spelt_out
from haarware.runtime.progress import Progress, silent
from haarware.sim.bench import BenchKeywords, SimulationBench
from haarware.sim.comparison import (
    Exercise,
    allowed_flags,
    end_flags,
    fitted_frames,
    found_in,
    named,
    read_words,
    word_differences,
)
from haarware.sim.compiler import Simulator
from haarware.sim.outcome import Outcome, counted
from haarware.sim.power_on import with_power_on_reset
from haarware.sim.probe import Probe, delay_problems, delay_range, line_hashes, take_lines
from haarware.sim.registers import RegisterCheck
from haarware.sim.relay import legs, run_relay
from haarware.sim.streams import (
    STEADY,
    BeatFlag,
    Beats,
    Conditions,
    StreamPorts,
    Trace,
    raster_beats,
    simulate,
)

# More columns than the pipeline and the ring hold.
PIPELINE_ALLOWANCE = 4096
_ALL_SHED = "nothing was compared: the circuit shed windows in every frame that has a hit"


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
    # Whether an overloaded circuit left windows out.
    shed: bool = False


@dataclass(frozen=True)
class Verification(Outcome):
    """`frames` are the given ones. `compared` counts the hits or boxes of added frames too."""

    simulator: Simulator
    frames: list[FrameResult]
    mismatches: list[str]
    compared: int
    # The fewest and most cycles that a camera's video took through the overlay.
    video_delay: tuple[int, int] | None = None

    @property
    def cycles_per_frame(self) -> float | None:
        return mean(frame.cycles for frame in self.frames) if self.frames else None

    def as_json(self) -> dict[str, object]:
        noun, results = self._found()
        return {
            "bit_exact": self.bit_exact,
            "simulator": self.simulator,
            "frames": len(self.frames),
            noun: results,
            "compared": self.compared,
            "shed_frames": sum(frame.shed for frame in self.frames),
            "cycles_per_frame": self.cycles_per_frame,
            "slowest_frame_cycles": max((frame.cycles for frame in self.frames), default=None),
            "latency_cycles": max((frame.latency for frame in self.frames), default=None),
            "video_delay_cycles": self.video_delay and list(self.video_delay),
            "mismatches": self.mismatches,
        }

    def summary(self) -> str:
        noun, results = self._found()
        found = found_in(results, self.compared, noun, len(self.frames))
        summary = (
            f"bit-exact: {found}, simulated by {self.simulator}\n"
            f"{self.cycles_per_frame:,.0f} cycles per frame"
            f" (slowest {max(frame.cycles for frame in self.frames):,}); at most"
            f" {max(frame.latency for frame in self.frames):,} from last pixel to end word"
        )
        if self.video_delay:
            summary += "\nvideo passes the overlay in {:,} to {:,} cycles".format(*self.video_delay)
        return summary

    def remarks(self) -> list[str]:
        remarks, total = [], len(self.frames)
        if fitted := [result.frame for result in self.frames if result.fitted_from]:
            frame = Size(*fitted[0].shape[::-1])
            remarks.append(
                f"Fitted {len(fitted)} of {counted(total, 'picture')} to the {frame} frame"
            )
        if shed := sum(frame.shed for frame in self.frames):
            remarks.append(
                f"{shed} of {total} frames overloaded the circuit and are flagged;"
                " they may lack hits, and their boxes were not compared"
            )
        return remarks

    def _found(self) -> tuple[str, int]:
        if self.frames and self.frames[0].boxes is not None:
            return "boxes", sum(len(frame.boxes or []) for frame in self.frames)
        return "hits", sum(len(frame.hits) for frame in self.frames)


@spelt_out
def verify(
    design: Design | PathLike,
    pictures: Sequence[Picture],
    **keywords: Unpack[BenchKeywords],
) -> Verification:
    """Simulate the Verilog file in a detector's folder, with frames back to back.

    If no picture has a hit, a frame that has is added. The options are `haarware.verify`'s.
    """
    design, bench = open_design(design), SimulationBench.checked(**keywords)
    plan, verilog = stated_plan(design), design.verilog()
    # Reports of 0.1.0 do not name their core.
    if plan.options.registers and plan.options.boxes and "core" not in design.report.model_dump():
        raise InputError(
            f"{design.folder} is from Haarware 0.1.0, whose registers had no mailbox;"
            " generate it again"
        )
    sizes, frames = fitted_frames(plan, pictures, colour=plan.options.rgb)
    work, registers = Exercise.of(plan, pictures, frames, drawn=plan.options.overlay), None
    if plan.options.registers and work.witness is not None:
        witness = frame_beats(plan, work.witness), Reference(plan).expected(work.witness)
        registers = RegisterCheck(plan, len(work.frames), witness)
    camera, share = plan.options.camera, bench.stall_share
    ratio = camera.clock_mhz / (design.report.clock_mhz or camera.clock_mhz) if camera else 1
    verilog = bench.under_test(design, verilog)
    patience = compact_patience(plan, work.frames) if plan.compact else None
    # Any of these needs a single run of the top level as it is.
    plain = not (camera or plan.options.overlay or plan.options.registers or bench.waves)

    def run(numbers: Iterator[int], leg: range) -> Trace:
        return run_detector(
            plan,
            verilog,
            (frame_beats(plan, work.frames[number]) for number in numbers),
            len(leg),
            registers=registers,
            patience=patience,
            reset_once=plain,
            conditions=Conditions(
                share, share, input_clock_ratio=ratio, seed=bench.seed + leg.start
            ),
            simulator=bench.simulator,
            waves=bench.waves,
            progress=bench.progress,
        )

    shares = legs(len(work.frames), design.report.cycles_per_frame, bench.threads if plain else 1)
    trace = run_relay(run, shares, plan.frame.height, bench.progress)

    delays = delay_range(trace) if camera and plan.options.overlay else None
    mismatches = _mismatches(plan, work, trace, registers, bench.stalls)
    if delays:
        mismatches += delay_problems(delays, plan.beats_per_line, ratio)
    compared = _compared(work, trace)
    if not (work.results and (compared or mismatches)):
        mismatches.append(_ALL_SHED if work.results else nothing_compared(plan))
    results = list(_frame_results(plan, frames, sizes, trace))
    mismatches += swapped_model(design, plan)
    return Verification(bench.simulator, results, mismatches, compared, delays)


def _compared(work: Exercise, trace: Trace) -> int:
    """Only a frame that was not shed shows that the circuit finds all that it should."""
    pairs = zip(work.expected, trace.packets, strict=False)
    return sum(result_count(e) for e, packet in pairs if Flag.SHED not in end_flags(packet.words))


def _mismatches(
    plan: Plan, work: Exercise, trace: Trace, registers: RegisterCheck | None, stalls: bool
) -> list[str]:
    height, overlay, frames = plan.frame.height, plan.options.overlay, len(work.frames)
    lines, mismatches = take_lines(trace) if overlay else None, []
    # What each frame may show: no boxes, or those of frame 0, and so on.
    lists = [[], *(word_boxes(packet.words[:-1])[:MAX_DRAWN_BOXES] for packet in trace.packets)]
    flags = allowed_flags(plan)
    for number, packet in enumerate(trace.packets[:frames]):
        problems = word_differences(
            packet.words, work.expected[number], plan.cascade.classes, flags
        )
        if lines is not None:
            sent, frame = lines[number * height : (number + 1) * height], work.frames[number]
            allowed = lists[_oldest_shown(plan, trace, number) : number + 1]
            near = (
                end_flags(later.words) for later in trace.packets[max(number - 1, 0) : number + 2]
            )
            hurried = any(Flag.TOO_MANY_BOXES & flags & flagged for flagged in near)
            wrong = ([*_video_differences(plan, sent, frame, boxes, hurried)] for boxes in allowed)
            fewest = min(wrong, key=len)
            problems = chain(problems, fewest)
        mismatches += named(problems, work.names[number])
    if registers:
        # The probe's own register holds an end word back for as long as the output stalls.
        exact_gap = not (overlay and stalls)
        problems = registers.differences(trace.readings, trace.packets, exact_gap)
        mismatches += named(problems, "registers")

    ends, line_count = (registers.ends, registers.lines) if registers else (frames, frames * height)
    if lines is not None and len(lines) != line_count:
        mismatches.append(f"{line_count} lines of video gave {len(lines)}")
    if trace.failure:
        mismatches.append(f"frame {min(len(trace.packets), ends - 1)}: {trace.failure}")
    if len(trace.packets) != ends:
        mismatches.append(f"{ends} frames gave {len(trace.packets)} end words")
    return mismatches


def _oldest_shown(plan: Plan, trace: Trace, frame: int) -> int:
    """How many frames' boxes the overlay must have had by this one. A camera's may be behind.

    Boxes are in time if the overlay could mark a line between their end word and the frame's start.
    They may be dropped if those of the frame before came after their own frame's start.
    """
    if not plan.options.camera:
        return frame
    starts, ends = trace.first_beats, [packet.cycle for packet in trace.packets]
    deadline = starts[frame] - 2 * plan.overlay.most_line_cycles if frame < len(starts) else 0
    in_time = (
        number + 1
        for number in range(frame)
        if ends[number] < deadline and (number == 0 or ends[number - 1] < starts[number])
    )
    return max(in_time, default=0)


def _frame_results(
    plan: Plan, frames: Sequence[NDArray[np.uint8]], sizes: Sequence[Size], trace: Trace
) -> Iterator[FrameResult]:
    previous_end = trace.first_beats[0] if trace.first_beats else 0
    last_pixels = trace.last_beats[plan.frame.height - 1 :: plan.frame.height]
    for frame, size, packet, last in zip(frames, sizes, trace.packets, last_pixels, strict=False):
        hits, boxes = read_words(packet.words, plan.options.boxes, plan.cascade.classes)
        fitted_from = None if size == plan.frame else size
        cycles, previous_end = packet.cycle - previous_end, packet.cycle
        latency, shed = packet.cycle - last, Flag.SHED in end_flags(packet.words)
        yield FrameResult(as_grey(frame), fitted_from, hits, cycles, latency, boxes, shed)


def frame_beats(plan: Plan, frame: Grey) -> Beats:
    """A well-formed frame, with a camera's blanking if the circuit has one."""
    beats = raster_beats(line_bytes(plan.options, frame), plan.options.beat_bytes)
    after_line, after_frame = plan.options.blanking
    idle = np.zeros(beats.shape[1], np.uint8)
    idle[-1] = BeatFlag.IDLE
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
    registers: RegisterCheck | None = None,
    patience: int | None = None,
    reset_once: bool = False,
    conditions: Conditions = STEADY,
    simulator: Simulator | None = None,
    waves: PathLike | None = None,
    progress: Progress = silent,
) -> Trace:
    """Run any stream, well-formed or not, that starts `frames` frames.

    With an overlay, frames must have all their lines, and `take_lines` sorts out the trace.
    A silence of `patience` cycles is a hang; by default, one that no picture could cause.
    `reset_once` is faster, but ignores `BeatFlag.RESET`, and is not for a camera's circuit.
    """
    options, top = plan.options, plan.options.name
    if options.overlay:
        top += "_probe"
        verilog += b"\n" + to_verilog(Probe(options), top).encode()
    elif reset_once:
        top += "_powered"
        verilog = with_power_on_reset(verilog, options, top)
    ports = StreamPorts(
        top,
        VIDEO,
        HITS,
        options.beat_bytes,
        input_clock=PIXEL_CLOCK if options.camera else None,
        has_bus=options.registers,
    )
    packets = frames * (1 + options.overlay * plan.frame.height)
    if registers:
        stimulus, packets = (
            chain([registers.before()], stimulus, registers.after()),
            registers.packets,
        )
    return simulate(
        verilog,
        ports,
        stimulus,
        packets=packets,
        longest_packet=plan.most_hits * (1 + options.boxes),
        patience=patience or _patience(plan),
        bus=registers.steps if registers else (),
        conditions=conditions,
        simulator=simulator,
        waves=waves,
        progress=progress,
    )


def _patience(plan: Plan) -> int:
    """Cycles for which a sound circuit can leave both ports silent, with room to spare.

    It may be scanning the rows that are already inside, and reject every window at the last stump.
    """
    if plan.compact:
        return compact_patience(plan)
    options, core = plan.options, plan.streaming
    buffered = (options.camera and options.camera.buffer_depth) or 0
    # Three passes over every level and its border, and three pyramid pixels for each in a buffer.
    passes = (3 + 2 * core.schedule.leads) * sum(map(core.schedule.columns, plan.levels))
    columns = passes + 3 * buffered * options.pixels_per_clock + PIPELINE_ALLOWANCE
    window = int(engine_cycles(core)[-1]) + longest_judging(core)
    return columns * (1 + core.lanes * window) + plan.longest_silence


def _video_differences(
    plan: Plan, sent: NDArray[np.uint64], frame: NDArray[np.uint8], boxes: list[Box], hurried: bool
) -> Iterator[str]:
    """A `hurried` overlay may have left any line undrawn."""
    width, height = plan.frame
    inside = [b for b in boxes if b.x + b.width <= width and b.y + b.height <= height]
    right = np.zeros(len(sent), bool)
    for drawn in (inside, []) if hurried else (inside,):
        lines = line_bytes(plan.options, outlined(with_channels(plan.options, frame), drawn))
        right |= sent == line_hashes(lines, plan.options.beat_bytes)[: len(sent)]
    yield from (f"line {y} of the overlay's video is wrong" for y in np.flatnonzero(~right))
