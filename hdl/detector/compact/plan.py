"""Sizes a compact core: enough for its model, and then as much as the device can spare."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from haarware.errors import InputError
from haarware.hdl.detector.compact.blocks.loader import FirstModel
from haarware.hdl.detector.compact.capacity import Capacity
from haarware.hdl.detector.compact.costs import block_costs, large_rams, memory_costs
from haarware.hdl.detector.compact.cycles import CycleModel
from haarware.hdl.detector.compact.formats import OFFSET_BITS
from haarware.hdl.detector.compact.image import LEAST_SIDE, ModelImage, check_needs, width_needs
from haarware.hdl.detector.options import CoreOptions
from haarware.hdl.detector.steps import cascade_steps
from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import LARGE_RAM_SHAPE, Fabric
from haarware.hdl.lib.pipeline import bits_for
from haarware.media.pictures import Grey
from haarware.model.cascade import Cascade

# No core is made with more.
CEILINGS = {
    "band_words": 2**OFFSET_BITS,
    "model_words": 2**18,
    "program_words": 2**14,
    "value_words": 2**15,
}
# 1920x1080 is within this. Writing the frame's RAM as Verilog takes a kilobyte of memory a pixel.
MOST_PIXELS = 2**21
# The steps by which a core grows while it has RAMs to spare, the most useful first. The second
# holds a default model with a square window, and the fourth one with a wide window.
_GROWTH = (
    ("value_words", 2048),
    ("model_words", 5120),
    ("value_words", 4096),
    ("model_words", 8192),
    ("program_words", 1024),
)


def _power_of_two(least: int) -> int:
    return 1 << bits_for(least - 1)


class CompactPlan:
    """`large` names the memories that go into `Fabric.large_rams`.

    The core takes the block RAMs that its own model needs, even past `spare_rams`.
    """

    def __init__(
        self, cascade: Cascade, options: CoreOptions, fabric: Fabric, *, rgb: bool, spare_rams: int
    ) -> None:
        self.cascade, self.fabric, self.raster = cascade, fabric, options.raster
        self.frame, self.window = options.frame, cascade.window
        if min(self.frame) < LEAST_SIDE or self.frame.width * self.frame.height > MOST_PIXELS:
            raise InputError(
                f"the frame is {self.frame}, and a compact core's has at least {LEAST_SIDE} pixels"
                f" a side and at most {MOST_PIXELS:,} in all"
            )
        self.levels, self.steps = options.levels(cascade), cascade_steps(cascade)
        self.pyramid_pixels = sum(level.width * level.height for level in self.levels)
        sizes = {"min_size": options.min_size, "max_size": options.max_size}
        self.windows = cascade.count_windows(self.frame, **sizes)

        widths = self._widths(rgb)
        draft = ModelImage.of(cascade, self.steps, options, widths)
        check_needs(draft.memory_needs, CEILINGS)
        self._own_words = len(draft.model)
        self.capacity = self._memories(widths, draft.memory_needs, spare_rams)
        self.large = large_rams(self.capacity, fabric)
        self.compiled = replace(draft, capacity=self.capacity)

    def _widths(self, rgb: bool) -> Capacity:
        """The defaults, widened for this model. The large RAMs have only one port."""
        fabric, (width, height) = self.fabric, self.window
        capacity = Capacity(self.frame, rgb, two_ports=not fabric.large_rams)
        # The shifts come first, since the other widths depend on them.
        needs = width_needs(self.cascade, self.steps, capacity)
        check_needs(needs, CEILINGS)
        capacity = _at_least(
            capacity, {n: bits for n, bits in needs.items() if n.endswith("shift")}
        )
        needs = width_needs(self.cascade, self.steps, capacity)
        capacity = _at_least(capacity, {n: bits for n, bits in needs.items() if n.endswith("bits")})
        # Strips overlap by a window, so they are at least half as wide again.
        columns = (width + 1) * 3 // 2
        band = min(_power_of_two(columns * (height + 1)), CEILINGS["band_words"])
        return replace(
            capacity,
            band_words=max(band, capacity.band_words),
            # Each column has four totals.
            strip_columns=max(_power_of_two(columns), fabric.shallowest_block // 4),
        )

    def _memories(self, capacity: Capacity, needs: dict[str, int], spare_rams: int) -> Capacity:
        block = self.fabric.shallowest_block
        capacity = replace(
            capacity,
            model_words=-(-needs["model_words"] // block) * block,
            program_words=max(_power_of_two(needs["program_words"]), capacity.program_words),
            value_words=max(_power_of_two(needs["value_words"]), block),
        )
        if "model" in large_rams(capacity, self.fabric):
            capacity = replace(capacity, model_words=LARGE_RAM_SHAPE[0])
        for name, words in _GROWTH:
            while getattr(capacity, name) < words:
                held = getattr(capacity, name)
                grown = replace(
                    capacity, **{name: held + block if name == "model_words" else 2 * held}
                )
                if sum(cost.rams for cost in self._memory_costs(grown).values()) > spare_rams:
                    break
                capacity = grown
        return capacity

    def _memory_costs(self, capacity: Capacity) -> dict[str, Cost]:
        return memory_costs(capacity, self.fabric, self._own_words)

    @property
    def image(self) -> bytes:
        return bytes(self.compiled)

    def costs(self) -> dict[str, Cost]:
        return block_costs(self.capacity) | self._memory_costs(self.capacity)

    @property
    def startup_cycles(self) -> int:
        return FirstModel.cycles(self._own_words) if "model" in self.large else 0

    @cached_property
    def _cycle_model(self) -> CycleModel:
        return CycleModel(self.cascade, self.steps, self.levels, self.compiled)

    def cycles(self, frame: Grey, *, clutter: float = 1) -> int:
        """See `CycleModel.estimate`."""
        return self._cycle_model.estimate(frame, clutter=clutter)

    @property
    def worst_case_cycles(self) -> int:
        return self._cycle_model.worst_case


def _at_least(capacity: Capacity, needs: dict[str, int]) -> Capacity:
    raised: dict[str, Any] = {n: max(need, getattr(capacity, n)) for n, need in needs.items()}
    return replace(capacity, **raised)
