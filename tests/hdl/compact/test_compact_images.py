"""What a compact core holds, and how it refuses the rest."""

from dataclasses import replace

import numpy as np
import pytest

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.hdl.detector.compact.capacity import CAPACITY_BYTES, LIMITS, Capacity
from haarware.hdl.detector.compact.image import ModelImage, model_image, width_needs
from haarware.hdl.detector.compact.plan import CompactPlan
from haarware.hdl.detector.options import CoreOptions
from haarware.hdl.detector.steps import cascade_steps
from haarware.hdl.targets.devices import find_device
from haarware.model.file import load_model
from support.cascades import accept_all
from support.networks import random_model

FRAME = Size(160, 120)


def test_each_limit_is_exact_and_named():
    face, capacity = load_model("face-small"), Capacity(FRAME)
    steps = cascade_steps(face)
    needs = width_needs(face, steps, capacity)
    needs |= ModelImage.of(face, steps, CoreOptions(frame=FRAME), capacity).memory_needs
    assert needs.keys() == LIMITS.keys()
    for name, need in needs.items():
        with pytest.raises(InputError, match=f"needs {need:,} {LIMITS[name]}.* is {need - 1:,}$"):
            model_image(face, FRAME, replace(capacity, **{name: need - 1}))
    assert model_image(
        face, FRAME, replace(capacity, **{n: needs[n] for n in needs if "bits" in n})
    )


@pytest.mark.parametrize("frame", [Size(161, 120), Size(160, 121), Size(1, 50)])
def test_a_frame_must_be_within_the_generated_one(frame):
    with pytest.raises(InputError, match=f"{frame}.*160x120"):
        model_image(load_model("face"), frame, Capacity(FRAME))


def test_a_colour_model_needs_colour():
    model = random_model(np.random.default_rng(0), colour={"weights": (1, 2, 3)})
    with pytest.raises(InputError, match="colour"):
        model_image(model, FRAME, Capacity(FRAME))


def test_no_core_is_planned_for_a_huge_window():
    fabric = find_device("LFE5U-85F-6").target.fabric
    with pytest.raises(InputError, match=r"4,225 integral sums.*4,096"):
        CompactPlan(
            accept_all((64, 64)), CoreOptions(frame=FRAME), fabric, rgb=False, spare_rams=99
        )


@pytest.mark.parametrize(("device", "link"), [("iCE40UP5K", 4), ("GW1NR-LV9QN88PC6/I5", 1)])
def test_the_smallest_devices_take_every_shipped_model(device, link):
    part = find_device(device)
    spare, options = part.capacity.rams - link, CoreOptions(frame=FRAME)
    plan = CompactPlan(
        load_model("face-small"), options, part.target.fabric, rgb=False, spare_rams=spare
    )
    assert sum(cost.rams for cost in plan.costs().values()) <= spare
    for name in "face", "face-cascade", "face-fast", "face-small-cascade":
        assert model_image(load_model(name), FRAME, plan.capacity) != plan.image


def test_a_capacity_survives_the_link():
    capacity = Capacity(Size(320, 200), rgb=True, two_ports=False, model_words=70_000, gain_bits=13)
    assert Capacity.unpack(capacity.pack()) == capacity
    assert capacity.signature != replace(capacity, gain_bits=14).signature
    for nonsense in b"", b"\2" + capacity.pack()[1:], b"\1" + bytes(CAPACITY_BYTES - 1):
        with pytest.raises(ValueError, match="compact core"):
            Capacity.unpack(nonsense)
