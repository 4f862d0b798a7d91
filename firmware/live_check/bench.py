"""The compiled design, with its clocks running, as a thing that has pins. Times are in seconds."""

import enum
import math
import re
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.errors import CheckFailed, InputError
from haarware.firmware.live_check.monitor import LANES, PIXEL_HZ
from haarware.firmware.live_check.pll import OUTPUTS, Pll, clock_frequencies, numbered_plls
from haarware.firmware.live_check.tmds import SYMBOL_BITS, Symbols
from haarware.firmware.live_check.video import Samples
from haarware.hdl.tools import is_installed
from haarware.runtime.progress import Progress, silent
from haarware.sim.compiler import Simulator, compile_harness

BENCH, HARNESS = (Path(__file__).with_name(name) for name in ("bench.v", "bench.cpp"))
_PRIMITIVES = ("EHXPLLL", "ODDRX1F", "rPLL", "CLKDIV", "OSER10")
_DETECTOR = re.compile(rb"  \w+ detector \(\s+\.aclk\((\w+)\),\s+\.aresetn\((\w+)\),[^;]+;")
# As in bench.v: the oscillator, and the outputs of four PLLs.
_CLOCKS = 1 + 4 * OUTPUTS
# The fields of bench.cpp's `Request` and `Reply`.
_REQUEST, _REPLY_FIELDS = struct.Struct("7Q"), 5
# Clocks of different sources are this far off, at most, so that their edges meet in every way.
_DETUNING = 3e-4


class Pin(enum.IntEnum):
    """Bits of the design's slow outputs, as bench.v has them."""

    SCL = 1
    SDA_LOW = 2
    RESETB = 4
    PWDN = 8
    TX = 16
    LED_LOCKED = 32
    LED_ANSWERED = 64
    LED_FRAMES = 128
    LED_BOX = 256
    LED_SHORT = 512


_TO_SENSOR = Pin.SCL | Pin.SDA_LOW | Pin.RESETB | Pin.PWDN


class Clip(NamedTuple):
    """What the sensor's port sends next. After it, PCLK stops."""

    samples: Samples
    pclk_hz: float
    sample_on_rise: bool = True


class Stretch(NamedTuple):
    """What happened in some time: the pins after each change, and the TMDS lanes' words."""

    changes: list[tuple[float, int]]
    words: Symbols


class Bench:
    """`playing` says that a clip is not yet over, and `clocks_hz` has the PLLs' outputs."""

    def __init__(
        self, process: subprocess.Popen[bytes], plls: list[Pll], oscillator_hz: float, seed: int
    ) -> None:
        self._process, self._rng = process, np.random.default_rng(seed)
        self.pins = self.xclk_rises = self._tick = 0
        self.playing = self.sensor_pulls_sda = self.button = False
        self._clip: Clip | None = None
        resting, *raised = self._receive(1 + _CLOCKS).tolist()
        loops = [reached & ~resting for reached in raised]
        self.clocks_hz = clock_frequencies(plls, oscillator_hz, loops)
        self._start_clocks()

    @property
    def time(self) -> float:
        return self._tick / self.bit_hz

    def play(self, clip: Clip) -> None:
        if clip.pclk_hz > self.bit_hz / 2:
            raise CheckFailed(f"a PCLK of {clip.pclk_hz / 1e6:.0f} MHz is too fast to simulate")
        self._clip, self.playing = clip, True

    def run(self, until: float) -> Stretch:
        """Stop sooner if a pin to the sensor changes, or the clip ends."""
        clip, self._clip = self._clip, None
        video = (len(clip.samples), self._step(clip.pclk_hz), clip.sample_on_rise) if clip else ()
        last = max(math.ceil(until * self.bit_hz), self._tick + 1)
        inputs = self.sensor_pulls_sda, self.button
        self._send(_REQUEST.pack(last, _TO_SENSOR, *inputs, *(video or (0, 0, 0))))
        if clip:
            self._send(clip.samples.tobytes())
        self._tick, left, self.xclk_rises, changed, words = self._receive(_REPLY_FIELDS).tolist()
        self.playing = bool(left)
        body = self._receive(changed + words)
        changes = [((c >> 16) / self.bit_hz, c & 0xFFFF) for c in body[:changed].tolist()]
        self.pins = changes[-1][1] if changes else self.pins
        return Stretch(changes, body[changed:].view(np.uint16).reshape(-1, len(LANES)))

    def _start_clocks(self) -> None:
        """A tick is half a period of the serialisers' clock. No faster clock can run."""
        hertz = np.array(self.clocks_hz)
        serial = int(abs(hertz - PIXEL_HZ * SYMBOL_BITS / 2).argmin())
        self.bit_hz = 2 * self.clocks_hz[serial]
        sources = (np.arange(len(hertz)) - 1) // OUTPUTS + 1
        detuning = self._rng.uniform(-_DETUNING, _DETUNING, sources[-1] + 1)
        detuning[sources[serial]] = 0
        oscillators = np.zeros((_CLOCKS, 2), np.uint64)
        oscillators[:, 0] = self._rng.integers(2**64, size=_CLOCKS, dtype=np.uint64)
        for number, frequency in enumerate(hertz * (1 + detuning[sources])):
            oscillators[number, 1] = self._step(frequency) if frequency <= hertz[serial] else 0
        self._send(oscillators.tobytes())

    def _step(self, hertz: float) -> int:
        return round(float(hertz) / self.bit_hz * 2**64)

    def _send(self, content: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(content)
        self._process.stdin.flush()

    def _receive(self, count: int) -> NDArray[np.uint64]:
        assert self._process.stdout
        if len(content := self._process.stdout.read(8 * count)) < 8 * count:
            raise CheckFailed(f"the simulator stopped with status {self._process.wait()}")
        return np.frombuffer(content, np.uint64)


def require_verilator() -> None:
    if not is_installed("verilator"):
        raise InputError(
            "simulating a camera and a screen needs verilator 5.006 or later on the path"
        )


def modelled_primitives(verilog: bytes) -> list[str]:
    return [name for name in _PRIMITIVES if re.search(rb"(?m)^ +%s\b" % name.encode(), verilog)]


def _with_dozing_detector(verilog: bytes) -> bytes:
    """The detector is most of the work, and it is held in reset for half of the time."""

    def doze(instance: re.Match[bytes]) -> bytes:
        clock, running = instance.groups()
        dozer = b"  wire dozing_clock;\n  dozer dozer (%s, %s, dozing_clock);\n" % (clock, running)
        return dozer + instance[0].replace(b"aclk(%s)" % clock, b"aclk(dozing_clock)")

    return _DETECTOR.sub(doze, verilog)


@contextmanager
def powered(
    verilog: bytes, module: str, oscillator_hz: float, seed: int, progress: Progress = silent
) -> Iterator[Bench]:
    """`seed` sets the clocks' phases and errors, and whatever the Verilog leaves uninitialised."""
    verilog, plls = numbered_plls(_with_dozing_detector(verilog))
    source = b"\n".join([verilog, f"`define DESIGN {module}".encode(), BENCH.read_bytes()])
    program = compile_harness(
        source, "bench", [HARNESS], {}, simulator=Simulator.VERILATOR, progress=progress
    )
    command, pipe = [str(program), str(seed)], subprocess.PIPE
    # In a session of its own, so that Ctrl-C reaches only us. It ends when its input does.
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as process:
        yield Bench(process, plls, oscillator_hz, seed)
