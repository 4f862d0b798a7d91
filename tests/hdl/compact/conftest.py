"""Two circuits, each compiled once, into which the tests load their models."""

import pytest

from haarware.geometry import Size
from haarware.hdl.targets.ecp5 import ECP5
from haarware.hdl.targets.ice40 import ICE40
from support.compact_bench import Bench
from support.compact_models import WIDE, plan_with

FRAME = Size(150, 30)


@pytest.fixture(scope="session")
def wide():
    """Two ports, colour, and records of several words."""
    return Bench(plan_with(ECP5.fabric, FRAME, rgb=True, **WIDE))


@pytest.fixture(scope="session")
def narrow():
    """One port, large RAMs, 4-bit weights, and an output's record in one word."""
    sizes = {"threshold_bits": 24, "contrast_bits": 16, "bias_bits": 15, "scale_bits": 17}
    return Bench(plan_with(ICE40.fabric, FRAME, program_words=1024, **sizes))
