"""Makes the faces that a recogniser's check lacks: one that gets a name, and a stranger."""

import numpy as np

from haarware.recognition.reference import Faces, recognise
from haarware.recognition.tables import SIDE, Tables

_ROUNDS = 400
_TRIALS = 64
_STEP = 6


def face_that_is(tables: Tables, *, named: bool) -> Faces | None:
    """Climb towards a score on that side of the threshold; the enrolled faces are not at hand.

    Each round scores changes to the face in opposite pairs, and follows those that helped.
    """
    rng, direction = np.random.default_rng(0), 1 if named else -1
    face = rng.normal(128, 10, (SIDE, SIDE))
    for number in range(_ROUNDS):
        block = 4 >> number % 3
        coarse = rng.normal(0, _STEP, (_TRIALS, SIDE // block, SIDE // block))
        changes = coarse.repeat(block, 1).repeat(block, 2)
        trials = np.clip(face + np.concatenate([changes, -changes]), 0, 255).astype(np.uint8)
        scores = recognise(tables, trials)[:, 1]
        if len(found := trials[(scores >= tables.threshold) == named]):
            return np.asarray(found[0], np.uint8)
        gains = direction * (scores[:_TRIALS] - scores[_TRIALS:])
        step = np.tensordot(gains, changes, 1) / (np.linalg.norm(gains) + 1e-9)
        face = np.clip(face + step / 2, 0, 255)
    return None
