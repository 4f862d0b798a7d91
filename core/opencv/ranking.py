"""Chooses how an imported cascade scores its hits, from its votes alone.

OpenCV only counts hits. Margins tell more, but mean little unless measured against what a stage
gives a window by chance. The constants were chosen with the stock face cascades on `wider-dev`
and `fddb-dev`, and `MIN_SCORE` with thirty cascades of all kinds.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from haarware.model.cascade import MAX_HIT_SCORE, Ranking
from haarware.model.stump import MAX_RUNNING_SCORE, Stage

RANKED_SHARE = 0.4
# OpenCV skips three windows in four on four levels. Skipping half on three costs no accuracy.
THINNED_LEVELS = 3
# In the sum of the ranked stages' spreads, of which a typical hit has about one.
OFFSET, BASE = 0.6, 0.1
# That sum is between this and twice this many steps of a hit's rank.
RANK_STEPS = 40
# In the margins of a window that passes by chance. It gives about the boxes of `minNeighbors=3`.
MIN_SCORE = 18
# A larger vote is one that few windows get, so chance does not explain it.
ORDINARY_VOTE = 2**16


class Scoring(NamedTuple):
    """Fields of `Cascade`."""

    score_shift: int
    score_base: int
    min_score: int
    ranking: Ranking


class _Chance(NamedTuple):
    """A stage's sum, if every leaf were as likely as any other.

    `spread` is its deviation. Some files switch a stage off with a floor far below any sum, and
    `given` is the part of the margin that every window then has. `margin` is the mean of the rest,
    among the windows that pass.
    """

    spread: float
    given: float
    margin: float


def choose_scoring(stages: Sequence[Stage]) -> Scoring:
    ranked = list(stages[-math.ceil(RANKED_SHARE * len(stages)) :])
    while len(ranked) > 1 and sum(stage.reach for stage in ranked) > MAX_RUNNING_SCORE:
        del ranked[0]
    spread, given, margin = map(sum, zip(*map(_by_chance, ranked), strict=True))
    spread = max(spread, RANK_STEPS)
    shift = int(spread / RANK_STEPS).bit_length() - 1
    offset = min(round(OFFSET * spread + given) >> shift, MAX_HIT_SCORE)
    return Scoring(
        score_shift=shift,
        score_base=round(BASE * spread / 2**shift),
        min_score=round(MIN_SCORE * margin) >> shift,
        ranking=Ranking(stages=len(ranked), offset=offset, thinned_levels=THINNED_LEVELS),
    )


def _by_chance(stage: Stage) -> _Chance:
    leaves = [
        [min(max(vote, -ORDINARY_VOTE), ORDINARY_VOTE) for vote in stump.leaves]
        for stump in stage.stumps
    ]
    spread = max(math.hypot(*(max(votes) - min(votes) for votes in leaves)) / 2, 1)
    lead = sum(sum(votes) / len(votes) for votes in leaves) - stage.floor
    z, normal = min(max(lead / spread, -5), 1), NormalDist()
    return _Chance(spread, max(lead - spread, 0), spread * (z + normal.pdf(z) / normal.cdf(z)))
