"""Whether a video file ends where its container says. FFmpeg stops at a cut without an error."""

import os
import re
from pathlib import Path
from typing import IO

MATROSKA, MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", 0x18538067
MP4_STARTS = (b"ftyp", b"styp", b"moov", b"mdat", b"wide", b"free")
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
PROGRAM_START = b"\0\0\1"
# Bytes in a transport stream's packet, and before its sync byte.
TRANSPORT_PACKETS = ((188, 0), (192, 4), (204, 0))


def is_cut_off(path: Path) -> bool:
    with path.open("rb") as file:
        size, start = os.fstat(file.fileno()).st_size, file.read(4096)
        if start[4:8] in MP4_STARTS:
            return _mp4_end(file, size) > size
        if start.startswith(MATROSKA):
            return _matroska_end(file, size) > size
        if start.startswith(b"RIFF"):
            return _riff_end(file, size) > size
        if start.startswith(b"FLV"):
            return not _ends_with_flv_tag(file, size)
        if start.startswith(PROGRAM_START + b"\xba"):
            return not _ends_with_program_packet(_read(file, max(size - 2**17, 0), 2**17))
        if start.startswith(b"\xff\xd8"):  # JPEG pictures, one after another.
            return b"\xff\xd9" not in _read(file, max(size - 4096, 0), 4096).rstrip(b"\0")[-64:]
    if start.startswith(b"\x30\x26\xb2\x75") and (at := start.find(ASF_FILE_PROPERTIES)) > 0:
        return int.from_bytes(start[at + 40 : at + 48], "little") > size
    for length, offset in TRANSPORT_PACKETS:
        if start[offset::length][:4] == b"GGGG":
            return size % length != 0
    return False


def _read(file: IO[bytes], at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


def _mp4_end(file: IO[bytes], size: int) -> int:
    at = 0
    while at + 8 <= size:
        header = _read(file, at, 16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        length = int.from_bytes(header[8:]) if length == 1 else length
        # A length of 0 runs to the file's end, and phones append notes that are no boxes.
        if length < 8 or (at + length > size and kind not in (b"mdat", b"moof", b"moov")):
            return size
        at += length
    return at


def _riff_end(file: IO[bytes], size: int) -> int:
    at = 0
    while at < size and (header := _read(file, at, 8)).startswith(b"RIFF"):
        length = int.from_bytes(header[4:], "little")
        if length == 2**32 - 1:  # Written to a pipe.
            return size
        at += at % 2 + 8 + length
    return at


def _matroska_end(file: IO[bytes], size: int) -> int:
    """Elements of unknown length, as live recordings have, are entered rather than skipped."""
    at = 0
    while at < size:
        header = _read(file, at, 12).ljust(13, b"\0")
        name_bytes = 9 - header[0].bit_length()
        length_bytes = 9 - header[name_bytes].bit_length()
        if name_bytes > 4 or length_bytes > 8:
            return size + 1
        unknown = (1 << 7 * length_bytes) - 1
        length = int.from_bytes(header[name_bytes : name_bytes + length_bytes]) & unknown
        at += name_bytes + length_bytes
        if length != unknown:
            at += length
            if int.from_bytes(header[:name_bytes]) == MATROSKA_SEGMENT:
                break
    return at


def _ends_with_flv_tag(file: IO[bytes], size: int) -> bool:
    """A tag has a header of 11 bytes that gives its length, and that length again after it."""
    length = int.from_bytes(_read(file, max(size - 4, 0), 4))
    return length < size - 4 and int.from_bytes(_read(file, size - length - 3, 3)) == length - 11


def _ends_with_program_packet(tail: bytes) -> bool:
    """An MPEG program stream ends with its end code or a whole packet, and perhaps padding."""
    data = len(tail.rstrip(b"\0\xff"))
    starts = (match.end() for match in re.finditer(PROGRAM_START + b"[\xbb-\xff]", tail))
    ends = (at + 2 + int.from_bytes(tail[at : at + 2]) for at in starts)
    return PROGRAM_START + b"\xb9" in tail or any(data <= end <= len(tail) for end in ends)
