"""The integer cascade. `docs/arithmetic.md` gives every field its meaning."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, FailFast, Field, StrictInt, model_validator

from haarware.geometry import Size

MIN_WINDOW = 4
MAX_WINDOW = 128
MAX_STUMPS = 20_000
MAX_WEIGHT = 16
MAX_HIT_SCORE = 2**15 - 1
MAX_RUNNING_SCORE = 2**29

Score = Annotated[StrictInt, Field(ge=-MAX_RUNNING_SCORE, le=MAX_RUNNING_SCORE)]


class Rect(NamedTuple):
    """A rectangle of the window, whose pixel sum counts `weight` times in a feature."""

    x: Annotated[StrictInt, Field(ge=0)]
    y: Annotated[StrictInt, Field(ge=0)]
    width: Annotated[StrictInt, Field(ge=1)]
    height: Annotated[StrictInt, Field(ge=1)]
    weight: Annotated[StrictInt, Field(ge=-MAX_WEIGHT, le=MAX_WEIGHT)]


def check_stump_count(count: int) -> None:
    if count > MAX_STUMPS:
        raise ValueError(f"{count} stumps exceed the limit of {MAX_STUMPS}")


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Stump(_Record):
    """Adds `votes[0]` to the score if its feature is below the threshold, else `votes[1]`.

    The window is then rejected if the score is less than `floor`.
    """

    rects: Annotated[tuple[Rect, ...], Field(min_length=1, max_length=3), FailFast()]
    threshold: Annotated[StrictInt, Field(gt=-(2**31), lt=2**31)]
    votes: tuple[Score, Score]
    floor: Score | None = None


class Stage(_Record):
    """A run of stumps. The score starts from zero unless the stage carries it."""

    carry: bool
    stumps: Annotated[tuple[Stump, ...], Field(min_length=1), FailFast()]

    @model_validator(mode="after")
    def _ends_with_floor(self) -> Self:
        if self.stumps[-1].floor is None:
            raise ValueError("the last stump of a stage needs a floor")
        return self


class Cascade(_Record):
    """A detector: everything that decides which windows are hits, and their scores."""

    format: Literal["haarware-cascade"] = "haarware-cascade"
    version: Literal[1] = 1
    notes: dict[str, str] = {}
    window: Size
    scale_step: Annotated[float, Field(ge=1.25, le=1.25)] = 1.25
    contrast_shift: Annotated[StrictInt, Field(ge=0, le=12)]
    min_contrast: Annotated[StrictInt, Field(ge=0, lt=2**21)]
    threshold_shift: Annotated[StrictInt, Field(ge=0, le=24)]
    score_shift: Annotated[StrictInt, Field(ge=0, le=30)] = 0
    score_base: Annotated[StrictInt, Field(ge=1, le=MAX_HIT_SCORE)] = 1
    min_score: Annotated[StrictInt, Field(ge=0, lt=2**31)] = 0
    stages: Annotated[tuple[Stage, ...], Field(min_length=1), FailFast()]

    @property
    def stumps(self) -> list[Stump]:
        return [stump for stage in self.stages for stump in stage.stumps]

    @property
    def inner_area(self) -> int:
        """The number of pixels that contrast is measured over."""
        return (self.window.width - 2) * (self.window.height - 2)

    @property
    def max_contrast(self) -> int:
        """No window has more contrast than one that is half black and half white."""
        return self.inner_area * 255 // 2 >> self.contrast_shift

    @property
    def final_floor(self) -> int:
        floor = self.stages[-1].stumps[-1].floor
        assert floor is not None
        return floor

    @property
    def max_hit_score(self) -> int:
        *_, (_, highest) = self.score_bounds()
        return (max(highest - self.final_floor, 0) >> self.score_shift) + self.score_base

    def score_bounds(self) -> Iterator[tuple[int, int]]:
        """Yield the lowest and highest score after each stump, ignoring rejections."""
        lowest = highest = 0
        for stage in self.stages:
            if not stage.carry:
                lowest = highest = 0
            for stump in stage.stumps:
                lowest, highest = lowest + min(stump.votes), highest + max(stump.votes)
                yield lowest, highest

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        width, height = self.window
        if not (MIN_WINDOW <= width <= MAX_WINDOW and MIN_WINDOW <= height <= MAX_WINDOW):
            raise ValueError(
                f"the window is {self.window}; each side must be {MIN_WINDOW} to {MAX_WINDOW}"
            )
        check_stump_count(len(self.stumps))
        for number, stump in enumerate(self.stumps):
            for rect in stump.rects:
                if rect.x + rect.width > width or rect.y + rect.height > height:
                    raise ValueError(f"stump {number} has a rectangle outside the window")
        if any(max(-low, high) > MAX_RUNNING_SCORE for low, high in self.score_bounds()):
            raise ValueError(f"the votes can add up to more than {MAX_RUNNING_SCORE}")
        if self.max_hit_score > MAX_HIT_SCORE:
            raise ValueError(
                f"a hit can score {self.max_hit_score}, over {MAX_HIT_SCORE}; raise score_shift"
            )
        return self
