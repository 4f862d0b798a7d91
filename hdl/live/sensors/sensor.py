"""What a sensor must say about itself.

Each gets a clock of 24 MHz, and is set to send 640x480 at 30 Hz, two bytes a pixel.
"""

from dataclasses import dataclass
from typing import NamedTuple

from haarware.geometry import Size

PICTURE = Size(640, 480)
FRAMES_PER_SECOND = 30


class Setting(NamedTuple):
    register: int
    value: int


def consecutive(first: int, values: str) -> list[Setting]:
    """From bytes in hexadecimal."""
    return [Setting(first + n, value) for n, value in enumerate(bytes.fromhex(values))]


def scattered(pairs: str) -> list[Setting]:
    """From words such as `3a=04`, in hexadecimal."""
    return [Setting(*(int(part, 16) for part in pair.split("="))) for pair in pairs.split()]


@dataclass(frozen=True)
class Sensor:
    """`reset` ends with the software reset. Then comes `yuyv` or `rgb565`."""

    name: str
    # The byte that begins a write on the bus, and how many bytes name a register.
    address: int
    register_bytes: int
    # A read-only register, and what it holds.
    identity: Setting
    # From the end of a hardware reset to the first use of the bus.
    waking_ms: int
    pclk_mhz: float
    reset: list[Setting]
    yuyv: list[Setting]
    rgb565: list[Setting]
    # A register that is set early, and not to its default, so that it shows a loss of power.
    watched: int
