"""What a board says of itself after each start, as docs/boards.md describes it."""

import struct
import zlib
from typing import NamedTuple, Self

from haarware.geometry import Size
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.detector.options import MAX_FRAME_SIDE
from haarware.hdl.output.design import Design
from haarware.hdl.system.slot import SLOT_BYTES, ModelSlot
from haarware.model.file import model_hash

VERSION = 1
IDENTITY = struct.Struct("<BIIHHHHII")
# A compact core's identity goes on with its `ModelSlot`, and then this.
HELD_IMAGE = struct.Struct("<?IHH")


class BoardIdentity(NamedTuple):
    """What a board's circuit was generated for. Zero stands for no size limit, or no grouping."""

    version: int
    circuit_hash: int
    model_hash: int
    width: int
    height: int
    min_size: int
    max_size: int
    hit_capacity: int
    min_score: int

    @classmethod
    def of(cls, design: Design) -> Self:
        plan = design_plan(design)
        options = plan.options
        return cls(
            VERSION,
            # Version control may change line ends, which makes no other circuit.
            zlib.crc32(design.verilog().replace(b"\r\n", b"\n")),
            model_hash(plan.cascade),
            *plan.frame,
            options.min_size or 0,
            min(options.max_size or 0, 0xFFFF),
            options.hit_capacity * options.boxes,
            plan.least_score,
        )

    @property
    def frame(self) -> Size:
        return Size(self.width, self.height)

    @property
    def sends_boxes(self) -> bool:
        return self.hit_capacity > 0


class HeldImage(NamedTuple):
    """What a compact core has been loaded with. Unless it is `whole`, the rest means nothing."""

    whole: bool
    checksum: int
    width: int
    height: int

    @property
    def frame(self) -> Size:
        return Size(self.width, self.height)


def read_identity(fields: bytes) -> tuple[BoardIdentity, ModelSlot | None, HeldImage | None]:
    """Raises `ValueError` or `struct.error` unless a board of this version could have sent them."""
    identity = BoardIdentity(*IDENTITY.unpack_from(fields))
    possible = all(0 < side <= MAX_FRAME_SIDE for side in identity.frame)
    if identity.version != VERSION or not possible:
        raise ValueError(identity)
    if not (rest := fields[IDENTITY.size :]):
        return identity, None, None
    slot = ModelSlot.unpack(rest[:SLOT_BYTES])
    if slot.capacity.frame != identity.frame or bool(slot.grouper) != identity.sends_boxes:
        raise ValueError(slot)
    return identity, slot, HeldImage(*HELD_IMAGE.unpack(rest[SLOT_BYTES:]))
