"""The choices that shape a whole detector: its core's, its device and its video blocks."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from haarware.errors import InputError, first_problem
from haarware.geometry import Size
from haarware.hdl.detector.options import MAX_FRAME_SIDE, MAX_PIXELS_PER_CLOCK, CoreOptions
from haarware.hdl.output.names import check_module_name
from haarware.hdl.targets.devices import DEFAULT_DEVICE, find_device
from haarware.hdl.targets.target import Device

DEFAULT_NAME = "haarware_detector"
DEFAULT_MAX_HITS = 2048
MAX_BUFFER_DEPTH = 2**20

Megahertz = Annotated[float, Field(ge=0.1, le=1000)]
CoreName = Literal["streaming", "compact"]
# The options that shape only a streaming core.
STREAMING_OPTIONS = ("unrolled", "engines", "lanes", "pixels_per_clock", "multipliers")


class Camera(BaseModel):
    """A source that cannot wait. `total` is the frame with its blanking, such as 800x525.

    `buffer_depth` is in beats; by default it is sized for a crowded frame. `reserve` is the part
    of it that the scan itself may need; by default it is worked out from the two clocks.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    clock_mhz: Megahertz
    total: Size
    buffer_depth: Annotated[int, Field(ge=16, le=MAX_BUFFER_DEPTH)] | None = None
    reserve: Annotated[int, Field(ge=0)] | None = None

    @property
    def shedding_levels(self) -> tuple[int, int]:
        """The beats in the buffer past which the core sheds its weaker windows, and then all."""
        assert self.buffer_depth
        reserve = self.buffer_depth // 4 if self.reserve is None else self.reserve
        most = max(self.buffer_depth - reserve, self.buffer_depth // 8)
        return most // 2, most


class Options(CoreOptions):
    """One configuration. The planner keeps the fields that were given, and may choose the rest."""

    name: str = DEFAULT_NAME
    # The FPGA that the circuit is shaped for. Its Verilog runs on any other too.
    device: str | None = None
    core: CoreName = "streaming"
    # The block RAMs that a compact core may grow into; by default, nearly all that are left.
    spare_rams: int | None = None
    # Bring out a compact core's ports for loading, as a board's link needs.
    load_ports: bool = Field(default=False, exclude=True)
    camera: Camera | None = None
    # Peripherals around the core; see docs/firmware.md.
    boxes: bool = False
    max_hits: Annotated[int, Field(ge=64, le=2**16)] | None = None
    min_score: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    overlay: bool = False
    rgb: bool = False
    registers: bool = False

    _name_is_an_identifier = field_validator("name")(check_module_name)

    @property
    def part(self) -> Device:
        return find_device(self.device or DEFAULT_DEVICE)

    @property
    def planning_mhz(self) -> float:
        """A clock that this core is expected to reach on the device."""
        return self.part.compact_mhz if self.core == "compact" else self.part.planning_mhz

    @property
    def beat_bytes(self) -> int:
        return self.pixels_per_clock * (3 if self.rgb else 1)

    @property
    def hit_capacity(self) -> int:
        """The most hits that are grouped together."""
        return self.max_hits or DEFAULT_MAX_HITS

    @property
    def blanking(self) -> tuple[int, int]:
        """A camera's idle cycles after each line, and the further ones after each frame."""
        total = self.camera.total if self.camera else self.frame
        line = total.width // self.pixels_per_clock
        blank_lines = total.height - self.frame.height
        return line - self.raster.beats_per_line, line * blank_lines

    @property
    def camera_fps(self) -> float:
        assert self.camera
        width, height = self.camera.total
        return self.camera.clock_mhz * 1e6 / (width // self.pixels_per_clock * height)

    def with_buffer(self, depth: int, reserve: int | None = None) -> Self:
        """With this depth and reserve for a camera's buffer, unless it has its own."""
        if not self.camera:
            return self
        own = self.camera.model_dump(include={"buffer_depth", "reserve"}, exclude_none=True)
        camera = self.camera.model_copy(update={"buffer_depth": depth, "reserve": reserve} | own)
        return self.model_copy(update={"camera": camera})

    @property
    def beyond_compact(self) -> list[str]:
        """The options that were given and that a compact core cannot honour, as they are typed."""
        given = self.model_dump(include=set(STREAMING_OPTIONS), exclude_unset=True)
        # It does have one engine, one lane and one pixel a clock.
        names = [n for n, value in given.items() if value > 1 or n in ("unrolled", "multipliers")]
        return [f"--{n.replace('_', '-')}" for n in names + ["camera_clock"] * bool(self.camera)]

    def as_compact(self) -> Self:
        """The same detector with a compact core, sized afresh."""
        kept = self.model_dump(exclude={*STREAMING_OPTIONS, "spare_rams"})
        return self.checked(**kept | {"core": "compact"})

    @classmethod
    def checked(cls, **fields: object) -> Self:
        """Like the constructor, but with a one-line error."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(first_problem(error)) from None

    @model_validator(mode="after")
    def _core_is_possible(self) -> Self:
        if self.core == "compact" and self.beyond_compact:
            raise ValueError(f"only the streaming core takes {' or '.join(self.beyond_compact)}")
        return self

    @model_validator(mode="after")
    def _camera_is_possible(self) -> Self:
        if self.camera:
            pairs = zip(self.frame, self.camera.total, strict=True)
            if not all(side <= total <= 4 * MAX_FRAME_SIDE for side, total in pairs):
                raise ValueError(
                    f"a camera frame of {self.camera.total} with blanking cannot hold {self.frame}"
                )
        return self

    @model_validator(mode="before")
    @classmethod
    def _overlay_needs_boxes(cls, fields: Any) -> Any:
        return {**fields, "boxes": True} if fields.get("overlay") else fields

    @model_validator(mode="after")
    def _peripherals_are_possible(self) -> Self:
        if not self.boxes and (self.max_hits, self.min_score) != (None, None):
            raise ValueError("a limit on hits and a least score need boxes on chip")
        if self.beat_bytes > MAX_PIXELS_PER_CLOCK:
            raise ValueError(f"RGB allows 1 or 2 pixels a clock, not {self.pixels_per_clock}")
        return self
