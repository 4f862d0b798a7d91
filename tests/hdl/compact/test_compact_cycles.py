"""The compact core's cycle model against simulation, on the frames that take it longest."""

import numpy as np
import pytest

from haarware.geometry import Size
from haarware.hdl.detector.compact.cycles import CycleModel
from haarware.hdl.detector.compact.image import ModelImage, model_image
from haarware.hdl.detector.options import CoreOptions
from haarware.hdl.detector.steps import cascade_steps
from haarware.model.cascade import Ranking
from haarware.model.network import MAX_OUTPUT, MIN_OUTPUT
from haarware.reference.scanner import Scanner
from support.cascades import accept_all, random_picture
from support.compact_bench import frame_beats, image_beats, outcome, reference_hits, wait_for
from support.corner_models import giving, judged_by
from support.networks import changed, with_network


def with_lenient_network(seed):
    cascade = with_network(np.random.default_rng(seed), accept_all(), corrects=True, largest=7)
    stages = [stage.model_copy(update={"floor": MIN_OUTPUT}) for stage in cascade.network.stages]
    return changed(cascade, network=cascade.network.model_copy(update={"stages": tuple(stages)}))


def with_longest_ranking():
    stages = [stage.model_copy(update={"carry": False}) for stage in accept_all().stages]
    return changed(accept_all(), stages=stages, ranking=Ranking(stages=1, offset=0), score_shift=30)


# Each product and quotient has as many bits as a model can give it.
SLOWEST_ARITHMETIC = judged_by(
    *[giving(9, carry=1023, bonus=255)] * 2,
    giving(MAX_OUTPUT // 4, 9, 9, 16, carry=1023, bonus=255),
    gain=2**31 - 1,
    score_shift=31,
    corrects=True,
)
# Every window is a hit of each of these.
CASES = {
    "many levels of few windows": (changed(accept_all((4, 4)), border=2), Size(4, 30)),
    "many stumps": (changed(accept_all(stumps=40), stride=2), Size(150, 9)),
    "a ranking": (with_longest_ranking(), Size(14, 9)),
    "the slowest arithmetic": (SLOWEST_ARITHMETIC, Size(8, 8)),
    "a network": (with_lenient_network(1), Size(12, 9)),
}


def cycle_model(cascade, frame, capacity, **sizes):
    steps, options = cascade_steps(cascade), CoreOptions(frame=frame, **sizes)
    image = ModelImage.of(cascade, steps, options, capacity)
    return CycleModel(cascade, steps, options.levels(cascade), image)


def simulated_cycles(bench, cascade, picture, hits, **sizes):
    image = model_image(cascade, Size(*picture.shape[::-1]), bench.plan.capacity, **sizes)
    stimulus = [image_beats(image), wait_for(0), *[frame_beats(picture)] * 2]
    first, second = bench.run(stimulus, 2).packets
    assert outcome(second) == (hits, 0)
    return second.cycle - first.cycle


def check_bound(bench, cascade, frame):
    picture = random_picture(np.random.default_rng(0), *frame)
    hits = reference_hits(Scanner(cascade), picture)
    assert len(hits) == cascade.count_windows(frame)
    model = cycle_model(cascade, frame, bench.plan.capacity)
    cycles = simulated_cycles(bench, cascade, picture, hits)
    assert cycles <= model.worst_case
    # `verify` takes four times the estimate for a hang.
    assert cycles / 3 < model.estimate(picture) < 1.1 * cycles


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", ["wide", "narrow"])
def test_a_frame_of_nothing_but_hits_is_within_the_bound(name, case, request):
    check_bound(request.getfixturevalue(name), *CASES[case])


@pytest.mark.parametrize("seed", range(2, 8))
def test_random_networks_are_within_the_bound(wide, seed):
    check_bound(wide, with_lenient_network(seed), Size(12, 9))


@pytest.mark.parametrize("name", ["wide", "narrow"])
def test_the_widest_window_has_a_strip_to_itself(name, request):
    bench = request.getfixturevalue(name)
    width = bench.plan.capacity.strip_columns - 1
    check_bound(bench, accept_all((width, 7)), Size(width + 8, 8))


def test_the_estimate_leaves_out_the_levels_that_are_not_scanned(wide):
    cascade, frame = with_lenient_network(0), Size(24, 18)
    picture = random_picture(np.random.default_rng(0), *frame)
    hits = reference_hits(Scanner(cascade), picture, min_size=15)
    cycles = simulated_cycles(wide, cascade, picture, hits, min_size=15)
    model = cycle_model(cascade, frame, wide.plan.capacity, min_size=15)
    assert model.estimate(picture) == pytest.approx(cycles, rel=0.25)
