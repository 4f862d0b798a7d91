"""The sizes and the speed of one network circuit."""

from dataclasses import dataclass
from functools import cached_property

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.hdl.detector.network.layers import LayerTiming
from haarware.hdl.detector.network.loader import Loader
from haarware.hdl.detector.network.ports import HitRange
from haarware.hdl.detector.network.program import WINDOW_SLOTS, NetworkProgram
from haarware.hdl.detector.network.referee import Referee
from haarware.model.network import Network

# Past eight by eight, an array would be wider than the layers. More work side by side instead.
UNIT_MULTIPLIERS = 64
MAX_UNITS = 16
MULTIPLIER_CHOICES = (
    *(2**n for n in range(UNIT_MULTIPLIERS.bit_length() - 1)),
    *(UNIT_MULTIPLIERS * units for units in range(1, MAX_UNITS + 1)),
)


@dataclass(frozen=True)
class NetworkPlan:
    """`classes` is at least 1. Each unit can `queue` so many windows besides those it works on."""

    network: Network
    window: Size
    classes: int
    hits: HitRange
    multipliers: int = UNIT_MULTIPLIERS
    pixels_per_beat: int = 4
    queue: int = 5

    def __post_init__(self) -> None:
        if self.multipliers not in MULTIPLIER_CHOICES:
            raise InputError(
                f"a network's multipliers are a power of two up to {UNIT_MULTIPLIERS}, or a "
                f"multiple of that up to {MULTIPLIER_CHOICES[-1]:,}, not {self.multipliers}"
            )
        if not 1 <= self.pixels_per_beat <= self.window.height:
            raise ValueError(f"a {self.window} window has no {self.pixels_per_beat} pixels a beat")
        if self.queue < 1:
            raise ValueError(f"a queue holds at least one window, not {self.queue}")

    @property
    def units(self) -> int:
        return -(-self.multipliers // UNIT_MULTIPLIERS)

    @property
    def capacity(self) -> int:
        """The most windows that can be taken and not yet judged."""
        return self.units * (self.queue + WINDOW_SLOTS)

    @property
    def beats_per_column(self) -> int:
        return -(-self.window.height // self.pixels_per_beat)

    @property
    def beats_per_window(self) -> int:
        return self.window.width * self.beats_per_column

    @cached_property
    def program(self) -> NetworkProgram:
        """Raises InputError for a network that is too large."""
        return NetworkProgram(self.network, self.window, self.multipliers // self.units)

    @cached_property
    def timing(self) -> LayerTiming:
        return LayerTiming(self.program)

    @cached_property
    def stage_cycles(self) -> tuple[int, ...]:
        """What each stage that a window enters adds to its time in a unit. A hit takes one more."""
        return tuple(
            self.timing.stage_cycles(stage)
            + (Referee.TO_NEXT_STAGE if stage else Referee.TO_NEXT_WINDOW)
            for stage in range(len(self.network.stages))
        )

    @cached_property
    def load_cycles(self) -> int:
        """A unit's time to load a window, which it does while it judges the one before.

        Each word that the layers write meanwhile costs a cycle; this counts the first stage's.
        """
        layers = [laid for laid in self.program.layers if laid.stage == 0 and not laid.final]
        return Loader.cycles(self.window) + sum(laid.loops.words_made for laid in layers)
