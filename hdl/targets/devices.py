"""The FPGAs that Haarware can estimate for and build for."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from haarware.errors import InputError

DEFAULT_DEVICE = "LFE5U-25F-6"
# Routing gets slow, and the clock poor, when logic is fuller than this. A Gowin's limit is lower,
# but its build first moves a quarter of the flip-flops into LUT RAM.
USABLE_LOGIC = 0.85


class Family(StrEnum):
    ECP5 = "ecp5"
    GOWIN = "gowin"
    XILINX = "xilinx"


class Resources(NamedTuple):
    """RAMs are 18-kbit blocks; multipliers are 18x18, or a DSP48."""

    luts: int
    flip_flops: int
    rams: int
    multipliers: int

    def shortfalls(self, capacity: "Resources") -> list[str]:
        names = ("LUTs", "flip-flops", "block RAMs", "multipliers")
        return [
            f"{needed:,} {name} of {available:,}"
            for name, needed, available in zip(names, self, capacity, strict=True)
            if needed > available
        ]


@dataclass(frozen=True)
class Device:
    """`planning_mhz` is a clock that the detector is expected to reach."""

    name: str
    family: Family
    capacity: Resources
    planning_mhz: float
    # How nextpnr is told the part; Vivado's name for it on Xilinx.
    arguments: tuple[str, ...]

    @property
    def usable(self) -> Resources:
        """The most that a circuit should be planned to take."""
        luts, flip_flops, *blocks = self.capacity
        return Resources(int(luts * USABLE_LOGIC), int(flip_flops * USABLE_LOGIC), *blocks)


_ECP5_SIZES = {
    12: Resources(12_096, 12_096, 32, 28),
    25: Resources(24_288, 24_288, 56, 28),
    45: Resources(43_848, 43_848, 108, 72),
    85: Resources(83_640, 83_640, 208, 156),
}
# A circuit that fills the largest die has longer wires.
_ECP5_MHZ = {12: 120, 25: 120, 45: 120, 85: 106.5}
_ECP5_GRADE_EXTRA_MHZ = {6: 0, 7: 3, 8: 6}
_XILINX_SIZES = {
    "XC7A35T": Resources(20_800, 41_600, 100, 90),
    "XC7A100T": Resources(63_400, 126_800, 270, 240),
    "XC7Z020": Resources(53_200, 106_400, 280, 220),
}

DEVICES = [
    *(
        Device(
            f"LFE5U-{size}F-{grade}",
            Family.ECP5,
            capacity,
            _ECP5_MHZ[size] + faster,
            (f"--{size}k", f"--speed={grade}"),
        )
        for size, capacity in _ECP5_SIZES.items()
        for grade, faster in _ECP5_GRADE_EXTRA_MHZ.items()
    ),
    Device(
        "GW2A-LV18PG256C8/I7",
        Family.GOWIN,
        Resources(20_736, 15_552, 46, 48),
        80,
        ("--device=GW2A-LV18PG256C8/I7", "--vopt", "family=GW2A-18C"),
    ),
    *(
        Device(f"{part}-1", Family.XILINX, capacity, 100, ())
        for part, capacity in _XILINX_SIZES.items()
    ),
]


def find_device(name: str) -> Device:
    for device in DEVICES:
        if device.name == name.strip().upper():
            return device
    known = ", ".join(device.name for device in DEVICES)
    raise InputError(f"unknown device {name!r}; the known ones are {known}")
