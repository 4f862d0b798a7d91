"""The plan of a whole detector: its core's, and the specs of the video blocks around it."""

from collections.abc import Sequence
from dataclasses import replace
from operator import add

from haarware.errors import InputError
from haarware.geometry import Level
from haarware.hdl.detector.compact.plan import CompactPlan
from haarware.hdl.detector.plan import CorePlan
from haarware.hdl.detector.steps import StumpStep
from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.pipeline import bits_for
from haarware.hdl.system.load_port import LoadPort
from haarware.hdl.system.options import Options
from haarware.hdl.system.slot import GrouperLimits, ModelSlot
from haarware.hdl.targets.target import Resources
from haarware.hdl.video.camera import CameraSpec
from haarware.hdl.video.colour import ChannelSpec
from haarware.hdl.video.control import Control
from haarware.hdl.video.grouper import GrouperSpec
from haarware.hdl.video.grouping import Grouping
from haarware.hdl.video.mailbox import Mailbox
from haarware.hdl.video.output import HitFilter
from haarware.hdl.video.overlay import OverlaySpec
from haarware.hdl.video.register_map import MAGIC, REGISTERS, VERSION
from haarware.model.cascade import MAX_HIT_SCORE, Cascade
from haarware.model.file import model_hash

# A compact core grows into a device's block RAM, but leaves this much: enough for a board's link.
BYTES_LEFT_FREE = 2048
NOTHING = Resources(0, 0, 0, 0)


class Plan:
    """`core` is the plan of either core. A `compact` one is there too, and otherwise None."""

    def __init__(
        self, cascade: Cascade, options: Options, steps: tuple[StumpStep, ...] | None = None
    ) -> None:
        if cascade.colour and not options.rgb:
            raise InputError("this model looks at colour, so its circuit must take RGB video")
        self.cascade, self.options, self.target = cascade, options, options.part.target
        self.fabric, self.window = self.target.fabric, cascade.window
        self.frame, self.raster = options.frame, options.raster
        self.levels = options.levels(cascade)
        self.compact = self._compact_plan() if options.core == "compact" else None
        self.core = self.compact or CorePlan(
            cascade, options, self.fabric, steps, sheds=bool(options.camera)
        )

    def _compact_plan(self) -> CompactPlan:
        options = self.options
        return CompactPlan(
            self.cascade, options, self.fabric, rgb=options.rgb, spare_rams=self.spare_rams
        )

    @property
    def spare_rams(self) -> int:
        """The block RAMs that a compact core may grow into."""
        if self.options.spare_rams is not None:
            return self.options.spare_rams
        taken = sum(self._video_costs().values(), Cost()).rams
        taken += self.fabric.block_count(8, BYTES_LEFT_FREE)
        return max(self.options.part.capacity.rams - round(taken), 0)

    @property
    def streaming(self) -> CorePlan:
        """The core's plan, where it is known not to be compact."""
        assert isinstance(self.core, CorePlan)
        return self.core

    @property
    def scanned(self) -> Sequence[Level]:
        return [level for level in self.levels if level.scanned]

    @property
    def pyramid_pixels(self) -> int:
        return self.core.pyramid_pixels

    @property
    def windows_per_frame(self) -> int:
        return self.core.windows

    @property
    def most_hits(self) -> int:
        """In one frame, with any model that the circuit can hold."""
        return self.compact.capacity.most_hits if self.compact else self.windows_per_frame

    @property
    def mixes_channels(self) -> bool:
        """Whether a block before the core makes one channel of RGB. A compact core does its own."""
        return self.options.rgb and self.options.core == "streaming"

    @property
    def beats_per_line(self) -> int:
        return self.raster.beats_per_line

    @property
    def camera(self) -> CameraSpec | None:
        """None too until the planner has sized the buffer."""
        depth = self.options.camera and self.options.camera.buffer_depth
        return CameraSpec(self.options.pixels_per_clock, depth, paired=True) if depth else None

    @property
    def bypass(self) -> CameraSpec:
        """A camera's own way to the overlay. It holds a line, in case `aclk` is slower."""
        depth = max(2 ** bits_for(self.beats_per_line - 1), 512)
        return CameraSpec(self.options.beat_bytes, depth, paired=False)

    @property
    def channel(self) -> ChannelSpec:
        return ChannelSpec.of(self.options.pixels_per_clock, self.cascade.colour)

    @property
    def grouper(self) -> GrouperSpec:
        capacity = self.options.hit_capacity
        if self.options.core == "streaming":
            return GrouperSpec(Grouping.of(self.cascade, self.frame, len(self.levels), capacity))
        # A model that is loaded later may have other object sizes, and higher scores.
        every = Grouping.of(
            self.cascade, self.frame, len(self.cascade.levels(self.frame)), capacity
        )
        return GrouperSpec(replace(every, max_score=MAX_HIT_SCORE))

    @property
    def slot(self) -> ModelSlot | None:
        """What a compact circuit can be loaded with."""
        if not self.compact:
            return None
        grouper = GrouperLimits.of(self.grouper.grouping) if self.options.boxes else None
        return ModelSlot(self.compact.capacity, grouper)

    @property
    def overlay(self) -> OverlaySpec:
        options = self.options
        return OverlaySpec(self.raster, options.rgb, self.grouper.grouping, bool(options.camera))

    @property
    def least_score(self) -> int:
        """The score below which the circuit drops a result, until a register says otherwise."""
        if not self.options.boxes:
            return 0
        return self.cascade.min_score if self.options.min_score is None else self.options.min_score

    @property
    def register_values(self) -> dict[str, int]:
        """Every register that is not zero after reset."""
        features = ("boxes", "overlay", "rgb", "camera")
        fields = {
            "identity": {"value": MAGIC},
            "version": {"value": VERSION},
            "features": {name: int(bool(getattr(self.options, name))) for name in features},
            "model_hash": {"value": model_hash(self.cascade)},
            "frame_size": self.frame._asdict(),
            "window_size": self.window._asdict(),
            "control": {"enable": 1},
            "threshold": {"value": self.least_score},
        }
        if self.slot:
            fields["features"]["loadable"] = 1
            fields |= {"load_status": {"whole": 1}, "load_key": {"value": self.slot.key}}
        named = (register for register in REGISTERS if register.name in fields)
        return {r.name: r.layout.const(fields[r.name]).as_bits() for r in named}

    @property
    def longest_silence(self) -> int:
        """The most cycles that the video blocks add to a frame in which every window is a hit."""
        options = self.options
        grouping = self.grouper.most_cycles(self.windows_per_frame) if options.boxes else 0
        return grouping + (self.overlay.most_cycles if options.overlay else 0)

    def costs(self) -> dict[str, Cost]:
        return self.core.costs() | self._video_costs()

    def _video_costs(self) -> dict[str, Cost]:
        costs, options, fabric = {}, self.options, self.fabric
        if self.camera:
            costs["camera"] = self.camera.cost(fabric)
        if self.mixes_channels:
            costs["channel"] = self.channel.cost()
        if options.boxes:
            costs["grouper"] = self.grouper.cost(fabric)
        elif options.registers:
            costs["filter"] = HitFilter.COST
        if options.overlay:
            costs["overlay"] = self.overlay.cost(fabric)
        if options.overlay and options.camera:
            costs["bypass"] = self.bypass.cost(fabric)
        if options.registers:
            costs["control"] = Control.COST
        if options.registers and options.core == "compact":
            costs["load port"] = LoadPort.COST
        if options.registers and options.boxes:
            costs["mailbox"] = Mailbox.cost(fabric)
        return costs

    @property
    def cost(self) -> Cost:
        return sum(self.costs().values(), Cost())

    @property
    def resources(self) -> Resources:
        return self.target.resources(self.cost)

    def shortfalls(self, room: Resources, *, beside: Resources = NOTHING) -> list[str]:
        """What `room` lacks for the detector and for what is `beside` it."""
        return Resources(*map(add, self.resources, beside)).shortfalls(room)
