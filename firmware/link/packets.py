"""The bytes on the wire, as docs/boards.md describes them.

A packet is its kind, a number, a payload and their CRC-32, framed as in SLIP (RFC 1055).
"""

import enum
import struct
import zlib
from typing import NamedTuple

from haarware.geometry import Size

BAUD_RATES = (3_000_000, 2_000_000, 1_000_000, 921_600, 115_200)
END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE = 0xC0, 0xDB, 0xDC, 0xDD
HEADER_BYTES, CHECKSUM_BYTES, TAG_BYTES, WORD_BYTES = 2, 4, 4, 8
# Pixels and images travel in blocks, and the board holds this many: 16 kbit.
BLOCK_BYTES, BLOCKS_HELD = 256, 8
# The start's tag, and the blocks that the board has received and used, modulo 256.
STATUS = struct.Struct("<4sBBxx")
# A start bit, eight of data and a stop bit.
_BITS_PER_BYTE = 10
_LONGEST_FRAMED = 2 * (HEADER_BYTES + BLOCK_BYTES + CHECKSUM_BYTES)


def link_frames_per_second(frame: Size, baud: int) -> float:
    """What the wire allows, if all byte values are equally common."""
    blocks = -(-frame.width * frame.height // BLOCK_BYTES)
    # Two of the 256 values take two bytes, and one more ends the packet.
    framed = (HEADER_BYTES + BLOCK_BYTES + CHECKSUM_BYTES) * (1 + 2 / 256) + 1
    return baud / (_BITS_PER_BYTE * blocks * framed)


class Kind(enum.IntEnum):
    """The host sends the first three and the last, and the board the others."""

    START = 1
    BLOCK = 2
    POLL = 3
    IDENTITY = 4
    STATUS = 5
    WORD = 6
    LAST_WORD = 7
    LOAD = 8


class Packet(NamedTuple):
    kind: int
    number: int
    payload: bytes = b""

    def framed(self) -> bytes:
        body = bytes([self.kind, self.number % 256]) + self.payload
        body += zlib.crc32(body).to_bytes(CHECKSUM_BYTES, "little")
        body = body.replace(bytes([ESCAPE]), bytes([ESCAPE, ESCAPED_ESCAPE]))
        return body.replace(bytes([END]), bytes([ESCAPE, ESCAPED_END])) + bytes([END])


class Unframer:
    """Finds the intact packets in bytes that come in pieces."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, received: bytes) -> list[Packet]:
        *finished, unfinished = (self._unfinished + received).split(bytes([END]))
        self._unfinished = unfinished[: _LONGEST_FRAMED + 1]
        packets = []
        for framed in finished:
            whole = framed.replace(bytes([ESCAPE, ESCAPED_END]), bytes([END]))
            whole = whole.replace(bytes([ESCAPE, ESCAPED_ESCAPE]), bytes([ESCAPE]))
            body, checksum = whole[:-CHECKSUM_BYTES], whole[-CHECKSUM_BYTES:]
            if len(body) >= HEADER_BYTES and zlib.crc32(body) == int.from_bytes(checksum, "little"):
                packets.append(Packet(body[0], body[1], body[HEADER_BYTES:]))
        return packets
