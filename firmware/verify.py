"""Compares a board, real or virtual, with the reference."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from haarware.errors import InputError
from haarware.firmware.link.host import Link
from haarware.firmware.link.identity import BoardIdentity
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.output.witness import nothing_compared
from haarware.media.pictures import Picture
from haarware.reference.colour import as_channel
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent
from haarware.sim.comparison import Exercise, fitted_frames, found_in, named, word_differences
from haarware.sim.outcome import Outcome, counted
from haarware.sim.verify import listed


@dataclass(frozen=True)
class BoardVerification(Outcome):
    """`results` counts the board's hits, or its boxes, and `compared` those of added frames too.

    `repeats` counts what the link sent again. `reloaded` says that the board held another model.
    """

    port: str
    frames: int
    fitted: int
    sends_boxes: bool
    results: int
    frames_per_second: float
    repeats: int
    mismatches: list[str]
    compared: int
    reloaded: bool = False

    def as_json(self) -> dict[str, object]:
        keys = (
            "port",
            "bit_exact",
            "frames",
            "compared",
            "frames_per_second",
            "repeats",
            "reloaded",
            "mismatches",
        )
        return {self._noun: self.results, **{key: getattr(self, key) for key in keys}}

    def summary(self) -> str:
        found = found_in(self.results, self.compared, self._noun, self.frames)
        return (
            f"bit-exact: {found}, from the board on {self.port}\n"
            f"{self.frames_per_second:.2f} frames per second; {self.repeats} repeats"
        )

    def remarks(self) -> list[str]:
        fitted = f"Fitted {self.fitted} of {counted(self.frames, 'picture')} to the board's frame"
        reloaded = "Loaded the folder's model and frame size back onto the board"
        return [fitted] * bool(self.fitted) + [reloaded] * self.reloaded

    @property
    def _noun(self) -> str:
        return "boxes" if self.sends_boxes else "hits"


def verify_board(
    design: Design | PathLike,
    pictures: Sequence[Picture] | PathLike,
    port: PathLike,
    *,
    progress: Progress = silent,
) -> BoardVerification:
    """Send pictures, fitted to the frame, to the board that was built from a folder."""
    design = open_design(design)
    plan, pictures = design_plan(design), listed(pictures)
    sizes, frames = fitted_frames(plan, pictures, colour=bool(plan.cascade.colour))
    work, mismatches, results, seconds = Exercise.of(plan, pictures, frames), [], 0, 0.0
    with Link(port) as link:
        if link.identity != BoardIdentity.of(design):
            raise InputError(
                f"the board on {link.name} was not built from {design.verilog_path}: it takes"
                f" {link.identity.frame} frames, with the model {link.identity.model_hash:08x}"
            )
        image = link.image(plan.cascade, plan.frame, plan.options.min_size, plan.options.max_size)
        link.load(image)
        for number, frame in enumerate(work.frames):
            progress("Sending frames", number, len(work.frames))
            start = time.perf_counter()
            words = link.run(as_channel(frame, plan.cascade.colour), image)
            seconds += time.perf_counter() - start
            if number < len(frames):
                results += (len(words) - 1) // (1 + plan.options.boxes)
            problems = word_differences(words, work.expected[number], plan.cascade.classes)
            mismatches += named(problems, work.names[number])
    if not work.results:
        mismatches.append(nothing_compared(plan))
    fitted = sum(size != plan.frame for size in sizes)
    pace = len(work.frames) / seconds
    return BoardVerification(
        str(port),
        len(frames),
        fitted,
        plan.options.boxes,
        results,
        pace,
        link.repeats,
        mismatches,
        work.results,
        link.loads > 0,
    )
