"""A camera that brings more work than the circuit can do."""

import numpy as np
import pytest

from haarware.geometry import Size
from haarware.hdl.detector.generate import generate
from haarware.reference import Scanner
from haarware.sim.detector import verify
from support.cascades import random_cascade, random_picture
from support.networks import changed, with_network

FRAME = Size(64, 96)


def crowd_and_calm(rng):
    crowd, calm = random_picture(rng, *FRAME), np.full(FRAME[::-1], 90, np.uint8)
    calm[40:46, 20:26] = crowd[40:46, 20:26]
    return crowd, calm


@pytest.mark.parametrize("has_network", [False, True])
def test_overload_sheds_weak_windows_and_loses_no_row(has_network, tmp_path):
    rng = np.random.default_rng(3)
    model = changed(random_cascade(rng, (6, 6), 3, 4, keep=0.9, telling=False), min_contrast=8)
    options = {"unrolled": 4, "engines": 1 + has_network, "lanes": 1}
    if has_network:
        model = with_network(rng, model, plans=[[((2, 2), 2, 2)]], keep=0.9, stride=2, border=1)
        options["multipliers"] = 4
    camera = {"clock_mhz": 8, "total": (80, 110), "buffer_depth": 512}
    crowd, calm = crowd_and_calm(rng)
    design = generate(
        model, FRAME, tmp_path, camera=camera, clock_mhz=100, samples=[calm], **options
    )
    result = verify(design, [crowd, calm, crowd, crowd, calm])
    assert result.mismatches == []
    assert [frame.shed for frame in result.frames] == [True, False, True, True, False]
    assert len(result.frames[1].hits)

    kept, everything = result.frames[3].hits, Scanner(model).hits(crowd)
    assert len(kept) < 0.8 * len(everything)
    assert kept[kept[:, 0] == 0, 2].max() > FRAME.height - 16
    scanner = Scanner(model)
    scores = {tuple(place): n for *place, n in scanner.proposals(scanner.scene(crowd)).tolist()}
    strength = [np.mean([scores[tuple(hit[:3])] for hit in hits]) for hits in (kept, everything)]
    assert strength[0] > strength[1]
