"""The kinds of file that Haarware writes, and how it knows an earlier one from a user's file.

A file is known by its structure from the first byte on, never by its name or by a word in it.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# What pictures and videos carry in their metadata.
COPY_SIGNATURE = "Haarware copy"
PLOT_SIGNATURE = "Haarware evaluate"
REPORT_SIGNATURE = "Haarware train"

_END_BYTES = 1 << 20
_MAX_JSON_BYTES = 64 << 20


class Output(NamedTuple):
    """`what` completes "... exists and is not". Only its owner may read a `private` file."""

    what: str
    recognises: Callable[[Path], bool]
    private: bool = False


def begins(*patterns: bytes) -> Callable[[Path], bool]:
    """Match a regular expression from a file's first byte. A large file's middle is left out."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            start = file.read(_END_BYTES)
            file.seek(max(len(start), path.stat().st_size - _END_BYTES))
            ends = start + file.read()
        return any(re.match(pattern, ends, re.DOTALL) for pattern in patterns)

    return recognises


def _is_model(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fields = json.loads(file.read(_MAX_JSON_BYTES))
    except (ValueError, RecursionError):
        return False
    return (
        isinstance(fields, dict)
        and fields.get("format") == "haarware-cascade"
        and isinstance(fields.get("stages"), list)
    )


def _png(signature: str) -> bytes:
    return rb"\x89PNG.*?tEXtSoftware\0" + signature.encode()


MODEL = Output("a Haarware model", _is_model)
CHECKPOINT = Output("a training checkpoint", begins(rb'\{"fingerprint":"[0-9a-f]{64}"'))
TRAINING_REPORT = Output("a training report", begins(_png(REPORT_SIGNATURE)))
# The header is the ZIP's first member, so even a gallery that was cut short is known.
GALLERY = Output("a gallery", begins(rb"PK\x03\x04.{26}gallery\.json"), private=True)
# Only an export has nothing but whole numbers in its leaves.
_WHOLE_LEAVES = rb"(?=.*<leafValues>)(?!.*<leafValues>(?!-?\d+\.0( -?\d+\.0)+<))"
EXPORT = Output(
    "a cascade that Haarware exported",
    begins(rb"(<\?xml[^>]*>\s*)?<opencv_storage>" + _WHOLE_LEAVES),
)
TABLE = Output(
    "a table that `detect` wrote", begins(rb"image,x,y,width,height,score,frame(,class)?\r?\n")
)
PICTURE_COPY = Output("a copy that Haarware made", begins(_png(COPY_SIGNATURE)))
VIDEO_COPY = Output(
    "a copy that Haarware made", begins(rb".{4}ftyp.*\xa9cmt.{16}" + COPY_SIGNATURE.encode())
)
PLOT = Output(
    "a plot that `evaluate` drew",
    begins(
        _png(PLOT_SIGNATURE),
        rb"\xff\xd8.*?\xff\xfe.." + PLOT_SIGNATURE.encode(),
        rb"<\?xml.*?<dc:title>%s</dc:title>" % PLOT_SIGNATURE.encode(),
        rb"%%PDF.*/Creator\s\(%s\)" % PLOT_SIGNATURE.encode(),
    ),
)
WAVES = Output("a waveform that `verify` wrote", begins(rb"\$comment Haarware verify \$end\n"))
# For places that only Haarware writes to: its cache, and `build` in a circuit's folder.
OWN_FILE = Output("a file of Haarware's", lambda path: True)
