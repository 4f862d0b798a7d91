"""Compares a board, real or virtual, with the reference."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from haarware.errors import InputError
from haarware.firmware.link.host import Link
from haarware.firmware.link.packets import Identity
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.system.reference import Reference
from haarware.media.pictures import Picture
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent
from haarware.sim.comparison import fitted_frames, named, word_differences


@dataclass(frozen=True)
class BoardVerification:
    """`results` counts the board's hits, or its boxes; `repeats`, what the link sent again."""

    frames: int
    fitted: int
    sends_boxes: bool
    results: int
    frames_per_second: float
    repeats: int
    mismatches: list[str]

    @property
    def bit_exact(self) -> bool:
        return not self.mismatches


def verify_board(
    design: Design | PathLike,
    pictures: Sequence[Picture],
    port: PathLike,
    *,
    progress: Progress = silent,
) -> BoardVerification:
    """Send pictures, fitted to the frame, to the board that was built from a folder."""
    design = open_design(design)
    plan = design_plan(design)
    sizes, frames = fitted_frames(plan, pictures)
    reference, mismatches, results, seconds = Reference(plan), [], 0, 0.0
    with Link(port) as link:
        if link.identity != Identity.of(design):
            raise InputError(
                f"the board on {link.name} was not built from {design.verilog_path}: it takes"
                f" {link.identity.frame} frames, with the model {link.identity.model_hash:08x}"
            )
        for number, frame in enumerate(frames):
            progress("Sending frames", number, len(frames))
            start = time.perf_counter()
            words = link.run(frame)
            seconds += time.perf_counter() - start
            results += (len(words) - 1) // (1 + plan.options.boxes)
            problems = word_differences(words, reference.expected(frame))
            mismatches += named(problems, number, pictures[number])
    fitted = sum(size != plan.frame for size in sizes)
    pace = len(frames) / seconds
    return BoardVerification(
        len(frames), fitted, plan.options.boxes, results, pace, link.repeats, mismatches
    )
