"""Simulates any circuit that `generate` wrote, and compares it with its reference."""

import os
from collections.abc import Sequence
from typing import Unpack

from haarware.hdl.output.design import RECOGNISER, Design, open_design
from haarware.media.pictures import Picture, find_pictures
from haarware.runtime.files import PathLike
from haarware.runtime.keywords import spelt_out
from haarware.sim import detector, recogniser
from haarware.sim.bench import BenchKeywords


@spelt_out
def verify(
    design: Design | PathLike,
    pictures: Sequence[Picture] | PathLike,
    **keywords: Unpack[BenchKeywords],
) -> detector.Verification | recogniser.FaceVerification:
    """Send a detector frames, or a recogniser faces. A path among them may be a folder.

    `stalls` pauses both ports at random. `waves` names a VCD file to write. `netlist` simulates
    what synthesis makes of the Verilog instead. Up to `threads` simulators share a long run.
    """
    design = open_design(design)
    check = recogniser.verify if design.report.kind == RECOGNISER else detector.verify
    return check(design, listed(pictures), **keywords)


def listed(pictures: Sequence[Picture] | PathLike) -> list[Picture]:
    """The pictures, with those in a folder in its place."""
    given = [pictures] if isinstance(pictures, str | os.PathLike) else pictures
    return [
        found
        for picture in given
        for found in (
            find_pictures([picture]) if isinstance(picture, str | os.PathLike) else [picture]
        )
    ]
