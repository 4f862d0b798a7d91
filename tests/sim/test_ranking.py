"""Models with a ranking, whichever of their stages are unrolled."""

import numpy as np
import pytest

from haarware.hdl.detector.generate import generate
from haarware.sim.detector import verify
from support import oracle
from support.cascades import PAINTERS, random_cascade
from support.circuits import as_set
from support.networks import with_ranking


@pytest.mark.parametrize(("ranked", "unrolled"), [(3, 2), (4, 9), (3, 16)])
def test_ranks_are_bit_exact(ranked, unrolled, tmp_path):
    rng = np.random.default_rng(ranked + unrolled)
    cascade = with_ranking(rng, random_cascade(rng, stages=4, keep=0.9), ranked)
    design = generate(cascade, (41, 33), tmp_path, unrolled=unrolled, lanes=2)
    pictures = [paint(rng, 41, 33) for paint in PAINTERS]
    expected = set(oracle.hits(cascade, pictures[0]))
    assert len({score // (level + 2) for level, _, _, score in expected}) > 3
    for stalls in (False, True):
        result = verify(design, pictures, stalls=stalls)
        assert result.mismatches == []
        assert as_set(result.frames[0].hits) == expected
