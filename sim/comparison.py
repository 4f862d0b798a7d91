"""Says in words how a detector's output departs from the reference."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.grouping import Box
from haarware.hdl.detector.scenes import fit
from haarware.hdl.lib.words import END_WORD, word_hits
from haarware.hdl.output.witness import find_witness, result_count
from haarware.hdl.system.plan import Plan
from haarware.hdl.system.reference import Expected, Reference
from haarware.hdl.video.words import Flag, by_score, word_boxes
from haarware.media.pictures import Picture, as_grey, as_image
from haarware.sim.outcome import counted

MISMATCHES_PER_FRAME = 10


def fitted_frames(
    plan: Plan, pictures: Sequence[Picture], *, colour: bool = False
) -> tuple[list[Size], list[NDArray[np.uint8]]]:
    """Each picture's own size, and the picture fitted to the frame."""
    if not pictures:
        raise InputError("there are no pictures to verify with")
    sizes, frames = [], []
    for picture in pictures:
        pixels = np.asarray(as_image(picture).convert("RGB")) if colour else as_grey(picture)
        if not pixels.size:
            raise InputError("an empty picture cannot be fitted to the frame")
        sizes.append(Size(*pixels.shape[1::-1]))
        frames.append(fit(pixels, plan.frame))
    return sizes, frames


class Exercise(NamedTuple):
    """The frames of a check, with their names: the given ones first, and then any that it adds.

    `witness` is a frame that has results, if one was given or could be drawn.
    """

    names: list[str]
    frames: list[NDArray[np.uint8]]
    expected: list[Expected]
    witness: NDArray[np.uint8] | None

    @classmethod
    def of(
        cls,
        plan: Plan,
        pictures: Sequence[Picture],
        frames: list[NDArray[np.uint8]],
        *,
        drawn: bool = False,
    ) -> "Exercise":
        """Add what it takes to see results leave the circuit, and if `drawn`, on the next frame."""
        reference = Reference(plan)
        names = [frame_name(number, picture) for number, picture in enumerate(pictures)]
        expected = [reference.expected(frame) for frame in frames]
        work = cls(names, [*frames], expected, find_witness(plan, frames))
        while work.witness is not None and not any(
            map(result_count, expected[: len(expected) - drawn])
        ):
            names.append(f"frame {len(names)} (added)")
            work.frames.append(work.witness)
            expected.append(reference.expected(work.witness))
        return work

    @property
    def results(self) -> int:
        return sum(map(result_count, self.expected))


def read_words(
    words: NDArray[np.uint64], has_boxes: bool
) -> tuple[NDArray[np.int32], list[Box] | None]:
    """A frame's hits, or no hits and its boxes, in the order that software gives them."""
    if has_boxes:
        return np.empty((0, 4), np.int32), by_score(word_boxes(words[:-1]))
    hits = word_hits(words[:-1])
    return hits[np.lexsort((hits[:, 1], hits[:, 2], hits[:, 0]))], None


def frame_name(number: int, picture: Picture) -> str:
    return f"frame {number}" + (f" ({picture})" if isinstance(picture, str | Path) else "")


def found_in(results: int, compared: int, noun: str, frames: int) -> str:
    """What a check compared: the `results` of the given frames, or else those of a drawn one."""
    given = counted(frames, "frame")
    if results:
        return f"{results:,} {noun} in {given}"
    return f"{compared:,} {noun} in a drawn scene, and none in the {given} given"


def named(problems: Iterator[str], name: str) -> list[str]:
    """The first few problems of a frame, each under the frame's name."""
    return [f"{name}: {problem}" for problem in islice(problems, MISMATCHES_PER_FRAME)]


def word_differences(words: NDArray[np.uint64], expected: Expected) -> Iterator[str]:
    hits, boxes = read_words(words, expected.boxes is not None)
    if boxes is None or expected.boxes is None:
        problems = _hit_differences(hits, expected.hits)
        yield from _with_end_word(problems, int(words[-1]), len(expected.hits), expected.flags)
        return
    if len(words) % 2 == 0:
        yield "a box has only one of its two words"
    problems = _box_differences(boxes, expected.boxes, expected)
    yield from _with_end_word(problems, int(words[-1]), len(expected.boxes), expected.flags)


def _with_end_word(problems: Iterator[str], word: int, count: int, flags: Flag) -> Iterator[str]:
    end = END_WORD.from_bits(word)
    if surplus := end.faults & ~int(flags):
        yield f"the end word flags a fault: {Flag(surplus).name or surplus}"
    if missing := flags & ~end.faults:
        yield f"the end word does not flag {missing.name}"
    yield from problems
    if end.count != count or end.reserved:
        yield f"end word: circuit {word:#018x}, reference {count:#018x}"


def _hit_differences(hits: NDArray[np.int32], wanted: NDArray[np.int32]) -> Iterator[str]:
    if np.array_equal(hits, wanted):
        return
    found: dict[tuple[int, ...], list[int]] = {}
    for *place, score in hits.tolist():
        found.setdefault(tuple(place), []).append(score)
    expected = {tuple(place): [score] for *place, score in wanted.tolist()}
    for level, x, y in sorted(found.keys() | expected.keys()):
        scores = [side.get((level, x, y), []) for side in (found, expected)]
        if scores[0] != scores[1]:
            circuit, reference = (
                " and ".join(f"score {score}" for score in side) or "no hit" for side in scores
            )
            yield f"level {level}, x {x}, y {y}: circuit {circuit}, reference {reference}"


def _box_differences(boxes: list[Box], wanted: list[Box], expected: Expected) -> Iterator[str]:
    if boxes == wanted:
        return
    if Flag.TOO_MANY_HITS in expected.flags:
        yield f"{len(expected.hits):,} hits are too many to group at once; raise --max-hits"
    found, right = Counter(boxes), Counter(wanted)
    yield from (f"only the circuit has {box}" for box in found - right)
    yield from (f"only the reference has {box}" for box in right - found)
    if found == right:
        yield "boxes of equal score come in the wrong order"
