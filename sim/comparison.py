"""Says in words how a detector's output departs from the reference."""

from collections import Counter, defaultdict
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
        # Behind a camera any given frame may be shed, so none of them counts.
        first = len(frames) if plan.options.camera else 0
        while work.witness is not None and not any(
            map(result_count, expected[first : len(expected) - drawn])
        ):
            names.append(f"frame {len(names)} (added)")
            work.frames.append(work.witness)
            expected.append(reference.expected(work.witness))
        return work

    @property
    def results(self) -> int:
        return sum(map(result_count, self.expected))


def allowed_flags(plan: Plan) -> Flag:
    """A camera does not wait, so an overloaded circuit sheds windows, or leaves a line undrawn."""
    if not plan.options.camera:
        return Flag(0)
    return Flag.SHED | (Flag.TOO_MANY_BOXES if plan.options.overlay else 0)


def read_words(
    words: NDArray[np.uint64], has_boxes: bool, classes: Sequence[str] = ()
) -> tuple[NDArray[np.int32], list[Box] | None]:
    """A frame's hits, or no hits and its boxes, in the order that software gives them."""
    if has_boxes:
        return np.empty((0, 4 + bool(classes)), np.int32), by_score(word_boxes(words[:-1], classes))
    hits = word_hits(words[:-1], with_class=bool(classes))
    level, x, y, *rest = hits.T
    return hits[np.lexsort((*rest, x, y, level))], None


def frame_name(number: int, picture: Picture) -> str:
    return f"frame {number}" + (f" ({picture})" if isinstance(picture, str | Path) else "")


def found_in(results: int, compared: int, noun: str, frames: int) -> str:
    """What a check compared: the `results` of the given frames, or else those of a drawn one."""
    given, noun = counted(frames, "frame"), {"hits": "hit", "boxes": "box"}[noun]
    if results:
        return f"{counted(results, noun)} in {given}"
    return f"{counted(compared, noun)} in a drawn scene, and none in the {given} given"


def named(problems: Iterator[str], name: str) -> list[str]:
    """The first few problems of a frame, each under the frame's name."""
    return [f"{name}: {problem}" for problem in islice(problems, MISMATCHES_PER_FRAME)]


def end_flags(words: NDArray[np.uint64]) -> Flag:
    return Flag(END_WORD.from_bits(int(words[-1])).faults)


def word_differences(
    words: NDArray[np.uint64],
    expected: Expected,
    classes: Sequence[str] = (),
    allowed: int = 0,
) -> Iterator[str]:
    """How a frame's words depart from the reference. Its end word may have the flags `allowed`.

    A frame that is flagged as shed may lack hits, and so its boxes cannot be compared.
    """
    hits, boxes = read_words(words, expected.boxes is not None, classes)
    flags, end = end_flags(words), END_WORD.from_bits(int(words[-1]))
    shed = bool(flags & allowed & Flag.SHED)
    if surplus := flags & ~int(expected.flags | allowed):
        yield f"the end word flags a fault: {surplus.name or int(surplus)}"
    if not shed and (missing := expected.flags & ~int(flags)):
        yield f"the end word does not flag {missing.name}"
    if boxes is None:
        yield from _hit_differences(hits, expected.hits, shed)
    elif len(words) % 2 == 0:
        yield "a box has only one of its two words"
    elif not shed:
        yield from _box_differences(boxes, expected)
    count = result_count(Expected(hits, boxes, flags) if shed else expected)
    if end.count != count or end.reserved:
        yield f"end word: circuit {int(words[-1]):#018x}, reference {count:#018x}"


def _hit_differences(
    hits: NDArray[np.int32], wanted: NDArray[np.int32], shed: bool
) -> Iterator[str]:
    if np.array_equal(hits, wanted):
        return
    found, right = _by_place(hits), _by_place(wanted)
    for level, x, y in sorted(found.keys() | right.keys()):
        sides = [side.get((level, x, y), Counter()) for side in (found, right)]
        if not (sides[0] <= sides[1] if shed else sides[0] == sides[1]):
            circuit, reference = (" and ".join(side.elements()) or "no hit" for side in sides)
            yield f"level {level}, x {x}, y {y}: circuit {circuit}, reference {reference}"


def _by_place(hits: NDArray[np.int32]) -> dict[tuple[int, int, int], Counter[str]]:
    """A network's corrections can bring several hits to one place."""
    places: dict[tuple[int, int, int], Counter[str]] = defaultdict(Counter)
    for level, x, y, score, *kind in hits.tolist():
        places[level, x, y][f"score {score}" + "".join(f" of class {n}" for n in kind)] += 1
    return places


def _box_differences(boxes: list[Box], expected: Expected) -> Iterator[str]:
    # Boxes are equal whatever their classes, but their texts are not.
    sent, wanted = (list(map(repr, side or [])) for side in (boxes, expected.boxes))
    if sent == wanted:
        return
    if Flag.TOO_MANY_HITS in expected.flags:
        yield f"{len(expected.hits):,} hits are too many to group at once; raise --max-hits"
    found, right = Counter(sent), Counter(wanted)
    yield from (f"only the circuit has {box}" for box in found - right)
    yield from (f"only the reference has {box}" for box in right - found)
    if found == right:
        yield "boxes of equal score come in the wrong order"
