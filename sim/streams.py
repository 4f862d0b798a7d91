"""Simulates any core that has one AXI4-Stream input and one output."""

import enum
import errno
import os
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.errors import CheckFailed, WriteError
from haarware.hdl.tools import scratch_folder
from haarware.runtime.files import PathLike, check_output, replacing
from haarware.runtime.outputs import WAVES
from haarware.runtime.progress import Progress, silent
from haarware.sim.compiler import Simulator, compile_harness

SOURCES = [Path(__file__).with_name(name) for name in ("stream_harness.cpp", "processor.h")]
# The harness exits with this plus `errno` if it cannot write the waves.
_WAVES_FAILED = 100

# A row for each beat: its data bytes, lowest first, and then its `BeatFlag`s.
Beats = NDArray[np.uint8]


class BeatFlag(enum.IntFlag):
    USER = 1
    LAST = 2
    # These stand for a cycle without a beat. A pause lasts until a `BusAction.RESUME`.
    IDLE = 4
    RESET = 8
    PAUSE = 16


# Those from STUCK on end a run.
_Event = enum.IntEnum(
    "_Event",
    "WORD LAST_WORD FIRST_BEAT LAST_BEAT WAS_RESET READING STUCK UNSTABLE UNANSWERED FINISHED",
    start=0,
)


class BusAction(enum.IntEnum):
    # Until the input has paused, and `value` packets have come in all.
    WAIT = 0
    RESUME = 1
    READ = 2
    WRITE = 3


class BusStep(NamedTuple):
    """One step of a processor on the AXI4-Lite port."""

    kind: BusAction
    address: int = 0
    value: int = 0
    strobes: int = 0b1111


class Reading(NamedTuple):
    """`error` is set if this read, or a write since the one before, was not answered with OKAY."""

    value: int
    irq: bool
    error: bool


@dataclass(frozen=True)
class StreamPorts:
    """A top module, and the prefixes of its two streams."""

    top: str
    input: str
    output: str
    input_bytes: int = 1
    input_has_user: bool = True
    input_clock: str | None = None
    # The ports `s_axi` and `irq`.
    has_bus: bool = False


@dataclass(frozen=True)
class Conditions:
    """How the core's neighbours behave. Stalls are the share of cycles that a port pauses."""

    input_stalls: float = 0
    output_stalls: float = 0
    output_blocked_until: int = 0
    # The input's own clock, if it has one, over the core's; at most 4.
    input_clock_ratio: float = 1
    seed: int = 0


STEADY = Conditions()


@dataclass
class OutputPacket:
    """Output words up to and including one with `tlast`, and the cycle of that one."""

    words: NDArray[np.uint64]
    cycle: int


@dataclass
class Trace:
    """What a run did. Words that a reset cut off are left out."""

    packets: list[OutputPacket] = field(default_factory=list)
    # Cycles in which the core took a beat with `tuser`, and one with `tlast`.
    first_beats: list[int] = field(default_factory=list)
    last_beats: list[int] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    cycles: int = 0
    # A hang or a broken handshake, in words.
    failure: str | None = None


def raster_beats(picture: NDArray[np.uint8], bytes_per_beat: int = 1) -> Beats:
    """A picture as video: `tuser` on its first beat and `tlast` on each line's last."""
    data = picture.reshape(len(picture), -1, bytes_per_beat)
    flags = np.zeros((*data.shape[:2], 1), np.uint8)
    flags[:, -1] = BeatFlag.LAST
    flags[0, 0] |= np.uint8(BeatFlag.USER)
    return np.concatenate([data, flags], axis=2).reshape(-1, bytes_per_beat + 1)


def pause(bytes_per_beat: int) -> Beats:
    """Holds the input for the processor, after enough idle cycles to empty a camera's registers."""
    beats = np.zeros((16, bytes_per_beat + 1), np.uint8)
    beats[:, -1] = BeatFlag.IDLE
    beats[-1, -1] = BeatFlag.PAUSE
    return beats


def simulate(
    verilog: bytes,
    ports: StreamPorts,
    stimulus: Iterable[Beats],
    *,
    packets: int,
    longest_packet: int,
    patience: int,
    bus: Sequence[BusStep] = (),
    conditions: Conditions = STEADY,
    simulator: Simulator | None = None,
    waves: PathLike | None = None,
    private: bool = False,
    progress: Progress = silent,
) -> Trace:
    """Feed all of `stimulus`, wait for `packets` packets, and then a little for any extra word.

    The core counts as hung after `patience` cycles in which neither port moves. The waves
    and the compiled program of a `private` core are for its owner alone.
    """
    kind = WAVES._replace(private=private)
    if waves is not None:
        check_output(waves, kind)
    defines = {
        "INPUT_PREFIX": ports.input,
        "OUTPUT_PREFIX": ports.output,
        "INPUT_BYTES": ports.input_bytes,
        "INPUT_HAS_USER": int(ports.input_has_user),
        "HAS_BUS": int(ports.has_bus),
        **({"INPUT_CLOCK": ports.input_clock} if ports.input_clock else {}),
    }
    program = compile_harness(
        verilog,
        ports.top,
        SOURCES,
        defines,
        simulator=simulator or Simulator.best(),
        waves=waves is not None,
        private=private,
        progress=progress,
    )
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        (folder / "bus").write_bytes(np.array(bus, "<u8").tobytes())
        arguments = [
            packets,
            patience + 20_000,  # Longer than the harness's own pauses.
            conditions.output_blocked_until,
            longest_packet,
            conditions.seed % 2**30,
            conditions.input_stalls,
            conditions.output_stalls,
            conditions.input_clock_ratio,
            "" if waves is None else stack.enter_context(replacing(waves, kind)),
            folder / "bus",
        ]
        with (folder / "events").open("wb") as log:
            _feed([str(part) for part in (program, *arguments)], stimulus, log.fileno())
        events = np.fromfile(folder / "events", "<u8")
        if not len(events) or len(events) % 3 or events[-3] < _Event.STUCK:
            raise WriteError(f"cannot keep the simulator's output in {folder.parent}; is it full?")
        return _read_trace(events.reshape(-1, 3))


def _feed(command: list[str], stimulus: Iterable[Beats], output: int) -> None:
    # With Python's own signal settings, a limit on file size is an error like a full disk.
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, restore_signals=False)
    assert process.stdin
    try:
        # The harness stops reading when it has found a failure.
        with suppress(BrokenPipeError), process.stdin as pipe:
            for beats in stimulus:
                pipe.write(beats.tobytes())
        if (number := process.wait() - _WAVES_FAILED) > 0 and number in errno.errorcode:
            raise OSError(number, os.strerror(number))
        if process.returncode:
            raise CheckFailed(f"the simulator stopped with status {process.returncode}")
    finally:
        process.kill()
        process.wait()


def _read_trace(events: NDArray[np.uint64]) -> Trace:
    kinds, cycles = events[:, 0], events[:, 1]
    trace = Trace(
        first_beats=cycles[kinds == _Event.FIRST_BEAT].tolist(),
        last_beats=cycles[kinds == _Event.LAST_BEAT].tolist(),
        readings=[
            Reading(word & 0xFFFF_FFFF, bool(word >> 32 & 1), bool(word >> 33))
            for word in events[kinds == _Event.READING, 2].tolist()
        ],
        cycles=int(cycles[-1]),
    )
    output = events[np.isin(kinds, [_Event.WORD, _Event.LAST_WORD, _Event.WAS_RESET])]
    *closed, unfinished = np.split(output, np.flatnonzero(output[:, 0] != _Event.WORD) + 1)
    trace.packets = [
        OutputPacket(run[:, 2], int(run[-1, 1])) for run in closed if run[-1, 0] == _Event.LAST_WORD
    ]
    if kinds[-1] == _Event.STUCK:
        trace.failure = f"the circuit made no progress, and was stopped at cycle {trace.cycles}"
    elif kinds[-1] == _Event.UNSTABLE:
        trace.failure = f"an output word changed before it was taken, at cycle {trace.cycles}"
    elif kinds[-1] == _Event.UNANSWERED:
        trace.failure = f"an access to the registers had no answer by cycle {trace.cycles}"
    elif len(unfinished):
        trace.failure = f"{len(unfinished)} words came after the last packet's end"
    return trace
