"""The integer cascade. `docs/arithmetic.md` gives every field its meaning."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import FailFast, Field, StrictInt, computed_field, model_validator

from haarware.geometry import MAX_LEVEL, Level, Size, pyramid_levels, window_grid
from haarware.model.network import MAX_OUTPUT, Network
from haarware.model.record import Record
from haarware.model.stump import MAX_RUNNING_SCORE, MAX_WEIGHT
from haarware.model.stump import Rect as Rect
from haarware.model.stump import Stage as Stage
from haarware.model.stump import Stump as Stump

VERSION = 2
MIN_WINDOW = 4
# Format 1's limit, and that of networks and circuits.
MAX_WINDOW = 128
# A window's sum of squares must fit 32 bits.
MAX_LARGE_WINDOW, MAX_WINDOW_AREA = 512, 2**16
MAX_STUMPS = 20_000
MAX_HIT_SCORE = 2**15 - 1
MAX_RANK = 255
# Each further level weighs one more.
FIRST_LEVEL_WEIGHT = 2
MAX_CLASSES = 64
MAX_CLASS_NAME = 200
# The fields that format 1 lacks, and what messages call them.
FORMAT_2_FIELDS = {
    "stride": "a stride of 2",
    "border": "a border",
    "colour": "a colour projection",
    "classes": "several classes",
    "boxes": "boxes of their own size",
    "ranking": "a ranking of its hits",
    "network": "a network",
}

ColourWeight = Annotated[StrictInt, Field(ge=-1024, le=1023)]
ClassName = Annotated[str, Field(min_length=1, max_length=MAX_CLASS_NAME)]


def check_stump_count(count: int) -> None:
    if count > MAX_STUMPS:
        raise ValueError(f"{count} stumps exceed the limit of {MAX_STUMPS}")


class Colour(Record):
    """Turns red, green and blue into the one channel that is scanned, in 256ths."""

    weights: tuple[ColourWeight, ColourWeight, ColourWeight]
    offset: Annotated[StrictInt, Field(gt=-(2**20), lt=2**20)] = 0


class Ranking(Record):
    """Scores a hit by its margins in the last `stages` stages, less `offset`, and by its level.

    The first `thinned_levels` levels have windows on every second row only, which count double.
    """

    stages: Annotated[StrictInt, Field(ge=1)]
    offset: Annotated[StrictInt, Field(ge=0, le=MAX_HIT_SCORE)]
    thinned_levels: Annotated[StrictInt, Field(ge=0, le=MAX_LEVEL // 2)] = 0


class Cascade(Record):
    """A detector: everything that decides which windows are hits, and their scores."""

    format: Literal["haarware-cascade"] = "haarware-cascade"
    notes: dict[str, str] = Field(default_factory=dict)
    window: Size
    scale_step: Annotated[float, Field(ge=1.25, le=1.25)] = 1.25
    contrast_shift: Annotated[StrictInt, Field(ge=0, le=12)]
    min_contrast: Annotated[StrictInt, Field(ge=0, lt=2**21)]
    threshold_shift: Annotated[StrictInt, Field(ge=0, le=24)]
    score_shift: Annotated[StrictInt, Field(ge=0, le=30)] = 0
    score_base: Annotated[StrictInt, Field(ge=1, le=MAX_HIT_SCORE)] = 1
    min_score: Annotated[StrictInt, Field(ge=0, lt=2**31)] = 0
    stride: Annotated[StrictInt, Field(ge=1, le=2)] = 1
    border: Annotated[StrictInt, Field(ge=0, le=MAX_WINDOW // 2)] = 0
    colour: Colour | None = None
    classes: Annotated[tuple[ClassName, ...], Field(max_length=MAX_CLASSES), FailFast()] = ()
    boxes: Annotated[tuple[Size, ...], Field(max_length=MAX_CLASSES), FailFast()] = ()
    ranking: Ranking | None = None
    stages: Annotated[tuple[Stage, ...], Field(min_length=1), FailFast()]
    network: Network | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def version(self) -> int:
        """The oldest format that can hold this model."""
        return 2 if self.extensions else 1

    @property
    def extensions(self) -> dict[str, str]:
        """What this model uses beyond format 1, by name and in words."""
        used = {
            name: words
            for name, words in FORMAT_2_FIELDS.items()
            if getattr(self, name) != Cascade.model_fields[name].default
        }
        if max(self.window) > MAX_WINDOW:
            used["window"] = f"a window over {MAX_WINDOW} pixels a side"
        for stump in self.nodes:
            if stump.tilted:
                used["tilted"] = "tilted features"
            if stump.codes:
                used["codes"] = "LBP features"
            if any(stump.branches):
                used["branches"] = "trees"
            if any(abs(rect.weight) > MAX_WEIGHT for rect in stump.rects):
                used["weight"] = f"rectangle weights beyond {MAX_WEIGHT}"
        return used

    @property
    def class_count(self) -> int:
        return len(self.classes) or 1

    @property
    def object_sizes(self) -> tuple[Size, ...]:
        """The size of each class's objects, in the window's pixels."""
        return self.boxes or (self.window,) * self.class_count

    def levels(
        self, frame: Size, *, min_size: int | None = None, max_size: int | None = None
    ) -> list[Level]:
        """The pyramid that this model scans, for objects between these widths."""
        return pyramid_levels(
            frame,
            self.window,
            min_size=min_size,
            max_size=max_size,
            border=self.border,
            widths=[width for width, _ in self.object_sizes],
        )

    def grid(self, level: Size) -> Size:
        """How many windows a level of this size has, across and down."""
        return window_grid(level, self.window, self.stride, self.border)

    def count_windows(
        self, frame: Size, *, min_size: int | None = None, max_size: int | None = None
    ) -> int:
        """How many windows are judged in a picture, over all its levels."""
        levels = self.levels(frame, min_size=min_size, max_size=max_size)
        grids = ((level.number, *self.grid(level.size)) for level in levels if level.scanned)
        return sum(across * -(-down // self.row_step(level)) for level, across, down in grids)

    def row_step(self, level: int) -> int:
        """2 in a level where only every second row of the grid is judged, and otherwise 1."""
        return 2 if self.ranking and level < self.ranking.thinned_levels else 1

    @property
    def stumps(self) -> list[Stump]:
        return [stump for stage in self.stages for stump in stage.stumps]

    @property
    def nodes(self) -> list[Stump]:
        """The stumps, and all that branch from them."""
        return [node for stump in self.stumps for node in stump.nodes()]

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
        return self.stages[-1].floor

    @property
    def ranked_stages(self) -> tuple[Stage, ...]:
        """The stages whose margins make a hit's score."""
        return self.stages[-self.ranking.stages if self.ranking else -1 :]

    @property
    def max_hit_score(self) -> int:
        if not self.network:
            return self.max_proposal_score
        margin = MAX_OUTPUT - self.network.stages[-1].floor
        return min((margin * margin >> self.network.score_shift) + 1, MAX_HIT_SCORE)

    @property
    def max_proposal_score(self) -> int:
        """The highest score that the stumps can give a window."""
        if self.ranking:
            return MAX_RANK * (MAX_LEVEL + FIRST_LEVEL_WEIGHT)
        *_, (_, highest) = self.score_bounds()
        return (max(highest - self.final_floor, 0) >> self.score_shift) + self.score_base

    def score_bounds(self) -> Iterator[tuple[int, int]]:
        """Yield the lowest and highest score after each stump, ignoring rejections."""
        lowest = highest = 0
        for stage in self.stages:
            if not stage.carry:
                lowest = highest = 0
            for stump in stage.stumps:
                lowest, highest = lowest + min(stump.leaves), highest + max(stump.leaves)
                yield lowest, highest

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        width, height = self.window
        sides_fit = min(width, height) >= MIN_WINDOW and max(width, height) <= MAX_LARGE_WINDOW
        if not sides_fit or width * height > MAX_WINDOW_AREA:
            raise ValueError(
                f"the window is {self.window}; each side must be {MIN_WINDOW} to "
                f"{MAX_LARGE_WINDOW}, and its area at most {MAX_WINDOW_AREA}"
            )
        nodes, max_contrast = self.nodes, self.max_contrast
        check_stump_count(len(nodes))
        for number, stump in enumerate(nodes):
            if not stump.fits(self.window):
                raise ValueError(f"stump {number} has a rectangle outside the window")
            if stump.largest_feature >= 2**31 or abs(stump.threshold) * max_contrast >= 2**53:
                raise ValueError(
                    f"stump {number} has weights or a threshold too large for its window"
                )
        if any(max(-low, high) > MAX_RUNNING_SCORE for low, high in self.score_bounds()):
            raise ValueError(f"the votes can add up to more than {MAX_RUNNING_SCORE}")
        if (highest := self.max_proposal_score) > MAX_HIT_SCORE:
            raise ValueError(f"a hit can score {highest}, over {MAX_HIT_SCORE}; raise score_shift")
        if self.border > min(self.window) // 2:
            raise ValueError(f"a border of {self.border} exceeds half the {self.window} window")
        return self

    @model_validator(mode="after")
    def _classes_agree(self) -> Self:
        if len(self.classes) == 1:
            raise ValueError("a model of one class names none; leave out classes")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("two classes have the same name")
        if self.classes and not self.network:
            raise ValueError("only a network can tell several classes apart")
        if self.boxes and len(self.boxes) != self.class_count:
            raise ValueError(f"there are {len(self.boxes)} boxes for {self.class_count} class(es)")
        for box in self.boxes:
            if not all(1 <= side <= 2 * own for side, own in zip(box, self.window, strict=True)):
                raise ValueError(f"a box is {box}; each side must be 1 to twice the window's")
        if self.network and max(self.window) > MAX_WINDOW:
            raise ValueError(f"a network's window is at most {MAX_WINDOW} pixels a side")
        if self.network:
            self.network.check_fit(self.window, self.class_count)
        return self

    @model_validator(mode="after")
    def _can_rank(self) -> Self:
        if not self.ranking:
            return self
        ranked = self.ranked_stages
        if self.network or self.score_base > MAX_RANK:
            raise ValueError(f"a ranking needs no network, and a score_base of at most {MAX_RANK}")
        if self.ranking.thinned_levels and (self.stride > 1 or self.border):
            raise ValueError("thinned levels need a stride of 1 and no border")
        if len(ranked) < self.ranking.stages or any(stage.carry for stage in ranked):
            raise ValueError("a ranking's stages must exist, and must not carry the score")
        if sum(stage.reach for stage in ranked) > MAX_RUNNING_SCORE:
            raise ValueError(f"the ranked margins can add up to more than {MAX_RUNNING_SCORE}")
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _version_holds_it(cls, fields: Any, build: Callable[[Any], Self]) -> Self:
        """`version` follows from the other fields, so one that is given is only checked."""
        if not isinstance(fields, dict) or "version" not in fields:
            return build(fields)
        version = fields["version"]
        if type(version) is not int or not 1 <= version <= VERSION:
            raise ValueError(f"version must be 1 to {VERSION}, not {version!r:.40}")
        cascade = build({name: value for name, value in fields.items() if name != "version"})
        if version < cascade.version:
            first = next(iter(cascade.extensions.values()))
            raise ValueError(f"format version {version} cannot hold {first}")
        return cascade
