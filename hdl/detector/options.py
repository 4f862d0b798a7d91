"""The choices that shape a detector's core. Only the object sizes change its hits."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from haarware.geometry import Size
from haarware.hdl.detector.network.plan import UNIT_MULTIPLIERS
from haarware.hdl.lib.raster import Raster

MAX_FRAME_SIDE = 8192
MAX_LANES = 8
MAX_ENGINES = 16
MAX_PIXELS_PER_CLOCK = 8
MAX_UNROLLED = 1024
DEFAULT_UNROLLED = 24


class CoreOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    frame: Size
    unrolled: Annotated[int, Field(ge=1, le=MAX_UNROLLED)] = DEFAULT_UNROLLED
    engines: Annotated[int, Field(ge=1, le=MAX_ENGINES)] = 1
    lanes: Annotated[int, Field(ge=1, le=MAX_LANES)] = 1
    pixels_per_clock: Annotated[int, Field(ge=1, le=MAX_PIXELS_PER_CLOCK)] = 1
    # Of a model's network, if it has one.
    multipliers: Annotated[int, Field(ge=1)] = UNIT_MULTIPLIERS
    min_size: int | None = None
    max_size: int | None = None

    @property
    def raster(self) -> Raster:
        return Raster(self.frame, self.pixels_per_clock)

    @model_validator(mode="after")
    def _frame_is_possible(self) -> Self:
        if not all(1 <= side <= MAX_FRAME_SIDE for side in self.frame):
            raise ValueError(f"the frame is {self.frame}; each side must be 1 to {MAX_FRAME_SIDE}")
        if self.frame.width % self.pixels_per_clock:
            raise ValueError(
                f"a width of {self.frame.width} is not a whole number of beats"
                f" of {self.pixels_per_clock} pixels"
            )
        return self
