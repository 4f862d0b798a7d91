"""Every size and width of one circuit, derived from its model and options."""

from functools import cached_property
from itertools import accumulate

from amaranth.lib import data

from haarware.errors import InputError
from haarware.geometry import pyramid_levels
from haarware.hdl.detector.scan.schedule import level_starts
from haarware.hdl.detector.steps import Step, cascade_steps
from haarware.hdl.lib.memories import WIDEST_BLOCK
from haarware.hdl.lib.pipeline import bits_for, signed_shape
from haarware.hdl.lib.words import FAULT_BITS
from haarware.hdl.system.options import Options
from haarware.model.cascade import Cascade

# Cycles that the sequencer needs between two passes.
TURNAROUND = 4


class Plan:
    def __init__(self, cascade: Cascade, options: Options, steps: list[Step] | None = None) -> None:
        """`steps` saves working them out again when trying many options on one model."""
        self.cascade, self.options = cascade, options
        self.window, self.frame, self.lanes = cascade.window, options.frame, options.lanes
        self.levels = pyramid_levels(
            self.frame, self.window, min_size=options.min_size, max_size=options.max_size
        )
        if not pyramid_levels(self.frame, self.window):
            raise InputError(f"a {self.frame} frame is smaller than the {self.window} window")
        if not self.levels:
            raise InputError(f"no level of a {self.frame} frame has objects of the sizes asked for")
        # A frame's first pass sets the sums' starting values, so it must hold no whole window.
        if self.lanes >= self.window.height:
            raise InputError(
                f"a {self.window} window allows at most {self.window.height - 1} lanes"
            )
        self.steps = steps or cascade_steps(cascade)
        self.front_steps = self.steps[: options.unrolled]
        self.tail_steps = self.steps[options.unrolled :]
        self.engines = options.engines if self.tail_steps else 0

        self.beats_per_line = self.frame.width // options.pixels_per_clock
        self.starts = level_starts(self.levels, self.lanes)
        # Stores keep the levels side by side; `bases[n]` is where level n begins.
        self.bases = [0, *accumulate(level.width for level in self.levels)]
        self.scanned = [level for level in self.levels if level.scanned]
        self.store_depth = sum(level.width for level in self.scanned)
        # The lanes' windows overlap in all but `lanes - 1` rows.
        self.column_rows = self.window.height + self.lanes - 1
        self.integral_bits = max(step.feature_bits for step in self.steps)
        rows_per_ram = 2 if 2 * self.integral_bits <= WIDEST_BLOCK else 1
        self.ring_rams = -(-self.column_rows // rows_per_ram)
        self.contrast_bits = bits_for(cascade.max_contrast)
        self.front_slack_bits = bits_for(self.front_steps[-1].max_slack)
        # A pass must not start on stores that the pass before is still writing.
        self.pass_gap = max(TURNAROUND, 16 + self.lanes - self.levels[-1].width)

    @property
    def windows_per_frame(self) -> int:
        width, height = self.window
        return sum((lv.width - width + 1) * (lv.height - height + 1) for lv in self.scanned)

    @property
    def pyramid_pixels(self) -> int:
        return sum(level.width * level.height for level in self.levels)

    @cached_property
    def pass_layout(self) -> data.StructLayout:
        """What all columns of a pass share. `y` is the top of the first lane's windows."""
        lowest = min(row for row, _ in self.starts) - self.window.height + 1
        return data.StructLayout(
            {
                "y": signed_shape(lowest, self.frame.height),
                "level": bits_for(len(self.levels) - 1),
                "end": 1,
                "faults": FAULT_BITS,
            }
        )

    @cached_property
    def verdict_layout(self) -> data.StructLayout:
        """What the front knows of one window."""
        contrast = {"contrast": self.contrast_bits} if self.engines else {}
        return data.StructLayout({"alive": 1, "slack": self.front_slack_bits, **contrast})

    @cached_property
    def place_layout(self) -> data.StructLayout:
        return data.StructLayout(
            {
                "x": bits_for(self.frame.width),
                "y": bits_for(self.frame.height),
                "level": self.pass_layout["level"].shape,
            }
        )
