"""The network circuit against the plain NumPy reading of its arithmetic."""

import numpy as np
import pytest

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.hdl.detector.network.array import ArrayShape, weight_pairs
from haarware.model.network import Layer, Network, NetworkStage
from support import oracle
from support.cascades import random_cascade
from support.network_bench import expected_hits, plan_for, random_proposal, run_network
from support.networks import changed, random_model, straining_stage, with_network


def assert_exact(model, frames, *, stalls=0.0, **options):
    found, _ = run_network(plan_for(model, **options), model, frames, stalls=stalls)
    assert found == [expected_hits(model, proposals) for proposals in frames]
    return [hit for hits in found for hit in hits]


@pytest.mark.parametrize(
    ("multipliers", "largest", "classes", "plans"),
    [
        (1, 1, 1, [[((2, 2), 3, 2)]]),
        (2, 127, 2, [[], [((3, 1), 4, 3), ((1, 2), 1, 1)]]),
        (8, 7, 5, [[((3, 3), 2, 5)], [((1, 1), 3, 3)], [((5, 2), 1, 2), ((2, 2), 2, 9)]]),
        (32, 15, 9, [[((4, 4), 2, 9), ((1, 1), 1, 8)]]),
        (128, 7, 1, [[((4, 4), 2, 8)], [((3, 5), 1, 3)]]),
    ],
)
def test_random_networks_give_the_same_hits(multipliers, largest, classes, plans):
    rng = np.random.default_rng(multipliers)
    model = random_model(
        rng, (6, 7), plans=plans, largest=largest, classes=classes, corrects=True, keep=0.6
    )
    proposals = [random_proposal(rng, model) for _ in range(100)]
    scores = [hit[3] if (hit := oracle.decide(model, *proposal)) else 0 for proposal in proposals]
    # A score at its clamp would hide what the layers gave.
    kinds = [(0, 0, 3), (1, 32766, 5), (32767, 32767, 1)]
    chosen = [
        proposal
        for low, high, count in kinds
        for proposal in [p for p, n in zip(proposals, scores, strict=True) if low <= n <= high][
            :count
        ]
    ]
    chosen = [chosen[n] for n in rng.permutation(len(chosen))]
    frames = [chosen[:6], [], [], chosen[6:]]
    options = {"pixels_per_beat": int(rng.integers(1, 8)), "queue": int(rng.integers(1, 3))}
    hits = assert_exact(model, frames, stalls=0.3, multipliers=multipliers, **options)
    assert 5 <= len(hits) < len(chosen)


@pytest.mark.parametrize(("sign", "shift"), [(1, 16), (-1, 16), (1, 3), (-1, 3)])
def test_sums_at_their_bounds(sign, shift):
    rng, window = np.random.default_rng(0), Size(4, 4)
    stages = [straining_stage(window, sign, shift=shift)]
    network = Network(gain=5000, damping=1, score_shift=18, stages=stages)
    model = changed(random_cascade(rng, window, stages=1), network=network)
    frames = [[random_proposal(rng, model) for _ in range(3)]]
    assert len(assert_exact(model, frames, multipliers=4, pixels_per_beat=2)) == 3


@pytest.mark.parametrize(
    ("gain", "damping"), [(2**31 - 1, 1), (0, 1), (2**31 - 1, 2**21 - 1), (9**5, 3)]
)
def test_flat_and_harsh_windows_are_normalised(gain, damping):
    rng, window = np.random.default_rng(1), Size(5, 4)
    weights = [rng.integers(1, 8, 20).tolist()]
    layer = Layer(kernel=window, shift=0, weights=weights, biases=[0], scales=[1])
    # With this shift, a change of one in any input shows in the score.
    stage = NetworkStage(layers=[layer], carry=0, floor=0)
    network = Network(gain=gain, damping=damping, score_shift=14, stages=[stage])
    model = changed(random_cascade(rng, window, stages=1), network=network)
    flat = np.full((4, 5), 200)
    windows = [
        0 * flat,
        flat + 55,
        flat + np.eye(4, 5, dtype=int),
        255 * (np.indices((4, 5)).sum(0) % 2),
    ]
    proposals = [random_proposal(rng, model, pixels) for pixels in [*windows, None, None]]
    assert len(assert_exact(model, [proposals], multipliers=2, pixels_per_beat=3)) == 6


def stages_entered(model, proposal):
    for count in range(1, len(model.network.stages)):
        network = model.network.model_copy(update={"stages": model.network.stages[:count]})
        if not oracle.decide(model.model_copy(update={"network": network}), *proposal):
            return count
    return len(model.network.stages)


def test_the_plan_states_each_window_s_cycles():
    rng = np.random.default_rng(2)
    plans = [[((2, 2), 1, 4), ((2, 2), 2, 4)], [((2, 2), 2, 8), ((1, 1), 1, 5)]]
    model = with_network(rng, random_cascade(rng, Size(6, 6), stages=1), plans=plans)
    plan = plan_for(model, multipliers=8)
    assert plan.load_cycles < plan.stage_cycles[0]
    proposals = [random_proposal(rng, model) for _ in range(9)]
    _, judged = run_network(plan, model, [proposals])
    entered = [stages_entered(model, proposal) for proposal in proposals]
    assert set(entered) == {1, 2}
    assert np.diff(judged).tolist() == [
        sum(plan.stage_cycles[:count]) + bool(oracle.decide(model, *before))
        for before, count in zip(proposals, entered[1:], strict=False)
    ]


def test_the_plan_states_the_cycles_of_loading():
    rng = np.random.default_rng(3)
    model = with_network(rng, random_cascade(rng, Size(9, 9), stages=1), plans=[[((2, 2), 4, 4)]])
    plan = plan_for(model, multipliers=16)
    assert plan.load_cycles > plan.stage_cycles[0]
    _, judged = run_network(plan, model, [[random_proposal(rng, model) for _ in range(4)]])
    assert all(plan.load_cycles - 4 <= cycles <= plan.load_cycles for cycles in np.diff(judged))


@pytest.mark.parametrize(
    ("lowest", "highest", "pairs"), [(0, 0, 1), (-1, 2, 1), (-7, 8, 2), (-8, 7, 3), (-127, 127, 4)]
)
def test_codes_are_as_short_as_the_weights_allow(lowest, highest, pairs):
    assert weight_pairs(lowest, highest) == pairs
    codes = ArrayShape(1, 1, pairs).codes(np.array([lowest, highest]))
    assert 0 <= codes[0] <= codes[1] < 4**pairs


def test_layers_share_the_memory_of_the_largest():
    rng = np.random.default_rng(5)
    plans = [[((4, 4), 2, 24), ((3, 3), 2, 48), ((3, 3), 1, 32), ((2, 2), 1, 24)]]
    model = with_network(rng, random_cascade(rng, Size(20, 20), stages=1), plans=plans)
    windows, largest = 2 * 10 * 9, 9 * 9 * 3
    assert windows + largest < plan_for(model).program.words < windows + largest + 16


def test_what_no_circuit_can_hold_is_refused_by_name():
    rng, window = np.random.default_rng(4), Size(24, 24)

    def layer(kernel, inputs, outputs):
        weights, ones = [[0] * inputs] * outputs, [1] * outputs
        return Layer(kernel=kernel, shift=0, weights=weights, biases=ones, scales=ones)

    layers = [layer(window, 576, 128), layer((1, 1), 128, 1)]
    network = Network(gain=1, damping=1, stages=[NetworkStage(layers=layers, carry=0, floor=0)])
    model = changed(random_cascade(rng, window, stages=1), network=network)
    with pytest.raises(InputError, match="73,856 words of weights, and a circuit allows 65,536"):
        _ = plan_for(model, multipliers=1).stage_cycles
    assert plan_for(model, multipliers=2).stage_cycles[0] > 73_856 / 2
    with pytest.raises(InputError, match=r"a power of two up to 64.*not 96"):
        plan_for(model, multipliers=96)
