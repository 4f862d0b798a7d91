"""Finds a frame in which a detector has something to report, whatever it was trained on.

A check on a frame with no hits passes a circuit that can find nothing. So where no given picture
has one, a window is drawn by gradient ascent on a smooth stand-in for the cascade.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarware.geometry import Level
from haarware.hdl.system.plan import Plan
from haarware.hdl.system.reference import Expected, Reference, in_colour
from haarware.media.pictures import Grey
from haarware.model.cascade import Cascade
from haarware.reference.network import Judge, normalise
from haarware.reference.pyramid import shrink

Floats = NDArray[np.float64]

_ATTEMPTS = 6
_STEPS = 400
_STEPS_A_TRIAL = 40
_MID_GREY = 128
_PROBES, _PROBE_STEP = 128, 5
# In grey levels a step. Attempts take them in turn.
_LEARNING_RATES = (6.0, 2.0)
# How far from its threshold a feature must be for a sure vote, in deviations of that feature.
_SOFTNESS = np.geomspace(1, 0.1, _STEPS)


def result_count(expected: Expected) -> int:
    """The hits, or the boxes, that a check of this frame compares."""
    return len(expected.hits if expected.boxes is None else expected.boxes)


def find_witness(plan: Plan, frames: Iterable[Grey] = ()) -> Grey | None:
    """One of `frames`, or a drawn one, that has results and stays within capacity."""
    reference = Reference(plan)
    # A crowded frame may overload a camera's circuit, but the one drawn object will not.
    sources = (frames, _drawn_frames(plan))[:: -1 if plan.options.camera else 1]
    for frame in chain(*sources):
        frame = in_colour(frame, plan.cascade.colour)
        expected = reference.expected(frame)
        if result_count(expected) and not expected.flags:
            return frame
    return None


def nothing_compared(plan: Plan) -> str:
    """Why a check fails that has no witness."""
    if plan.options.boxes:
        return (
            "nothing was compared: no picture has a box, and none could be drawn;"
            " give a picture with an object in it, or generate with a lower --min-score"
        )
    return (
        "nothing was compared: no picture has a hit, and none could be drawn;"
        " give a picture with an object in it"
    )


def _drawn_frames(plan: Plan) -> Iterator[Grey]:
    smooth, (width, height) = _SmoothModel(plan.cascade), plan.window
    for attempt in range(_ATTEMPTS):
        # A box may need several hits side by side to reach its least score.
        margin = attempt % 3 * plan.cascade.stride * plan.options.boxes
        level = plan.scanned[attempt // 3 % len(plan.scanned)]
        margin = max(min(margin, level.height - height, level.width - width), 0)
        shape = height + margin, width + margin
        rate = _LEARNING_RATES[attempt % len(_LEARNING_RATES)]
        for patch in _ascent(smooth, shape, np.random.default_rng(attempt), rate):
            yield _frame_with(plan, patch, level)


def _ascent(
    smooth: "_SmoothModel", shape: tuple[int, int], rng: np.random.Generator, rate: float
) -> Iterator[Grey]:
    """Pictures whose every window is ever more like a hit, by steps of even size with momentum."""
    patch = rng.normal(_MID_GREY, 20, shape)
    mean, square = np.zeros(shape), np.zeros(shape)
    width, height = smooth.cascade.window
    places = list(product(range(0, shape[0] - height + 1, smooth.cascade.stride), repeat=2))
    for step, softness in enumerate(_SOFTNESS, 1):
        slope = np.zeros(shape)
        for y, x in places:
            window = np.s_[y : y + height, x : x + width]
            slope[window] += smooth.slope(patch[window], softness, rng)
        mean, square = 0.8 * mean + 0.2 * slope, 0.95 * square + 0.05 * np.mean(slope**2)
        patch = np.clip(patch + rate * mean / np.sqrt(square + 1e-300), 0, 255)
        if step % _STEPS_A_TRIAL == 0:
            yield patch.round().astype(np.uint8)


def _frame_with(plan: Plan, patch: Grey, level: Level) -> Grey:
    """A plain frame whose pyramid has nearly `patch` in the middle of `level`."""
    # On the grid of windows, which starts in the border. What lies outside the level is lost.
    stride, border = plan.cascade.stride, plan.cascade.border
    top, left = (
        (side - own + 2 * border) // 2 // stride * stride - border
        for side, own in zip((level.height, level.width), patch.shape, strict=True)
    )
    patch = patch[max(-top, 0) : level.height - top, max(-left, 0) : level.width - left]
    top, left = max(top, 0), max(left, 0)
    place = np.s_[top : top + len(patch), left : left + patch.shape[1]]
    frame = np.full(plan.frame[::-1], float(_MID_GREY))
    # Shrinking blurs, so what the level still lacks is enlarged and added, again and again.
    for _ in range(1 + 8 * bool(level.number)):
        seen = frame.round().astype(np.uint8)
        for _ in range(level.number):
            seen = shrink(seen)
        lacking = np.zeros((level.height + 1, level.width + 1), np.float32)
        lacking[place] = patch.astype(np.float32) - seen[place]
        scale = 1.25**-level.number
        enlarged = Image.fromarray(lacking).transform(
            plan.frame,
            Image.Transform.AFFINE,
            (scale, 0, 0, 0, scale, 0),
            Image.Resampling.BILINEAR,
        )
        frame = np.clip(frame + np.asarray(enlarged), 0, 255)
    return frame.round().astype(np.uint8)


class _SmoothModel:
    """The stumps and the network together, with more weight on whichever rejects the window."""

    def __init__(self, cascade: Cascade) -> None:
        self.cascade, self.stumps = cascade, _SmoothCascade(cascade)
        self.judge = Judge(cascade) if cascade.network else None

    def slope(self, window: Floats, softness: float, rng: np.random.Generator) -> Floats:
        slope, margin = self.stumps.slope(window, softness)
        if not self.judge:
            return slope
        # The network's slope is measured: changes in opposite pairs, weighted by what they gain.
        changes = rng.normal(0, _PROBE_STEP, (_PROBES, *window.shape))
        trials = np.clip(window + np.concatenate([changes, -changes]), 0, 255).astype(np.uint8)
        margins = _network_margins(self.judge, trials)
        measured = np.tensordot(margins[:_PROBES] - margins[_PROBES:], changes, 1)
        measured /= np.linalg.norm(measured) + 1e-300
        return np.asarray(slope * (0.2 if margin > 1 else 1) + measured * (2 - (margins.min() > 0)))


def _network_margins(judge: Judge, windows: Grey) -> Floats:
    """The lead over the last floor if every stage passes, or else minus what they all lack."""
    cascade, network = judge.cascade, judge.network
    inputs = normalise(
        windows, contrast_shift=cascade.contrast_shift, gain=network.gain, damping=network.damping
    )
    score, lacking = np.full(len(windows), float(cascade.score_base)), np.zeros(len(windows))
    for runner in judge.stages:
        outputs = runner.outputs(inputs)[:, : cascade.class_count]
        score = runner.stage.carry * score / 256 + outputs.max(axis=1)
        lacking += np.maximum(runner.stage.floor - score, 0)
    return np.asarray(np.maximum(score - runner.stage.floor, 0) * (lacking == 0) - lacking)


class _SmoothCascade:
    """The cascade with a sigmoid for each comparison, so that its margins have a gradient."""

    def __init__(self, cascade: Cascade) -> None:
        stumps, self.window = cascade.stumps, cascade.window
        rects = [(number, *rect) for number, stump in enumerate(stumps) for rect in stump.rects]
        owner, x, y, width, height, weight = np.array(rects).T
        # A feature is a weighted sum of corners of the integral image.
        row = self.window.width + 1
        tops, bottoms = y * row + x, (y + height) * row + x
        self.corners = np.concatenate([tops, tops + width, bottoms, bottoms + width])
        self.weights = np.concatenate([weight, -weight, -weight, weight])
        self.owners = np.tile(owner, 4)
        self.deviations = np.sqrt(np.bincount(owner, weight**2 * width * height)) + 1e-9

        unit = cascade.inner_area / 2 ** (cascade.threshold_shift + cascade.contrast_shift)
        self.thresholds = unit * np.array([stump.threshold for stump in stumps])
        self.least_deviation = cascade.min_contrast * 2**cascade.contrast_shift / cascade.inner_area
        self.below, above = np.array([stump.votes for stump in stumps], float).T
        self.gains = above - self.below
        self.floors = np.array([-np.inf if s.floor is None else s.floor for s in stumps])
        # A run is the stumps that add to one score.
        fresh = [
            not (stage.carry or place)
            for stage in cascade.stages
            for place in range(len(stage.stumps))
        ]
        self.runs = np.cumsum([False, *fresh[1:]])
        self.spreads = np.sqrt(self._running(self.gains**2)) / 4 + 1e-9

    def _running(self, values: Floats) -> Floats:
        totals = np.cumsum(values)
        return totals - (totals - values)[np.searchsorted(self.runs, self.runs)]

    def slope(self, window: Floats, softness: float) -> tuple[Floats, float]:
        """The change of pixels that most helps at the nearest floors, and the least margin."""
        inner = window[1:-1, 1:-1]
        deviation = inner.std() + 1e-6
        integral = np.pad(window.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
        features = np.bincount(self.owners, self.weights * integral.flat[self.corners])
        scales = self.deviations * softness
        leads = (features / deviation - self.thresholds) / scales
        scores = self._running(self.below + self.gains * (1 + leads / np.hypot(1, leads)) / 2)

        margins = (scores - self.floors) / self.spreads
        needs = np.exp(margins.min() - margins)
        # Each stump counts towards its own floor and all later ones of its run.
        shares = needs / self.spreads
        later = np.bincount(self.runs, shares)[self.runs] - self._running(shares) + shares
        pulls = later * self.gains / np.hypot(1, leads) ** 3 / scales

        at_corners = np.bincount(self.corners, self.weights * pulls[self.owners], integral.size)
        slope = at_corners.reshape(integral.shape)[:0:-1, :0:-1].cumsum(0).cumsum(1)[::-1, ::-1]
        outward = (inner - inner.mean()) / (deviation * inner.size)
        slope[1:-1, 1:-1] -= outward * (pulls @ features) / deviation
        slope /= np.linalg.norm(slope) + 1e-300
        if deviation < 1.2 * self.least_deviation + 10:
            slope[1:-1, 1:-1] += outward * np.sqrt(inner.size)
        return slope, margins.min()
