"""The network's learner, against plain NumPy and finite differences."""

import math

import numpy as np
import pytest

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.model.network import NetworkStage
from haarware.reference.network import StageRunner
from haarware.train.learners.convolutions import backward, forward, random_layers
from haarware.train.learners.descent import orthogonalised
from haarware.train.learners.fitting import CORRECTION_WEIGHT, Deck, loss_slopes
from haarware.train.learners.floors import ration
from haarware.train.learners.layouts import screen_and_judge
from haarware.train.learners.rounding import MAX_WEIGHT, integer_layers, real_inputs, rounded

CLASSES = 2


def plain_outputs(shapes, layers, inputs):
    """In double precision, a patch at a time."""
    values = inputs[..., None].astype(np.float64)
    for shape, (weights, biases) in zip(shapes, layers, strict=True):
        (width, height), (across, down), step = shape.kernel, shape.output_size, shape.stride
        outputs = np.empty((len(inputs), down, across, shape.outputs))
        for y, x in np.ndindex(down, across):
            patch = values[:, y * step : y * step + height, x * step : x * step + width]
            outputs[:, y, x] = (patch.reshape(len(inputs), -1) @ weights + biases)[
                :, : shape.outputs
            ]
        values = np.maximum(outputs, 0)
    return outputs[:, 0, 0]


def plain_loss(outputs, deck):
    signs = np.where(deck.classes[:, None] == np.arange(CLASSES), 1, -1)
    errors = np.abs(outputs[:, CLASSES:] - deck.corrections)[deck.classes >= 0]
    huber = np.where(errors < 1, errors**2 / 2, errors - 0.5)
    return np.logaddexp(0, -signs * outputs[:, :CLASSES]).sum() + CORRECTION_WEIGHT * huber.sum()


def random_network(window, rng):
    _, shapes = screen_and_judge(window, CLASSES + 3, 12_000)
    layers = random_layers(shapes, rng)
    layers[-1].weights[:] *= 10
    for shape, layer in zip(shapes, layers, strict=True):
        layer.biases[: shape.outputs] = rng.normal(0, 0.2, shape.outputs)
    return shapes, layers


@pytest.mark.parametrize("window", [Size(20, 20), Size(33, 12), Size(8, 8)])
def test_outputs_and_gradients_are_those_of_the_plain_loss(window):
    rng = np.random.default_rng(0)
    shapes, layers = random_network(window, rng)
    pixels = rng.integers(60, 200, (7, *window[::-1]), np.uint8)
    deck = Deck(pixels, np.array([-1, 0, 1, 1, -1, 0, 0]), rng.normal(0, 1, (7, 3)).astype("f4"))
    deck.corrections[deck.classes < 0] = np.nan
    inputs = real_inputs(pixels)
    values = forward(shapes, layers, inputs)
    expected = plain_outputs(shapes, layers, inputs)
    assert values[-1][:, : CLASSES + 3] == pytest.approx(expected, abs=1e-4)

    gradients = backward(shapes, layers, values, loss_slopes(values[-1], deck, CLASSES, True))
    exact = [[array.astype(np.float64) for array in layer] for layer in layers]
    for layer, gradient in zip(exact, gradients, strict=True):
        for array, slopes in zip(layer, gradient, strict=True):
            direction, losses = rng.normal(0, 1e-7, array.shape) * (array != 0), []
            for step in (1, -2):
                array += step * direction
                losses.append(plain_loss(plain_outputs(shapes, exact, inputs), deck))
            array += direction
            changes = slopes * direction
            assert abs(changes.sum() - (losses[0] - losses[1]) / 2) < 1e-4 * np.abs(changes).sum()


def test_the_integer_layers_follow_the_rounded_real_ones():
    rng, window, units = np.random.default_rng(1), Size(20, 20), [64, 64, 16, 16, 16]
    shapes, layers = random_network(window, rng)
    pixels = rng.normal(128, 32, (200, 20, 20)).clip(0, 255).astype(np.uint8)
    whole = integer_layers(shapes, layers, real_inputs(pixels), units)
    assert max(np.abs(layer.weights).max() for layer in whole) == MAX_WEIGHT
    outputs = StageRunner(NetworkStage(carry=0, floor=0, layers=whole), window).outputs(pixels)
    expected = plain_outputs(shapes, rounded(layers), real_inputs(pixels))
    errors = outputs / units - expected
    assert np.abs(errors).mean() < 0.08 * expected.std(axis=0).mean()


def test_a_step_is_about_as_long_in_every_direction():
    matrix = np.random.default_rng(0).normal(0, 1, (90, 16)) * np.geomspace(1, 20, 16)
    lengths = np.linalg.svd(orthogonalised(matrix.astype(np.float32)), compute_uv=False)
    assert 0.6 < lengths.min() < lengths.max() < 1.3


@pytest.mark.parametrize("budget", [10_000, 32_000])
@pytest.mark.parametrize("window", [(20, 20), (8, 8), (21, 19), (40, 16), (8, 128), (80, 40)])
def test_layers_fit_the_budget_and_see_every_pixel(window, budget):
    networks = screen_and_judge(Size(*window), 4, budget)
    assert sum(shape.weights for shapes in networks for shape in shapes) <= budget
    for shapes in networks:
        assert math.prod(shapes[-1].output_size) == 1
        for shape in shapes:
            seen = (np.array(shape.output_size) - 1) * shape.stride + shape.kernel
            assert tuple(seen) == shape.size


def test_a_budget_too_small_for_the_window_is_refused():
    with pytest.raises(InputError, match=r"needs --max-weights \d+ or more"):
        screen_and_judge(Size(128, 128), 4, 2000)


def test_rationed_floors_are_the_highest_that_pass_each_share():
    rng = np.random.default_rng(0)
    outputs = rng.choice([-1, 1], (12, 3000)).astype(np.int8)
    votes, shares = rng.integers(-99, 99, (12, 2)), np.geomspace(0.9, 0.02, 12)
    sums = np.where(outputs > 0, votes[:, 1:], votes[:, :1]).cumsum(axis=0)
    alive = np.ones(3000, bool)
    for scores, floor, share in zip(sums, ration(outputs, votes, shares), shares, strict=True):
        assert (alive & (scores > floor)).mean() < share <= (alive & (scores >= floor)).mean()
        alive &= scores >= floor
