"""A plain reading of docs/arithmetic.md, with no integral image and no code from the product."""

import math

import numpy as np


def shrink_rows(picture):
    rows = []
    for row in range(len(picture) * 4 // 5):
        source, weight = row + row // 4, 2 * (row % 4) + 1
        rows.append(((8 - weight) * picture[source] + weight * picture[source + 1] + 4) >> 3)
    return np.array(rows)


def shrink(picture):
    return shrink_rows(shrink_rows(picture.astype(np.int64)).T).T


def contrast(cascade, window):
    inner = window[1:-1, 1:-1].astype(np.int64)
    spread = inner.size * int((inner * inner).sum()) - int(inner.sum()) ** 2
    return math.isqrt(spread) >> cascade.contrast_shift


def feature(rects, window):
    return sum(weight * int(window[y : y + h, x : x + w].sum()) for x, y, w, h, weight in rects)


def tilted_feature(rects, window):
    """Each rectangle hangs from the pixel left of its corner, its width to the lower right."""
    rows, columns = np.indices(window.shape)
    total = 0
    for x, y, w, h, weight in rects:
        right, left = (rows - y) + (columns - x + 1), (rows - y) - (columns - x + 1)
        inside = (right >= 0) & (right < 2 * w) & (left >= 0) & (left < 2 * h)
        total += weight * int(window[inside].sum())
    return total


def pattern(cell, window):
    x, y, w, h, _ = cell
    ring = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)]
    centre, *others = (
        feature([(x + i * w, y + j * h, w, h, 1)], window) for i, j in [(1, 1), *ring]
    )
    return sum((other >= centre) << 7 - number for number, other in enumerate(others))


def vote(cascade, stump, window, window_contrast):
    if stump.codes:
        code = pattern(stump.rects[0], window)
        side = 0 if stump.codes[code // 32] >> code % 32 & 1 else 1
    else:
        value = (tilted_feature if stump.tilted else feature)(stump.rects, window)
        side = 0 if value << cascade.threshold_shift < stump.threshold * window_contrast else 1
    branch = stump.branches[side]
    return vote(cascade, branch, window, window_contrast) if branch else stump.votes[side]


def thinning(cascade, level):
    return 2 if cascade.ranking and level < cascade.ranking.thinned_levels else 1


def judge(cascade, window, level=0):
    """The window's hit score, or None."""
    window_contrast = contrast(cascade, window)
    if window_contrast < cascade.min_contrast:
        return None
    score, margins = 0, []
    for stage in cascade.stages:
        if not stage.carry:
            score = 0
        for stump in stage.stumps:
            score += vote(cascade, stump, window, window_contrast)
            if stump.floor is not None and score < stump.floor:
                return None
        margins.append(score - stump.floor)
    if ranking := cascade.ranking:
        excess = (sum(margins[-ranking.stages :]) >> cascade.score_shift) - ranking.offset
        return (
            min(max(excess, 0) + cascade.score_base, 255) * (level + 2) * thinning(cascade, level)
        )
    return ((score - stump.floor) >> cascade.score_shift) + cascade.score_base


def network_input(cascade, gain, damping, window):
    inner = window[1:-1, 1:-1].astype(np.int64)
    mean = int(inner.sum()) // inner.size
    g = min(gain // (contrast(cascade, window) + damping), 16383)
    return np.clip(128 + (((window.astype(np.int64) - mean) * g + 128) >> 8), 0, 255)


def sums(weights, kernel, stride, values):
    """Of weight times input, by row, column and output."""
    (width, height), weights = kernel, np.array(weights, np.int64)
    return np.array(
        [
            [
                weights @ values[y : y + height, x : x + width].ravel()
                for x in range(0, values.shape[1] - width + 1, stride)
            ]
            for y in range(0, values.shape[0] - height + 1, stride)
        ]
    )


def layer_values(layer, values):
    total = sums(layer.weights, layer.kernel, layer.stride, values) + layer.biases
    return (total * layer.scales) >> layer.shift


def stage_outputs(layers, inputs):
    values = inputs[:, :, None].astype(np.int64)
    for layer in layers[:-1]:
        values = np.clip(layer_values(layer, values), 0, 255)
    return np.clip(layer_values(layers[-1], values), -32768, 32767).ravel().tolist()


def clamp(value, low, high):
    return max(low, min(value, high))


def decide(cascade, proposal, window):
    """The hit that the network makes of a proposal, or None."""
    (level, x, y, score), network = proposal, cascade.network
    inputs = network_input(cascade, network.gain, network.damping, window)
    for stage in network.stages:
        outputs = stage_outputs(stage.layers, inputs)
        best = max(outputs[: len(cascade.classes) or 1])
        bonus = stage.level_bonus * min(level, 6)
        score = clamp(((stage.carry * score) >> 8) + best + bonus, -32768, 32767)
        if score < stage.floor:
            return None
    score = min(((score - stage.floor) ** 2 >> network.score_shift) + 1, 32767)
    if network.corrects:
        dx, dy, dz = ((output + 8) >> 4 for output in outputs[-3:])
        x, y, z = x + clamp(dx, -4, 4), y + clamp(dy, -4, 4), clamp(dz, -1, 1)
        if z and level + z >= 0:
            k, (width, height), level = 52429 if z == 1 else 81920, cascade.window, level + z
            x = ((((2 * x + width) * k + 2**16) >> 16) - width) >> 1
            y = ((((2 * y + height) * k + 2**16) >> 16) - height) >> 1
    return (level, x, y, score, outputs.index(best))[: 5 if cascade.classes else 4]


def channel(cascade, picture):
    if cascade.colour is None:
        return picture
    total = picture.astype(np.int64) @ cascade.colour.weights + cascade.colour.offset
    return np.clip(total >> 8, 0, 255)


def windows(cascade, picture, min_size=None, max_size=None):
    """Yield the level, x, y and pixels of every window that is judged."""
    (width, height), border, stride = cascade.window, cascade.border, cascade.stride
    widths = [box[0] for box in cascade.boxes] or [width]
    picture, level = channel(cascade, picture), 0
    while picture.size:
        extended, scale = np.pad(picture, border, "edge"), 1.25**level
        if (min_size or 0) <= max(widths) * scale and min(widths) * scale <= (max_size or math.inf):
            for y in range(0, extended.shape[0] - height + 1, stride * thinning(cascade, level)):
                for x in range(0, extended.shape[1] - width + 1, stride):
                    yield level, x - border, y - border, extended[y : y + height, x : x + width]
        if min(picture.shape) < 2:
            break
        picture, level = shrink(picture), level + 1


def hits(cascade, picture, min_size=None, max_size=None):
    """Every (level, x, y, score) and perhaps class, ordered by level, y, x, class and score."""
    found = []
    for *place, window in windows(cascade, picture, min_size, max_size):
        score = judge(cascade, window, place[0])
        if score is not None:
            hit = (*place, score)
            found.append(decide(cascade, hit, window) if cascade.network else hit)
    return sorted(filter(None, found), key=lambda hit: (hit[0], hit[2], hit[1], hit[4:], hit[3]))
