"""How much of an image a compact core must be sent, given the one that it holds.

Another size of frame or of object changes an image's header and program, but not its model words,
which are most of it. An image that has none leaves the core's as they are.
"""

from typing import NamedTuple, Self

import numpy as np

from haarware.firmware.link.identity import HeldImage
from haarware.hdl.detector.compact.capacity import WORD_BITS, Capacity
from haarware.hdl.detector.compact.image import ModelImage
from haarware.hdl.detector.compact.ports import IMAGE_HEADER

_WORD_BYTES, _HEADER_BYTES = WORD_BITS // 8, IMAGE_HEADER.size // 8


class SplitImage(NamedTuple):
    """`short` does for the `full` image, in a core that has its `model` words already."""

    full: bytes
    short: bytes
    model: bytes

    @classmethod
    def of(cls, image: bytes, capacity: Capacity) -> Self:
        fields = IMAGE_HEADER.from_bits(int.from_bytes(image[:_HEADER_BYTES], "little"))
        header = {name: fields[name] for name, _ in IMAGE_HEADER} | {"model_words": 0}
        program = np.frombuffer(image, "<u4", capacity.program_words, _HEADER_BYTES)
        short = ModelImage(capacity, header, program.tolist(), model=[], stages=[])
        return cls(image, bytes(short), image[_HEADER_BYTES + program.nbytes : -_WORD_BYTES])

    def is_held(self, held: HeldImage | None) -> bool:
        """An image's last word is its checksum. That of `short` covers the model's hash."""
        checksums = (
            int.from_bytes(way[-_WORD_BYTES:], "little") for way in (self.full, self.short)
        )
        return bool(held and held.whole and held.checksum in checksums)

    def to_send(self, earlier: "SplitImage | None", held: HeldImage | None) -> bytes:
        """`held` must be from the answer to this very load, or a loss of power could go unseen.

        After that answer, a board that loses power takes no blocks.
        """
        has_model = earlier and earlier.model == self.model and earlier.is_held(held)
        return self.short if has_model else self.full
