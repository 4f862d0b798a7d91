"""Writes a model as a cascade that `cv2.CascadeClassifier` loads."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

from haarware.errors import InputError
from haarware.model.cascade import Cascade
from haarware.model.file import load_model
from haarware.runtime.files import PathLike, write_file
from haarware.runtime.outputs import EXPORT

# OpenCV starts each stage from zero, so to test a floor it must repeat all the stumps that led up
# to it. Keeping only floors this far apart bounds the file at five times the model's stumps.
GROWTH = 4 / 3
# OpenCV chooses its own positions and scores.
NOT_EXPORTED = ("stride", "border", "ranking")


def export_opencv(model: Cascade | PathLike, path: PathLike) -> list[int]:
    """Write the XML file, and return the number of stumps in each of its stages.

    An earlier export is replaced, but no other file.
    """
    cascade = load_model(model)
    write_file(path, opencv_text(cascade), EXPORT)
    return [len(stage) for stage in _stages(cascade)]


def opencv_text(cascade: Cascade) -> str:
    lost = [words for name, words in cascade.extensions.items() if name not in NOT_EXPORTED]
    if lost:
        raise InputError(
            f"an export cannot hold {' or '.join(lost)}; export `face-cascade`, or a model "
            "from `train --no-network` without `--colour`"
        )
    stumps, stages = cascade.stumps, list(_stages(cascade))
    root = Element("opencv_storage")
    for name, note in cascade.notes.items():
        root.append(Comment(_comment(f"{name}: {note}")))
    head = _add(root, "cascade")
    head.set("type_id", "opencv-cascade-classifier")
    _add(head, "stageType", "BOOST")
    _add(head, "featureType", "HAAR")
    _add(head, "height", cascade.window.height)
    _add(head, "width", cascade.window.width)
    _add(_add(head, "stageParams"), "maxWeakCount", max(map(len, stages)))
    _add(_add(head, "featureParams"), "maxCatCount", 0)
    _add(head, "stageNum", len(stages))

    unit = 2 ** (cascade.threshold_shift + cascade.contrast_shift)
    stage_list = _add(head, "stages")
    for numbers in stages:
        floor = stumps[numbers[-1]].floor
        assert floor is not None
        stage = _add(stage_list, "_")
        _add(stage, "maxWeakCount", len(numbers))
        _add(stage, "stageThreshold", floor - 0.5)
        weak_list = _add(stage, "weakClassifiers")
        for number in numbers:
            weak = _add(weak_list, "_")
            _add(weak, "internalNodes", 0, -1, number, f"{stumps[number].threshold / unit:.16e}")
            _add(weak, "leafValues", *map(float, stumps[number].votes))

    features = _add(head, "features")
    for stump in stumps:
        rects = _add(_add(features, "_"), "rects")
        for *place, weight in stump.rects:
            _add(rects, "_", *place, float(weight))
    indent(root)
    return f'<?xml version="1.0"?>\n{tostring(root, encoding="unicode")}\n'


def _stages(cascade: Cascade) -> Iterator[range]:
    """Yield the numbers of the stumps in each of OpenCV's stages."""
    ends, count = [], 0
    for stage in cascade.stages:
        if count and not stage.carry:
            ends.append(count)
        count += len(stage.stumps)
    stumps = cascade.stumps
    for first, last in zip([0, *ends], [*ends, count], strict=True):
        tested = 0
        for length in range(1, last - first):
            spaced = tested * GROWTH <= length <= (last - first) / GROWTH
            if spaced and stumps[first + length - 1].floor is not None:
                yield range(first, first + length)
                tested = length
        yield range(first, last)


def _add(parent: Element, tag: str, *values: object) -> Element:
    child = SubElement(parent, tag)
    child.text = " ".join(map(str, values))
    return child


def _comment(text: str) -> str:
    """Text that cannot end its comment, or hold a character that XML forbids."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return f" {re.sub('-(?=-)', '- ', printable)} "
