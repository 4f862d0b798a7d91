"""Seeded random models of format 2, whose every part has a say in the hits."""

import numpy as np

from haarware.geometry import Size
from haarware.model.cascade import Cascade, Colour, Ranking
from haarware.model.network import Layer, Network, NetworkStage
from support import oracle
from support.cascades import random_cascade, random_picture


def changed(cascade, **fields):
    """Unlike `model_copy`, this validates."""
    return Cascade(**dict(cascade) | fields)


def with_ranking(rng, cascade, stages):
    """Rank by the last `stages` stages, so that ranks reach both of their bounds."""
    restarting = [stage.model_copy(update={"carry": False}) for stage in cascade.stages]
    ranking = Ranking(
        stages=stages,
        offset=int(rng.integers(10, 60)) * stages,
        thinned_levels=int(rng.integers(1, 4)),
    )
    return changed(
        cascade,
        stages=restarting,
        ranking=ranking,
        score_shift=int(rng.integers(2)),
        score_base=int(rng.choice([1, 200])),
    )


def random_colour_picture(rng, width, height):
    return np.dstack([random_picture(rng, width, height) for _ in range(3)])


def random_layer(rng, samples, kernel, stride, outputs, *, largest, spread, centre):
    """A layer whose values on `samples` lie about `centre`, with about this `spread`."""
    size = kernel[0] * kernel[1] * samples[0].shape[2]
    weights = rng.integers(-largest, largest + 1, (outputs, size))
    sums = np.concatenate([oracle.sums(weights, kernel, stride, s) for s in samples])
    sums = sums.reshape(-1, outputs)
    deviation = np.maximum(sums.std(axis=0), 1)
    room = (2**31 - 1) // (3 * 255 * np.abs(weights).sum(axis=1) + 1024)
    most = min(int(room.min()), 255)
    shift = max(int(np.log2(most * deviation.min() / spread)), 0)
    scales = np.clip(np.round(spread * 2**shift / deviation), 1, most).astype(int)
    biases = np.round(centre * deviation / spread - sums.mean(axis=0)).astype(int)
    return Layer(
        kernel=kernel,
        stride=stride,
        shift=shift,
        weights=weights.tolist(),
        biases=biases.tolist(),
        scales=scales.tolist(),
    )


def random_plan(rng, window):
    """Up to three hidden layers, as (kernel, stride, outputs)."""
    plan, sides = [], window
    for _ in range(rng.integers(0, 4)):
        kernel = tuple(int(rng.integers(1, min(side, 6) + 1)) for side in sides)
        stride = int(rng.choice([1, 2, 2, 3, 4]))
        plan.append((kernel, stride, int(rng.choice([1, 2, 3, 5, 8, 9, 16, 21]))))
        sides = [(side - own) // stride + 1 for side, own in zip(sides, kernel, strict=True)]
    return plan


def random_layers(rng, inputs, plan, outputs, largest):
    """The hidden layers of `plan`, which clamp at both ends, and a dense one after them."""
    layers, samples = [], [sample[:, :, None] for sample in inputs]
    for kernel, stride, channels in plan:
        layer = random_layer(
            rng, samples, kernel, stride, channels, largest=largest, spread=110, centre=90
        )
        layers.append(layer)
        samples = [np.clip(oracle.layer_values(layer, sample), 0, 255) for sample in samples]
    whole = samples[0].shape[1::-1]
    return [
        *layers,
        random_layer(rng, samples, whole, 1, outputs, largest=largest, spread=40, centre=0),
    ]


def with_network(
    rng, cascade, *, plans=None, classes=1, corrects=False, keep=0.6, largest=15, **fields
):
    """Add a network whose every stage passes about `keep` of a random picture's proposals.

    `plans` has each stage's hidden layers as (kernel, stride, outputs); by default they are random.
    """
    window = cascade.window
    if plans is None:
        plans = [random_plan(rng, window) for _ in range(rng.integers(1, 4))]
    windows = [random_picture(rng, *window) for _ in range(40)]
    typical = int(np.median([oracle.contrast(cascade, pixels) for pixels in windows])) + 1
    gain, damping = min(int(rng.integers(150, 400)) * typical, 2**31 - 1), typical // 8 + 1
    inputs = [oracle.network_input(cascade, gain, damping, pixels) for pixels in windows]
    scores, stages = np.array([oracle.judge(cascade, pixels) or 1 for pixels in windows]), []
    for number, plan in enumerate(plans):
        last = number == len(plans) - 1
        layers = random_layers(rng, inputs, plan, classes + 3 * corrects if last else 1, largest)
        carry = int(rng.choice([0, 77, 256, 1023]))
        best = [max(oracle.stage_outputs(layers, values)[:classes]) for values in inputs]
        scores = np.clip((carry * scores >> 8) + best, -32768, 32767)
        floor = int(np.quantile(scores, 1 - keep))
        bonus = int(rng.choice([0, 3, 11, 255]))
        stages.append(NetworkStage(layers=layers, carry=carry, level_bonus=bonus, floor=floor))
    shift = int(rng.integers(0, 5))
    network = Network(
        gain=gain, damping=damping, corrects=corrects, score_shift=shift, stages=stages
    )
    names = [f"class {number}" for number in range(classes)] if classes > 1 else []
    return changed(cascade, network=network, classes=names, **fields)


def random_model(rng, window=(8, 6), **fields):
    """A model with a network and a random choice of the rest of format 2, but for `fields`."""
    window = Size(*window)
    classes = fields.pop("classes", int(rng.choice([1, 1, 2, 5])))
    boxes = [[int(rng.integers(1, 2 * side + 1)) for side in window] for _ in range(classes)]
    colour = Colour(
        weights=rng.permutation([-150, 70, 330]).tolist(), offset=int(rng.integers(999))
    )
    choices = {
        "stride": int(rng.integers(1, 3)),
        "border": int(rng.integers(0, min(window) // 2 + 1)),
        "boxes": boxes if rng.integers(2) else (),
        "colour": colour if rng.integers(3) == 0 else None,
        "corrects": bool(rng.integers(2)),
        "largest": int(rng.choice([15, 127])),
    }
    cascade = random_cascade(rng, window, stages=2, keep=0.8)
    return with_network(rng, cascade, classes=classes, **choices | fields)


def straining_stage(window, sign, *, largest=127, hidden=9, shift=16):
    """A stage whose last sum, once scaled, is as near to `sign * 2^31` as a model may come.

    Its hidden layer gives 255 for any input. A `shift` below 16 also takes the output to its clamp.
    """
    zeros = [[0] * 4] * hidden
    full = Layer(
        kernel=(2, 2), stride=2, shift=0, weights=zeros, biases=[999] * hidden, scales=[1] * hidden
    )
    kernel = window[0] // 2, window[1] // 2
    weights = [sign * largest] * (kernel[0] * kernel[1] * hidden)
    products = 255 * largest * len(weights)
    scale = min((2**31 - 1) // products, 255)
    bias = sign * ((2**31 - 1) // scale - products)
    last = Layer(kernel=kernel, shift=shift, weights=[weights], biases=[bias], scales=[scale])
    return NetworkStage(layers=[full, last], carry=1023, floor=-32768)
