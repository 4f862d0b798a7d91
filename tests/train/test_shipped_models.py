"""The shipped models keep what the circuit and the model card count on."""

import numpy as np
import pytest

from haarware import Detector, evaluate, load_model
from support.needs import DATA, needs_data


@pytest.mark.parametrize(
    ("name", "stumps", "weights"),
    [
        ("face", 128, 32_000),
        ("face-small", 100, 10_000),
        ("face-cascade", 400, 0),
        ("face-fast", 400, 0),
        ("face-small-cascade", 100, 0),
    ],
)
def test_a_shipped_model_suits_the_circuit(name, stumps, weights):
    cascade = load_model(name)
    assert cascade.window == (20, 20)
    assert len(cascade.stumps) <= stumps
    assert cascade.max_contrast < 2**11
    for number, stump in enumerate(cascade.stumps):
        assert stump.floor is not None
        assert abs(stump.threshold) < 2**12
        assert abs(stump.votes[1] - stump.votes[0]) < 2**8
        assert sum(rect.width * rect.height * rect.weight for rect in stump.rects) == 0
        assert number >= 64 or len(f"{abs(stump.threshold):b}".strip("0")) <= 3
    assert bool(cascade.network) == bool(weights)
    if cascade.network:
        assert cascade.network.weight_count <= weights
        layers = [layer for stage in cascade.network.stages for layer in stage.layers]
        assert max(np.abs(layer.weights).max() for layer in layers) <= 7


@needs_data
def test_the_pure_cascade_finds_most_of_mit_cmu_with_little_work():
    result = evaluate("face-cascade", DATA / "mit-cmu" / "truth.csv")
    assert result.recall_at(50) >= 0.9
    assert result.stumps_per_window <= 5


@needs_data
@pytest.mark.parametrize(("name", "recall"), [("face", 0.8), ("face-small", 0.76)])
def test_the_networks_find_most_faces_in_everyday_pictures(name, recall):
    assert evaluate(name, DATA / "wider-dev" / "truth.json").recall_at(50) >= recall


@needs_data
def test_face_finds_the_portraits_of_every_group():
    detector = Detector("face")
    for group in (DATA / "fairface-dev").iterdir():
        found = [any(box.width >= 56 for box in detector.detect(x)) for x in group.iterdir()]
        assert np.mean(found) >= 0.85, group.name
