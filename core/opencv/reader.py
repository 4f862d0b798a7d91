"""Reads OpenCV's Haar cascades, in the old or the new XML format, into the integer model."""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from haarware.geometry import Size
from haarware.model.cascade import MAX_HIT_SCORE, Cascade, Rect, Stage, Stump

# OpenCV skips windows whose standard deviation is at most this, and eases each stage's threshold.
MIN_DEVIATION = 10
STAGE_TOLERANCE = 1e-5

THRESHOLD_SHIFT = 20
VOTE_BITS = 16
# A hit scores this, plus its margin in the last stage in sixteenths of the largest vote.
SCORE_BASE = 16
MIN_NEIGHBOURS = 3


class _RealStump(NamedTuple):
    rects: tuple[Rect, ...]
    threshold: float
    leaves: list[float]


class _RealStage(NamedTuple):
    threshold: float
    stumps: list[_RealStump]


def read_opencv(content: bytes) -> Cascade:
    """Convert a cascade, or raise ValueError with the reason why it cannot be."""
    try:
        root = ElementTree.fromstring(content)
    except (ParseError, LookupError) as error:
        raise ValueError(f"it is not well-formed XML ({error})") from None
    if root.tag != "opencv_storage" or (cascade := root.find("*[stages]")) is None:
        raise ValueError(f"its <{root.tag}> element holds no cascade")
    if cascade.find("size") is not None:
        window, stages = _numbers(cascade, "size", 2), _old_stages(cascade)
    else:
        window = _numbers(cascade, "width", 1) + _numbers(cascade, "height", 1)
        stages = _new_stages(cascade)
    return _to_integers(Size(*map(_whole, window)), list(stages))


def _new_stages(cascade: Element) -> Iterator[_RealStage]:
    kind = " ".join(cascade.findtext("featureType", "").replace('"', " ").upper().split())[:40]
    if kind != "HAAR":
        raise ValueError(
            f"it has {kind or 'unnamed'} features, and only Haar features are supported"
        )
    features = cascade.findall("features/_")
    rects = cache(lambda index: _rects(features[index]))  # Stumps may share a feature.
    for stage in cascade.iterfind("stages/_"):
        stumps = []
        for weak in stage.iterfind("weakClassifiers/_"):
            _require_stump(nodes=len(weak.findtext("internalNodes", "").split()) // 4)
            left, right, index, threshold = _numbers(weak, "internalNodes", 4)
            if {left, right} != {0, -1} or not 0 <= index < len(features):
                raise ValueError("a stump names a leaf or a feature that does not exist")
            leaves = _numbers(weak, "leafValues", 2)
            stumps.append(_RealStump(rects(_whole(index)), threshold, leaves))
        yield _RealStage(_numbers(stage, "stageThreshold", 1)[0], stumps)


def _old_stages(cascade: Element) -> Iterator[_RealStage]:
    for stage in cascade.iterfind("stages/_"):
        if stage.find("next") is not None and _numbers(stage, "next", 1) != [-1]:
            raise ValueError("its stages form a tree, and only a chain is supported")
        stumps = []
        for tree in stage.iterfind("trees/_"):
            _require_stump(nodes=len(tree))
            node = _child(tree, "_")
            leaves = _numbers(node, "left_val", 1) + _numbers(node, "right_val", 1)
            (threshold,) = _numbers(node, "threshold", 1)
            stumps.append(_RealStump(_rects(_child(node, "feature")), threshold, leaves))
        yield _RealStage(_numbers(stage, "stage_threshold", 1)[0], stumps)


def _require_stump(nodes: int) -> None:
    if nodes > 1:
        raise ValueError(f"it has trees of {nodes} nodes, and only stumps are supported")


def _rects(feature: Element) -> tuple[Rect, ...]:
    if feature.find("tilted") is not None and _numbers(feature, "tilted", 1) != [0]:
        raise ValueError("it has tilted features, and only upright ones are supported")
    return tuple(Rect(*map(_whole, _numbers(rect, ".", 5))) for rect in feature.iterfind("rects/_"))


def _child(parent: Element, tag: str) -> Element:
    if (child := parent.find(tag)) is None:
        raise ValueError(f"a <{tag}> element is missing")
    return child


def _numbers(parent: Element, tag: str, count: int) -> list[float]:
    element = _child(parent, tag)
    words = (element.text or "").split()
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        numbers = []
    if len(numbers) != count or not all(abs(number) < 1e30 for number in numbers):
        raise ValueError(
            f"<{element.tag}> must hold {count} number(s), not {' '.join(words)[:60]!r}"
        )
    return numbers


def _whole(number: float) -> int:
    if not number.is_integer():
        raise ValueError(f"sizes and rectangle weights must be whole numbers, not {number:g}")
    return int(number)


def _to_integers(window: Size, real_stages: list[_RealStage]) -> Cascade:
    if not real_stages or not all(stage.stumps for stage in real_stages):
        raise ValueError("it has no stages, or an empty one")
    stages = [_integer_stage(stage) for stage in real_stages]
    last = stages[-1].stumps
    margin = sum(max(stump.votes) for stump in last) - (last[-1].floor or 0)
    crowding = (max(margin, 0) // (MAX_HIT_SCORE - SCORE_BASE)).bit_length()
    return Cascade(
        notes={"origin": "An OpenCV cascade, rounded to integers."},
        window=window,
        contrast_shift=0,
        min_contrast=MIN_DEVIATION * (window.width - 2) * (window.height - 2) + 1,
        threshold_shift=THRESHOLD_SHIFT,
        score_shift=max(VOTE_BITS - 4, crowding),
        score_base=SCORE_BASE,
        min_score=SCORE_BASE * (MIN_NEIGHBOURS + 1),
        stages=tuple(stages),
    )


def _integer_stage(stage: _RealStage) -> Stage:
    """Each stage starts from zero, so each may scale its own votes."""
    largest = max(abs(leaf) for stump in stage.stumps for leaf in stump.leaves)
    scale = 2.0 ** (VOTE_BITS - math.ceil(math.log2(max(largest, 1e-9))))
    # Training puts a stage's threshold exactly on the sum of one pattern of votes, which many
    # windows share. Allow for the rounding of that sum, or they would all fall either way.
    slack = min(len(stage.stumps) / 2, math.sqrt(len(stage.stumps)))
    floor = math.ceil((stage.threshold - STAGE_TOLERANCE) * scale - slack)
    stumps = tuple(
        Stump(
            rects=stump.rects,
            threshold=round(stump.threshold * 2**THRESHOLD_SHIFT),
            votes=(round(stump.leaves[0] * scale), round(stump.leaves[1] * scale)),
            floor=floor if stump is stage.stumps[-1] else None,
        )
        for stump in stage.stumps
    )
    return Stage(carry=False, stumps=stumps)
