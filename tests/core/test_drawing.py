import numpy as np

from haarware import Box, draw_boxes

BLACK = np.zeros((60, 120), np.uint8)


def lettering(label, x=10):
    return np.asarray(draw_boxes(BLACK, [Box(x, 30, 10, 10, 0)], [label]))[:29].tobytes()


def test_other_alphabets_get_their_own_letters():
    """A font draws every letter that it lacks as one and the same box."""
    letters = "ЖЯλΩאاաაőệ\U0010ffff"
    assert len(set(map(lettering, letters))) == len(letters)


def test_a_label_at_the_right_edge_stays_whole():
    assert sum(lettering("Grace", x=110)) == sum(lettering("Grace")) > 0
