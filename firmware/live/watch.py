"""The host's end of a live board's serial port: bytes in, each frame's boxes out."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from serial import Serial

from haarware.errors import InputError
from haarware.firmware.link.packets import Packet, Unframer
from haarware.firmware.link.port import LinkError, each_rate, open_port, port_errors
from haarware.firmware.live.packets import END_PAYLOAD, WORD_PAYLOAD, LiveKind
from haarware.grouping import Box
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.lib.words import END_WORD
from haarware.hdl.output.design import REPORT, open_design
from haarware.hdl.video.words import Flag, by_score, word_boxes
from haarware.model.cascade import Cascade
from haarware.model.file import load_model, model_hash
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent

# A board is seldom silent for 0.4 s: with no frames, it says so.
SECONDS_AT_A_RATE = 0.6
# Seconds without a good packet, after which the host gives up.
PATIENCE = 4.0
# Far more than a frame can have.
MOST_WORDS = 2**20
_BROKEN = Flag.SHORT_LINE | Flag.LONG_LINE | Flag.EARLY_START | Flag.OVERFLOW


class LiveFrame(NamedTuple):
    """`number` counts the board's frames. One whose video was broken has `flags` and no boxes."""

    number: int
    boxes: list[Box]
    flags: Flag


class FrameReader:
    """Finds the frames that arrived whole. Bytes may start anywhere, and be lost or damaged.

    `heard` counts the board's intact packets. `sensor_answers` is None until the board has said
    the same twice with no frame between: its first word is of the sensor as it was before.
    """

    def __init__(self, cascade: Cascade) -> None:
        self.classes, self.model_hash = cascade.classes, model_hash(cascade)
        self.heard = 0
        self.sensor_answers: bool | None = None
        self._last_news: bool | None = None
        self._unframer, self._frame, self._words = Unframer(), -1, list[int]()

    def feed(self, received: bytes) -> list[LiveFrame]:
        frames = (self._take(packet) for packet in self._unframer.feed(received))
        return [frame for frame in frames if frame]

    def _take(self, packet: Packet) -> LiveFrame | None:
        kind, number, payload = packet
        if kind == LiveKind.NO_FRAMES and not payload:
            if self._last_news == bool(number):
                self.sensor_answers = self._last_news
            self.heard, self._last_news = self.heard + 1, bool(number)
        layout = {int(LiveKind.WORD): WORD_PAYLOAD, int(LiveKind.END): END_PAYLOAD}.get(kind)
        if not layout or len(payload) != layout.size:
            return None
        self.heard, self.sensor_answers, self._last_news = self.heard + 1, None, None
        frame, word, *held = layout.unpack(payload)
        if held and held[0] != self.model_hash:
            raise InputError(
                f"the board holds another model: its hash is {held[0]:08x},"
                f" not {self.model_hash:08x}"
            )
        words = self._words
        if frame != self._frame or number != len(words) % 256 or len(words) > MOST_WORDS:
            # What came before is spoilt. Unless this is a first word, the count will not tally.
            self._frame, self._words = frame, (words := [])
            if number:
                return None
        if kind == LiveKind.WORD:
            words.append(word)
            return None
        end, self._words = END_WORD.from_bits(word), []
        if 2 * end.count != len(words):
            return None
        boxes = [] if end.faults & _BROKEN else word_boxes(np.array(words, np.uint64), self.classes)
        return LiveFrame(frame, by_score(boxes), Flag(end.faults))


def watched_model(model: Cascade | PathLike) -> Cascade:
    """A model, or the one in a generated folder."""
    if not isinstance(model, Cascade) and (Path(model) / REPORT).exists():
        return design_plan(open_design(model)).cascade
    return load_model(model)


def watch(
    model: Cascade | PathLike, port: PathLike, *, progress: Progress = silent
) -> Iterator[LiveFrame]:
    """The frames of the live board on `port`, for ever. It finds the baud rate by itself.

    `model` is the board's model, or the folder that it was built from. While the board has no
    frames, `progress` is told why.
    """
    reader, name = FrameReader(watched_model(model)), os.fspath(port)
    with open_port(name, timeout=SECONDS_AT_A_RATE / 10) as line, port_errors(name):
        yield from _search(reader, line, name)
        last_heard, said = time.monotonic(), None
        while time.monotonic() < last_heard + PATIENCE:
            heard = reader.heard
            yield from reader.feed(line.read(line.in_waiting or 1))
            if reader.heard != heard:
                last_heard = time.monotonic()
            if reader.sensor_answers not in (said, None):
                trouble = "sends no whole frames" if reader.sensor_answers else "does not answer"
                progress(f"The camera {trouble}; waiting for it")
            said = reader.sensor_answers
    raise LinkError(f"the board on {name} has stopped sending")


def _search(reader: FrameReader, line: Serial, name: str) -> Iterator[LiveFrame]:
    """Try each rate until a packet is intact."""
    rates, deadline = each_rate(line, name), time.monotonic() + PATIENCE
    while not reader.heard:
        if time.monotonic() > deadline:
            raise InputError(
                f"no live board sends on {name}; is it the right port, and has the board been"
                " programmed with `haarware build --board NAME --camera NAME --program`?"
            )
        next(rates)
        until = time.monotonic() + SECONDS_AT_A_RATE
        while not reader.heard and time.monotonic() < until:
            yield from reader.feed(line.read(line.in_waiting or 1))
