"""Seeded random cascades and pictures that exercise every field of the model."""

import numpy as np

from haarware.model.cascade import Cascade, Stage, Stump
from support import oracle


def random_picture(rng, width, height):
    """Noise over coarse blocks, so that every pyramid level has contrast."""
    blocks = rng.integers(0, 256, (height // 5 + 1, width // 5 + 1))
    coarse = np.kron(blocks, np.ones((5, 5), int))[:height, :width]
    return np.clip(coarse + rng.integers(-40, 41, coarse.shape), 0, 255).astype(np.uint8)


def faint_picture(rng, width, height):
    """So little contrast that an error of one in any sum changes some verdict."""
    return (rng.integers(0, 253) + rng.integers(0, 4, (height, width))).astype(np.uint8)


def stark_picture(rng, width, height):
    """Black and white noise, so that the contrast comes near its bound."""
    return (255 * rng.integers(0, 2, (height, width))).astype(np.uint8)


def patchy_picture(rng, width, height):
    """Flat but for a few patches, so that survivors come in clusters with long gaps between."""
    picture = np.full((height, width), rng.integers(256), np.uint8)
    for _ in range(rng.integers(1, 6)):
        y, x, side = rng.integers(height), rng.integers(width), rng.integers(1, 9)
        patch = picture[y : y + side, x : x + side]
        patch[:] = rng.integers(0, 256, patch.shape)
    return picture


PAINTERS = random_picture, patchy_picture, faint_picture, stark_picture


def extreme_pictures(width, height):
    """Black, white, and checkerboards of three pitches."""
    y, x = np.mgrid[:height, :width]
    boards = [(x // pitch + y // pitch) % 2 * 255 for pitch in (1, 3, 8)]
    return [picture.astype(np.uint8) for picture in (x * 0, x * 0 + 255, *boards)]


def random_rects(rng, width, height):
    rects = []
    for _ in range(rng.integers(1, 4)):
        left, right = sorted(rng.choice(width + 1, 2, replace=False).tolist())
        top, bottom = sorted(rng.choice(height + 1, 2, replace=False).tolist())
        weight = int(rng.choice([-16, -3, -1, -1, 1, 2, 2, 3, 9]))
        rects.append((left, top, right - left, bottom - top, weight))
    return rects


def random_cascade(rng, window=(8, 6), stages=3, stumps_per_stage=4, keep=0.6, telling=False):
    """A cascade whose every stage passes about `keep` of a random picture's windows.

    Random votes can leave a stump with no say. If `telling`, each of up to 15 stumps has its own
    bit of the score instead.
    """
    width, height = window
    head = Cascade(
        window=window,
        contrast_shift=int(rng.integers(0, 4)),
        min_contrast=int(rng.choice([0, 5, 20])),
        threshold_shift=int(rng.choice([0, 4, 8, 16])),
        score_shift=int(rng.integers(0, 3)) * (not telling),
        score_base=int(rng.integers(1, 20)),
        stages=accept_all(window).stages,
    )
    samples = [random_picture(rng, width, height) for _ in range(60)]
    contrasts = np.array([max(oracle.contrast(head, sample), 1) for sample in samples])
    scores, alive, built = np.zeros(len(samples), int), np.ones(len(samples), bool), []
    for stage in range(stages):
        carry, stumps = bool(rng.integers(2)) or telling, []
        scores *= carry
        for remaining in reversed(range(stumps_per_stage)):
            rects = random_rects(rng, width, height)
            values = np.array([oracle.feature(rects, s) << head.threshold_shift for s in samples])
            threshold = int(np.median(values / contrasts))
            votes = rng.integers(-100, 101, 2).tolist()
            if telling:
                votes = [0, 1 << stage * stumps_per_stage + remaining][:: 1 if votes[0] > 0 else -1]
            scores += np.where(values < threshold * contrasts, *votes)
            floor = None
            if remaining == 0 or rng.random() < 0.4:
                floor = int(np.quantile(scores[alive], 0.05 if remaining else 1 - keep))
                alive &= scores >= floor
            stumps.append(Stump(rects=rects, threshold=threshold, votes=votes, floor=floor))
        built.append(Stage(carry=carry, stumps=stumps))
    return Cascade(**{**dict(head), "stages": built})


def accept_all(window=(8, 6), stumps=1):
    """Every window is a hit, with a score that depends on its pixels."""
    width, height = window
    rects = [(0, 0, width, height, -1), (0, 0, width // 2, height, 2)]
    stage = Stage(
        carry=True,
        stumps=[Stump(rects=rects, threshold=n, votes=(1, 3 + n), floor=0) for n in range(stumps)],
    )
    return Cascade(
        window=window, contrast_shift=0, min_contrast=0, threshold_shift=4, stages=[stage]
    )
