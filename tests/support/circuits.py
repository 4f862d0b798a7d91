"""Small circuits and what they should say."""

import numpy as np

from haarware.hdl.lib.words import END_WORD, word_hits
from support import oracle


def as_set(hits):
    return set(map(tuple, np.asarray(hits).tolist()))


def faults(packet):
    return END_WORD.from_bits(int(packet.words[-1])).faults


def assert_exact(packet, cascade, picture):
    """The packet holds the brute-force hits of the picture, once each, and a clean end word."""
    wanted = oracle.hits(cascade, picture)
    assert wanted, "the picture must have hits, or the check proves little"
    assert sorted(map(tuple, word_hits(packet.words[:-1]).tolist())) == sorted(wanted)
    assert packet.words[-1] == len(wanted)
