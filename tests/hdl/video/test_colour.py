"""The mixer against Pillow's grey, and against a colour model's formula."""

from itertools import product

import numpy as np
import pytest
from amaranth.sim import Simulator
from PIL import Image

from haarware.hdl.video.colour import ChannelMixer, ChannelSpec
from haarware.model.cascade import Colour

CORNERS = list(product((0, 255), repeat=3))
PIXELS = np.vstack([CORNERS, np.random.default_rng(0).integers(0, 256, (120, 3))]).astype(np.uint8)


def mixed(colour):
    mixer, rng, results = ChannelMixer(ChannelSpec.of(2, colour)), np.random.default_rng(1), []

    async def bench(ctx):
        beats = [bytes(pair) for pair in PIXELS[:, [1, 2, 0]].reshape(-1, 6).tolist()]
        while len(results) < len(PIXELS):
            ctx.set(mixer.i.valid, bool(beats) and rng.random() < 0.7)
            ctx.set(mixer.i.payload.data, int.from_bytes(beats[0] if beats else b"", "little"))
            ctx.set(mixer.o.ready, rng.random() < 0.7)
            if ctx.get(mixer.i.valid & mixer.i.ready):
                beats.pop(0)
            if ctx.get(mixer.o.valid & mixer.o.ready):
                results.extend(ctx.get(mixer.o.payload.data).to_bytes(2, "little"))
            await ctx.tick()

    simulator = Simulator(mixer)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return results


def test_grey_is_pillow_s():
    assert mixed(None) == np.asarray(Image.fromarray(PIXELS[None]).convert("L"))[0].tolist()


@pytest.mark.parametrize(
    ("weights", "offset"),
    [
        ((-300, 20, 310), 30_000),
        ((1023, 1023, 1023), 1 - 2**19),
        ((-1024, -1024, -1024), 2**19),
        ((1023, 0, -1024), 2**20 - 1),
        ((0, 1, 0), 1 - 2**20),
    ],
)
def test_a_model_s_colour_is_clamped_to_a_byte(weights, offset):
    wanted = np.clip((PIXELS.astype(int) @ weights + offset) >> 8, 0, 255)
    assert mixed(Colour(weights=weights, offset=offset)) == wanted.tolist()
