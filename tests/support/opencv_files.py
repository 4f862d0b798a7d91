"""Seeded random cascades as OpenCV's XML, with no code from the product."""

from typing import NamedTuple


class Node(NamedTuple):
    """Each way is a later node's number, or else minus a leaf's."""

    ways: list[int]
    rects: list[tuple]
    tilted: bool
    test: list


def random_rect(rng, window, kind):
    width, height = window
    if kind == "tilted":
        across = int(rng.integers(2, min(window) + 1))
        w = int(rng.integers(1, across))
        x, y = (int(rng.integers(side - across + 1)) for side in window)
        return x + across - w, y, w, across - w
    cells = 3 if kind == "lbp" else 1
    w, h = (int(rng.integers(1, side // cells + 1)) for side in window)
    return int(rng.integers(width - cells * w + 1)), int(rng.integers(height - cells * h + 1)), w, h


def random_node(rng, window, kind):
    if kind == "lbp":
        codes = rng.integers(-(2**31), 2**31, 8).tolist()
        return Node([0, 0], [random_rect(rng, window, kind)], False, codes)
    shape = "tilted" if kind == "tilted" and rng.random() < 0.7 else "upright"
    rects = [random_rect(rng, window, shape) for _ in range(rng.integers(2, 4))]
    # Weights that balance, so that the threshold divides real windows. Most are then fractions.
    areas = [w * h for _, _, w, h in rects]
    weights = [-1, *[areas[0] / area / (len(rects) - 1) for area in areas[1:]]]
    if kind != "fractions":
        weights = [-1, *(min(max(round(weight), 1), 9) for weight in weights[1:])]
    total = sum(weight * area for weight, area in zip(weights, areas, strict=True))
    scale = (1 + (shape == "tilted")) / ((window[0] - 2) * (window[1] - 2))
    threshold = float((2 * total + rng.normal() * areas[0] / 8) * scale)
    weighted = [(*rect, weight) for rect, weight in zip(rects, weights, strict=True)]
    return Node([0, 0], weighted, shape == "tilted", [threshold])


def random_tree(rng, window, kind, size):
    nodes, free = [random_node(rng, window, kind) for _ in range(size)], [(0, 0), (0, 1)]
    for number in range(1, size):
        parent, side = free.pop(rng.integers(len(free)))
        nodes[parent].ways[side] = number
        free += [(number, 0), (number, 1)]
    for leaf, (parent, side) in enumerate(free):
        nodes[parent].ways[side] = -leaf
    leaves = rng.normal(size=size + 1)
    return nodes, (leaves - leaves.mean()).tolist()


def random_stages(rng, window, kind, stages=3, trees=6, nodes=1):
    """Thresholds and trees. `kind` is "upright", "tilted", "fractions" or "lbp"."""
    return [
        (
            -0.5,
            [
                random_tree(rng, window, kind, nodes - (n % 3 == 2 and nodes > 1))
                for n in range(trees)
            ],
        )
        for _ in range(stages)
    ]


def tag(name, *contents):
    return f"<{name}>{' '.join(map(str, contents))}</{name}>"


def feature(node):
    if len(node.test) > 1:
        return tag("rect", *node.rects[0])
    rects = (tag("_", *rect[:4], float(rect[4])) for rect in node.rects)
    return tag("rects", *rects) + tag("tilted", int(node.tilted))


def storage(*contents):
    return f'<?xml version="1.0"?>\n{tag("opencv_storage", tag("cascade", *contents))}\n'


def new_format(stages, window):
    features, texts = [], []
    for threshold, trees in stages:
        weak = []
        for nodes, leaves in trees:
            rows = (
                n
                for i, node in enumerate(nodes)
                for n in (*node.ways, len(features) + i, *node.test)
            )
            weak.append(tag("_", tag("internalNodes", *rows), tag("leafValues", *leaves)))
            features += nodes
        texts.append(tag("_", tag("stageThreshold", threshold), tag("weakClassifiers", *weak)))
    patterns = len(features[0].test) > 1
    return storage(
        tag("stageType", "BOOST") + tag("featureType", "LBP" if patterns else "HAAR"),
        tag("height", window[1]) + tag("width", window[0]),
        tag("featureParams", tag("maxCatCount", 256 * patterns)),
        tag("stages", *texts) + tag("features", *(tag("_", feature(node)) for node in features)),
    )


def old_format(stages, window, links=None):
    """`links` has each stage's parent and next stage; by default they form a chain."""

    def node_text(node, leaves):
        ways = (
            tag(f"{side}_node", way) if way > 0 else tag(f"{side}_val", leaves[-way])
            for side, way in zip(("left", "right"), node.ways, strict=True)
        )
        return tag("_", tag("feature", feature(node)), tag("threshold", *node.test), *ways)

    texts = []
    for number, (threshold, trees) in enumerate(stages):
        parent, after = links[number] if links else (number - 1, -1)
        weak = (tag("_", *(node_text(node, leaves) for node in nodes)) for nodes, leaves in trees)
        rest = tag("stage_threshold", threshold) + tag("parent", parent) + tag("next", after)
        texts.append(tag("_", tag("trees", *weak), rest))
    return storage(tag("size", *window), tag("stages", *texts))
