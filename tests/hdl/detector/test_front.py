import numpy as np
import pytest

from haarware.hdl.detector.front.front import Front
from haarware.hdl.detector.front.lane import FrontSpec
from haarware.hdl.detector.steps import Judging, cascade_steps
from support import oracle
from support.blocks import clocked, integral_columns
from support.cascades import random_cascade, random_picture

EARLY = 12


@pytest.mark.parametrize(("window", "lanes"), [((5, 4), 3), ((18, 6), 1)])
def test_the_front_gives_each_window_its_verdict(window, lanes):
    rng, (width, height) = np.random.default_rng(2), window
    cascade = random_cascade(rng, window, stages=2, stumps_per_stage=3, keep=0.7, telling=True)
    steps = cascade_steps(cascade)
    spec = FrontSpec(steps, Judging.of(cascade, steps), lanes, keeps_contrast=True)
    picture = random_picture(rng, width + 40, height + lanes - 1)
    windows = np.lib.stride_tricks.sliding_window_view(picture, (height, width))

    # A black column comes first, as the edge of the first window; and there is one pause.
    columns = integral_columns(np.pad(picture, ((0, 0), (1, 0))), spec.judging.sum_bits)
    times = [EARLY + x + (x > width + 5) for x in range(len(columns))]
    cycles = [{"contrasts": [0] * lanes} for _ in range(times[-1] + EARLY)]
    for time, sums in zip(times, columns, strict=True):
        cycles[time] |= {"valid": 1, "sums": sums}
    for lane, x in np.ndindex(windows.shape[:2]):
        due = times[x + width] + spec.stages.contrast_due + lane
        cycles[due]["contrasts"][lane] = oracle.contrast(cascade, windows[lane, x])

    front, scores = Front(spec), []
    verdicts = clocked(front, cycles, front.verdicts, spec.latency)
    for lane, x in np.ndindex(windows.shape[:2]):
        verdict = verdicts[times[x + width]][lane]
        scores.append(verdict.slack + cascade.score_base if verdict.alive else None)
        assert scores[-1] == oracle.judge(cascade, windows[lane, x])
        assert verdict.contrast == oracle.contrast(cascade, windows[lane, x])
    assert None in scores and len(set(scores)) > 3
