"""The compact core at the ties and limits of its arithmetic, with loads at the worst times."""

import numpy as np
import pytest

from haarware.geometry import Size
from haarware.hdl.detector.compact.image import model_image
from haarware.hdl.lib.words import NO_MODEL
from haarware.sim.streams import Conditions
from support import oracle
from support.cascades import accept_all
from support.compact_bench import frame_beats, image_beats, outcome, wait_for
from support.corner_models import FLAT_INSIDE, NETWORKS, WINDOW, cascades

CORNERS = cascades() | {name: (model, FLAT_INSIDE) for name, model in NETWORKS.items()}


def loading(bench, model, picture):
    return image_beats(model_image(model, Size(*picture.shape[1::-1]), bench.plan.capacity))


def hits_of(model, picture):
    return sorted((*hit, 0)[:5] for hit in oracle.hits(model, picture))


@pytest.mark.parametrize("name", CORNERS)
def test_ties_and_limits(wide, name):
    model, picture = CORNERS[name]
    trace = wide.run([loading(wide, model, picture), wait_for(0), frame_beats(picture)], 1)
    assert [outcome(packet) for packet in trace.packets] == [(hits_of(model, picture), 0)]
    assert hits_of(model, picture)


def test_a_load_leaves_a_waiting_hit_alone_and_ends_its_frame(wide):
    """The second load is over before the first frame's one hit is taken."""
    model, frame = accept_all(WINDOW), frame_beats(FLAT_INSIDE)
    load = loading(wide, model, FLAT_INSIDE)
    scanning = np.tile(wait_for(0), (1000, 1))
    stimulus = [load, wait_for(0), frame, scanning, load, wait_for(1), frame]
    trace = wide.run(stimulus, 2, Conditions(output_blocked_until=30 * len(load)))
    hits = hits_of(model, FLAT_INSIDE)
    assert [outcome(packet) for packet in trace.packets] == [(hits, NO_MODEL), (hits, 0)]


def test_a_load_can_begin_within_a_word_of_another(wide):
    model = accept_all(WINDOW)
    load = loading(wide, model, FLAT_INSIDE)
    trace = wide.run([load[:5], load, wait_for(0), frame_beats(FLAT_INSIDE)], 1)
    assert [outcome(packet) for packet in trace.packets] == [(hits_of(model, FLAT_INSIDE), 0)]
