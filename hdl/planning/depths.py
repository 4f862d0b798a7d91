"""How far each window of a picture gets through a model, by the reference."""

import numpy as np
from numpy.typing import NDArray

from haarware.hdl.detector.plan import CorePlan
from haarware.media.pictures import Grey
from haarware.reference import Scanner, shrink
from haarware.reference.network import Judge

# For each level, the number of stumps that each window needs, and then of a network's stages.
Depths = list[NDArray[np.int32]]


def window_depths(plan: CorePlan, frame: Grey) -> Depths:
    scanner, depths, picture = Scanner(plan.cascade), [], frame
    for level in plan.levels:
        depths.append(scanner.depths(picture) if level.scanned else np.zeros((0, 0), np.int32))
        picture = shrink(picture)
    if plan.network:
        for level, x, y in _stage_entries(plan, frame).tolist():
            border, stride = plan.cascade.border, plan.cascade.stride
            depths[level][(y + border) // stride, (x + border) // stride] += 1
    return depths


def _stage_entries(plan: CorePlan, frame: Grey) -> NDArray[np.int32]:
    """A row of level, x and y for each time that a window enters a stage of the network."""
    cascade, options = plan.cascade.model_copy(update={"colour": None}), plan.options
    assert cascade.network
    scanner = Scanner(cascade)
    scene = scanner.scene(frame, min_size=options.min_size, max_size=options.max_size)
    proposals = scanner.proposals(scene)
    windows, entries = scanner.windows(scene, proposals), [proposals]
    for count in range(1, len(cascade.network.stages)):
        earlier = {"stages": cascade.network.stages[:count], "corrects": False}
        network = cascade.network.model_copy(update=earlier)
        judge = Judge(cascade.model_copy(update={"network": network, "classes": ()}))
        entries.append(judge.decide(proposals, windows)[0])
    return np.vstack(entries)[:, :3]
