"""Random circuits on random frames.

The long run, of a billion cycles, is `HAARWARE_SOAK=200 pytest --dist load tests/sim/test_soak.py`.
"""

import os
from itertools import count, cycle

import numpy as np
import pytest

from haarware.geometry import Size
from haarware.hdl.detector.generate import design_plan, generate
from haarware.hdl.detector.scenes import mosaic, portrait
from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.system.reference import Reference, with_channels
from haarware.model.file import load_model
from haarware.model.network import Network
from haarware.sim.comparison import word_differences
from haarware.sim.detector import frame_beats, run_detector, verify
from haarware.sim.streams import Conditions
from support.cascades import PAINTERS, accept_all, extreme_pictures, random_cascade
from support.networks import changed, random_model, straining_stage

CONFIGURATIONS = int(os.environ.get("HAARWARE_SOAK", 3))
CYCLES_EACH = 5_000_000 if "HAARWARE_SOAK" in os.environ else 100_000


class Draw:
    """One seed's cascade, frame size and generator options."""

    def __init__(self, seed, attempt):
        self.rng = rng = np.random.default_rng([seed, attempt])
        self.faces = seed % 25 == 24
        window = self.between(4, 60 if rng.random() < 0.15 else 14), self.between(4, 12)
        if self.faces:
            self.cascade = load_model("face-small-cascade")
        elif rng.random() < 0.1:
            self.cascade = accept_all(window, self.between(1, 5))
        else:
            shape = self.between(1, 4), self.between(1, 5), rng.uniform(0.3, 0.9)
            telling = shape[0] * shape[1] <= 15 and rng.random() < 0.5
            self.cascade = random_cascade(rng, window, *shape, telling=telling)
        self.multipliers = 64
        if seed % 2 and not self.faces:
            self.extend()
        width, height = self.cascade.window
        pixels = int(rng.choice([1, 1, 1, 2, 3, 4, 8]))
        # Boxes are exact only while the hits fit, and grouping many of them is slow.
        boxes = rng.random() < 0.15
        widest, tallest = (width + 50, height + 30) if boxes else (200, 80)
        if self.cascade.network:
            widest, tallest = width + 24, height + 16
        beats = -(-self.between(width + 30 * self.faces, widest) // pixels)
        self.frame = Size(beats * pixels, self.between(height + 8 + 20 * self.faces, tallest))
        roomy = self.frame.width > 2 * width and self.frame.height > 2 * height
        self.options = {
            "unrolled": self.between(1, min(len(self.cascade.stumps) + 1, 6)),
            "engines": int(rng.choice([1, 1, 2, 3])),
            "lanes": min(int(rng.choice([1, 1, 1, 1, 2, 2, 3, 4, 5, 8])), height - 1),
            "pixels_per_clock": pixels,
            "multipliers": self.multipliers,
            "max_size": 3 * width if rng.random() < 0.2 else None,
            "min_size": width + 1 if rng.random() < 0.2 and roomy else None,
        }
        if self.cascade.colour:
            self.options |= {"rgb": True, "pixels_per_clock": 1}
        if boxes:
            self.options |= {name: rng.random() < 0.5 for name in ("overlay", "registers")}
            self.options |= {
                "boxes": True,
                "max_hits": 8192,
                "rgb": self.options["pixels_per_clock"] < 3,
            }
        self.sample = self.picture()

    def extend(self):
        """Add a random choice of format 2. Some networks have sums at their bounds."""
        rng, window = self.rng, self.cascade.window
        if rng.random() < 0.25:
            grid = {"stride": self.between(1, 2), "border": self.between(0, min(window) // 2)}
            self.cascade = changed(self.cascade, **grid)
            return
        self.cascade = random_model(rng, (min(window.width, 12), window.height))
        self.multipliers = int(rng.choice([2, 4, 8, 16, 32, 64, 128]))
        if rng.random() < 0.25:
            sign, shift = int(rng.choice([-1, 1])), int(rng.choice([3, 16]))
            stage = straining_stage(self.cascade.window, sign, shift=shift)
            stages = (stage, *self.cascade.network.stages[-1:])
            fields = dict(self.cascade.network) | {"stages": stages}
            self.cascade = changed(self.cascade, network=Network(**fields))

    @classmethod
    def that_finds_something(cls, seed):
        """Some random cascades reject everything, and so would a circuit that does nothing."""
        for attempt in count():
            draw = cls(seed, attempt)
            plan = Plan(draw.cascade, Options.checked(frame=draw.frame, **draw.options))
            hits, boxes, _ = Reference(plan).expected(draw.sample)
            if len(hits if boxes is None else boxes):
                return draw

    def between(self, lowest, highest):
        return int(self.rng.integers(lowest, highest + 1))

    def picture(self):
        if self.faces:
            side = self.between(36, 64)
            return mosaic(cycle([portrait()[60:380, 100:420]]), self.frame, Size(side, side))
        paint = self.rng.choice(PAINTERS, p=[0.4, 0.35, 0.15, 0.1])
        if self.cascade.colour:
            return np.dstack([paint(self.rng, *self.frame) for _ in range(3)])
        return paint(self.rng, *self.frame)


def check_blocked_output(design, pictures):
    """No word is taken until the circuit has had time for a whole frame."""
    plan = design_plan(design)
    pictures = [with_channels(plan.options, picture) for picture in pictures]
    trace = run_detector(
        plan,
        design.verilog(),
        [frame_beats(plan, picture) for picture in pictures],
        len(pictures),
        reset_once=not (plan.options.registers or plan.options.camera),
        conditions=Conditions(output_blocked_until=2 * design.report.cycles_per_frame),
    )
    assert trace.failure is None
    for packet, picture in zip(trace.packets, pictures, strict=True):
        expected = Reference(plan).expected(picture)
        assert not list(word_differences(packet.words, expected, plan.cascade.classes))
    return trace.cycles


@pytest.mark.parametrize("seed", range(CONFIGURATIONS))
def test_soak(seed, tmp_path, record_property):
    draw = Draw.that_finds_something(seed)
    design = generate(draw.cascade, draw.frame, tmp_path, samples=[draw.sample], **draw.options)
    pictures, found, cycles = [*extreme_pictures(*draw.frame), draw.sample], 0, 0
    if not draw.options.get("overlay"):
        cycles += check_blocked_output(design, pictures[-2:])
    for stalls in cycle([False, True]):
        result = verify(design, pictures, stalls=stalls, seed=draw.between(0, 10**6))
        assert result.mismatches == []
        times = [frame.cycles for frame in result.frames]
        if not stalls:
            # A frame can end late after one that ended early, so the guarantee is for their sum.
            assert sum(times[1:]) <= len(times) * design.report.worst_case_cycles_per_frame
        found += sum(len(frame.boxes or frame.hits) for frame in result.frames)
        cycles += sum(times)
        if stalls and cycles >= CYCLES_EACH:
            break
        more = int(max(CYCLES_EACH - cycles, 0) / (1 + 2 * (not stalls)) / np.mean(times)) + 1
        pictures = [draw.picture() for _ in range(min(more, 400))]
    record_property("cycles", cycles)
    record_property("found", found)
    assert found
