"""A cascade's stumps and stages. `docs/arithmetic.md` gives every field its meaning."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple, Self

from pydantic import FailFast, Field, StrictBool, StrictInt, model_validator

from haarware.geometry import Size
from haarware.model.record import Record

# Format 1's limit, and the circuit's.
MAX_WEIGHT = 16
MAX_LARGE_WEIGHT = 2**15 - 1
MAX_RUNNING_SCORE = 2**29
MAX_TREE_DEPTH = 32

Score = Annotated[StrictInt, Field(ge=-MAX_RUNNING_SCORE, le=MAX_RUNNING_SCORE)]
CodeWord = Annotated[StrictInt, Field(ge=0, lt=2**32)]


class Rect(NamedTuple):
    """A rectangle of the window, whose pixel sum counts `weight` times in a feature."""

    x: Annotated[StrictInt, Field(ge=0)]
    y: Annotated[StrictInt, Field(ge=0)]
    width: Annotated[StrictInt, Field(ge=1)]
    height: Annotated[StrictInt, Field(ge=1)]
    weight: Annotated[StrictInt, Field(ge=-MAX_LARGE_WEIGHT, le=MAX_LARGE_WEIGHT)]


class Stump(Record):
    """Adds `votes[0]` to the score if its feature is below the threshold, else `votes[1]`.

    The window is then rejected if the score is less than `floor`.

    The other fields serve OpenCV's cascades. `tilted` turns the rectangles by 45 degrees. With
    `codes`, the test is whether a local binary pattern is among them. Where `branches` has a stump
    for the outcome, that one votes instead.
    """

    rects: Annotated[tuple[Rect, ...], Field(min_length=1, max_length=3), FailFast()]
    threshold: Annotated[StrictInt, Field(gt=-(2**31), lt=2**31)]
    votes: tuple[Score, Score]
    floor: Score | None = None
    tilted: StrictBool = False
    codes: Annotated[tuple[CodeWord, ...], Field(min_length=8, max_length=8)] | None = None
    branches: tuple["Stump | None", "Stump | None"] = (None, None)

    def nodes(self, depth: int = 1) -> Iterator["Stump"]:
        """Yield this stump and all those under it, each before its branches."""
        if depth > MAX_TREE_DEPTH:
            raise ValueError(f"a tree is deeper than the limit of {MAX_TREE_DEPTH}")
        yield self
        for branch in self.branches:
            if branch:
                yield from branch.nodes(depth + 1)

    @property
    def leaves(self) -> tuple[int, ...]:
        """Every vote that it can come to."""
        if self.branches == (None, None):
            return self.votes
        outcomes = (
            pair for node in self.nodes() for pair in zip(node.votes, node.branches, strict=True)
        )
        return tuple(vote for vote, branch in outcomes if not branch)

    @property
    def largest_feature(self) -> int:
        """A bound on the magnitude of its feature. A tilted rectangle has twice the pixels."""
        areas = [rect.weight * rect.width * rect.height << self.tilted for rect in self.rects]
        return 255 * max(sum(a for a in areas if a > 0), -sum(a for a in areas if a < 0))

    def fits(self, window: Size) -> bool:
        """Whether the pixels that it reads, leaving its branches aside, are in the window."""
        for x, y, width, height, _ in self.rects:
            if self.codes:
                width, height = 3 * width, 3 * height
            elif self.tilted:
                x, width, height = x - height, width + height, width + height
            if x < 0 or x + width > window.width or y + height > window.height:
                return False
        return True

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.codes and (self.tilted or self.threshold or [r.weight for r in self.rects] != [1]):
            raise ValueError("a stump with codes has one upright cell of weight 1, and threshold 0")
        for vote, branch in zip(self.votes, self.branches, strict=True):
            if branch and (vote or branch.floor is not None):
                raise ValueError("a branch has no floor, and takes the place of a vote of 0")
        return self


class Stage(Record):
    """A run of stumps. The score starts from zero unless the stage carries it."""

    carry: bool
    stumps: Annotated[tuple[Stump, ...], Field(min_length=1), FailFast()]

    @property
    def floor(self) -> int:
        assert self.stumps[-1].floor is not None
        return self.stumps[-1].floor

    @property
    def reach(self) -> int:
        """A bound on the magnitude of its votes' sum, and of that less its floor."""
        return sum(max(map(abs, stump.leaves)) for stump in self.stumps) + abs(self.floor)

    @model_validator(mode="after")
    def _ends_with_floor(self) -> Self:
        if self.stumps[-1].floor is None:
            raise ValueError("the last stump of a stage needs a floor")
        return self
