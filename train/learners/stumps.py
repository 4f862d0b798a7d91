"""From a boosted ensemble's real numbers to a model's integers."""

from collections.abc import Sequence

from haarware.model.cascade import MAX_HIT_SCORE, Cascade, Stage, Stump
from haarware.train.learners.windows import Split

# A score of this much is a margin of one.
VOTE_SCALE = 96
MAX_VOTE_DIFFERENCE = 255
SCORE_SHIFT = 2


def make_stump(split: Split, alpha: float) -> Stump:
    """The stump that votes `alpha * h(x)`, rounded."""
    difference = min(max(round(2 * alpha * VOTE_SCALE), -MAX_VOTE_DIFFERENCE), MAX_VOTE_DIFFERENCE)
    below = -difference // 2
    return Stump(rects=split.rects, threshold=split.threshold, votes=(below, below + difference))


def alpha_of(stump: Stump) -> float:
    return (stump.votes[1] - stump.votes[0]) / (2 * VOTE_SCALE)


def with_floor(stump: Stump, floor: int | None) -> Stump:
    return stump.model_copy(update={"floor": floor})


def assemble(blank: Cascade, stages: Sequence[Stage]) -> Cascade:
    """`blank` with these stages. Hits score finely enough to rank them, and within 15 bits."""
    draft = blank.model_copy(update={"stages": tuple(stages)})
    shift = max(SCORE_SHIFT, (2 * draft.max_hit_score // MAX_HIT_SCORE).bit_length())
    return Cascade(**{**dict(draft), "score_shift": shift})
