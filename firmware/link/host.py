"""The host's end of the serial link: a model and a frame's pixels in, the detector's words out."""

import os
import secrets
import struct
import time
from contextlib import suppress
from typing import Self

import numpy as np
from amaranth.lib import data
from numpy.typing import NDArray

from haarware.errors import InputError
from haarware.firmware.link import packets
from haarware.firmware.link.identity import BoardIdentity, HeldImage, read_identity
from haarware.firmware.link.images import SplitImage
from haarware.firmware.link.packets import BLOCK_BYTES, Kind, Packet
from haarware.firmware.link.port import LinkError, each_rate, open_port, port_errors
from haarware.geometry import Size
from haarware.hdl.lib.words import END_WORD, NO_MODEL
from haarware.hdl.system.slot import ModelSlot
from haarware.media.pictures import Grey
from haarware.model.cascade import Cascade
from haarware.runtime.files import PathLike

# Seconds without a good packet, after which the host repeats itself.
QUIET = 0.2
# A slow board, such as a virtual one, gets time for two blocks more: this many times its start's.
STARTS_IN_TWO_BLOCKS = 10
# Seconds without progress, after which it gives up.
PATIENCE = 4.0
# A compact core starts only once it has the whole frame, and may then be long without a hit.
SCAN_PATIENCE = 120.0
ATTEMPTS = 5
# A board that sends more is broken. A pixel makes about three windows, and a box two words.
_MOST_WORDS_PER_PIXEL = 8
# Ends whatever the board has half received.
_FLUSH = bytes([packets.END])
_IN_A_FRAME = Kind.STATUS, Kind.WORD, Kind.LAST_WORD
_ADVICE = "check the cable, or build with a lower --baud"
_STUCK = "answers, but the {} gets no further; " + _ADVICE
_SILENT = "has stopped answering"

# What stays the same while a board keeps its bitstream.
_Gateware = tuple[BoardIdentity, ModelSlot | None]


class Link:
    """An open port with a board behind it. It finds the board's baud rate by itself.

    A compact core has a `slot`, and `held` is what that held when the board last said. `loads`
    counts the images that were loaded, and `repeats` the times that something was sent again.
    """

    def __init__(self, port: PathLike) -> None:
        self.name, self.loads, self.repeats = os.fspath(port), 0, 0
        self.held: HeldImage | None = None
        self._last_image: SplitImage | None = None
        self._unframer, self._tag = packets.Unframer(), b""
        self._port = open_port(self.name, timeout=QUIET / 4, write_timeout=PATIENCE)
        try:
            with port_errors(self.name):
                self.identity, self.slot = self._search()
        except BaseException as error:
            self.close()
            if isinstance(error, LinkError):  # So far, only the choice of port can be at fault.
                raise InputError(error) from None
            raise

    @property
    def baud(self) -> int:
        return self._port.baudrate

    def close(self) -> None:
        self._port.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def image(
        self, cascade: Cascade, frame: Size, min_size: int | None, max_size: int | None
    ) -> bytes | None:
        """What `run` must load for this model and these frames; None if the board loads nothing."""
        if not self.slot:
            return None
        # The link carries one channel, so the host projects the colours.
        grey = cascade.model_copy(update={"colour": None})
        try:
            return self.slot.image(grey, frame, min_size=min_size, max_size=max_size)
        except InputError as limit:
            raise InputError(f"the board on {self.name} cannot take this model: {limit}") from None

    def load(self, image: bytes | None) -> None:
        """Load an image, if there is one and the board holds another."""
        with port_errors(self.name):
            self._start_with(image)

    def run(self, frame: Grey, image: bytes | None = None) -> NDArray[np.uint64]:
        """The detector's words for a picture of exactly the board's frame size, end word last.

        `image` is loaded first, unless the board holds it.
        """
        blocks = _blocks(frame.tobytes())
        with port_errors(self.name):
            for _ in range(ATTEMPTS):
                quiet = self._start_with(image)
                self._check_frame(frame)
                words = self._exchange(blocks, quiet)
                if words and not _end_word(words).faults & NO_MODEL:
                    return np.frombuffer(b"".join(words), "<u8")
                self.repeats += 1
        raise LinkError(
            f"the board's answer on {self.name} was lost or damaged {ATTEMPTS} times in a row;"
            f" {_ADVICE}"
        )

    def _check_frame(self, frame: Grey) -> None:
        if self.held and not self.held.whole:
            raise InputError(f"the board on {self.name} holds no whole model; load one")
        size = (self.held or self.identity).frame
        if frame.shape[::-1] != size or frame.dtype != np.uint8:
            raise InputError(f"the board on {self.name} takes grey {size} frames")

    def _start_with(self, image: bytes | None) -> float:
        """As `_restart`, for a frame. Only the answer to its start shows that a load was whole."""
        quiet, attempts = self._restart(Kind.START), 0
        if not (image and self.slot):
            return quiet
        last = self._last_image
        wanted = last if last and last.full == image else SplitImage.of(image, self.slot.capacity)
        while not wanted.is_held(self.held):
            if attempts == ATTEMPTS:
                raise LinkError(
                    f"the board on {self.name} did not take the model in {ATTEMPTS} tries;"
                    f" {_ADVICE}"
                )
            quiet = self._restart(Kind.LOAD)
            content = wanted.to_send(last, self.held)
            self._exchange(_blocks(content), quiet, loading=True)
            quiet, attempts = self._restart(Kind.START), attempts + 1
        self._last_image = wanted
        self.loads += attempts > 0
        self.repeats += max(attempts - 1, 0)
        return quiet

    def _receive(self) -> list[Packet]:
        return self._unframer.feed(self._port.read(self._port.in_waiting or 1))

    def _search(self) -> _Gateware:
        # USB adapters otherwise hold a short answer back for 16 ms. Only Linux has this.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)
        rates, deadline = each_rate(self._port, self.name), time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            next(rates)
            if gateware := self._start(Kind.START):
                return gateware
        raise LinkError(
            f"no board answers on {self.name}; is it the right port, and has the board been"
            " programmed with `haarware build --board NAME --program`?"
        )

    def _start(self, purpose: Kind) -> _Gateware | None:
        """Reset the detector. Only what follows the answer with our tag belongs to this start."""
        self._tag = secrets.token_bytes(packets.TAG_BYTES)
        self._port.write(_FLUSH + Packet(purpose, 0, self._tag).framed())
        deadline = time.monotonic() + QUIET
        while time.monotonic() < deadline:
            for kind, _, payload in self._receive():
                if kind == Kind.IDENTITY and payload.startswith(self._tag):
                    try:
                        identity, slot, self.held = read_identity(payload.removeprefix(self._tag))
                    except (ValueError, struct.error):
                        raise LinkError(
                            f"the board on {self.name} was built by another version of Haarware;"
                            " build and program it again"
                        ) from None
                    return identity, slot
        return None

    def _restart(self, purpose: Kind) -> float:
        """Start a frame or a load, and return the seconds of silence that this board may keep."""
        first = asked = time.monotonic()
        while not (gateware := self._start(purpose)):
            self.repeats += 1
            if (asked := time.monotonic()) > first + PATIENCE:
                raise LinkError(f"the board on {self.name} {_SILENT}")
        if gateware != (self.identity, self.slot):
            raise LinkError(f"the board on {self.name} now holds another circuit")
        return min(QUIET + STARTS_IN_TWO_BLOCKS * (time.monotonic() - asked), PATIENCE / 3)

    def _exchange(
        self, blocks: list[bytes], quiet: float, *, loading: bool = False
    ) -> list[bytes] | None:
        """Go-back-N for the blocks. The board keeps no words, so a lost one spoils the frame.

        A frame ends with its end word, and a load once the core has used every block.
        """
        words: list[bytes] = []
        sent = received = used = 0
        most_words = _MOST_WORDS_PER_PIXEL * BLOCK_BYTES * len(blocks)
        if self.slot:  # A border gives a small frame more windows than pixels.
            most_words += 2 * self.slot.capacity.most_hits
        heard = repeated = progressed = time.monotonic()
        while len(words) <= most_words and not (loading and used == len(blocks)):
            if more := blocks[sent : used + packets.BLOCKS_HELD]:
                self._port.write(b"".join(more))
                sent += len(more)
            before = received, used, len(words)
            for kind, number, payload in self._receive():
                if kind not in _IN_A_FRAME or len(payload) != packets.WORD_BYTES:
                    continue
                heard = time.monotonic()
                if number != len(words) % 256:
                    return None
                if kind == Kind.STATUS:
                    tag, now_received, now_used = packets.STATUS.unpack(payload)
                    received += (now_received - received) % 256
                    used += (now_used - used) % 256
                    if tag != self._tag or not used <= received <= len(blocks):
                        return None  # The board has been reset.
                    continue
                words.append(payload)
                if kind == Kind.LAST_WORD:
                    return None if self._lost_many(words) else words
            now = time.monotonic()
            if (received, used, len(words)) != before:
                progressed = now
                continue
            scanning = self.slot and not loading and received == len(blocks)
            if now - heard > PATIENCE or now - progressed > (
                SCAN_PATIENCE if scanning else PATIENCE
            ):
                answers = heard > progressed + quiet and now - heard <= PATIENCE
                trouble = _STUCK.format("load" if loading else "frame") if answers else _SILENT
                raise LinkError(f"the board on {self.name} {trouble}")
            if now - max(heard, repeated) > quiet:
                self._port.write(_FLUSH + Packet(Kind.POLL, 0).framed())
                self.repeats += sent > received
                sent, repeated = received, now
        return None

    def _lost_many(self, words: list[bytes]) -> bool:
        """Packets' numbers wrap, so only the end word's count shows a loss of 256 in a row."""
        missing = _end_word(words).count * (1 + self.identity.sends_boxes) - (len(words) - 1)
        return bool(missing > 0 and missing % 256 == 0)


def _blocks(content: bytes) -> list[bytes]:
    content += bytes(-len(content) % BLOCK_BYTES)
    return [
        Packet(Kind.BLOCK, number, content[start : start + BLOCK_BYTES]).framed()
        for number, start in enumerate(range(0, len(content), BLOCK_BYTES))
    ]


def _end_word(words: list[bytes]) -> data.Const:
    return END_WORD.from_bits(int.from_bytes(words[-1], "little"))
