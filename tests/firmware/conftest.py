import random
from types import SimpleNamespace

import pytest

from haarware.firmware.link import host
from haarware.firmware.virtual import virtual_board
from haarware.hdl.detector.generate import generate
from support.spots import SPOTS


@pytest.fixture
def seeded_tags(monkeypatch, request):
    """A tag changes its packets' lengths, and so every later draw of a seeded test.

    Each test has tags of its own, since one before it may have left answers on the same board.
    """
    tags = random.Random(request.node.name)
    monkeypatch.setattr(host, "secrets", SimpleNamespace(token_bytes=tags.randbytes))


@pytest.fixture(scope="session")
def hits_design(tmp_path_factory):
    """Large enough for the link's block numbers to go round its buffer."""
    return generate(SPOTS, (70, 50), tmp_path_factory.mktemp("carte é"), unrolled=2)


@pytest.fixture(scope="session")
def hits_port(hits_design):
    with virtual_board(hits_design) as board:
        yield board.port


@pytest.fixture(scope="session")
def small_designs(tmp_path_factory):
    """Both have registers; one sends hits, and the other has every other option too."""
    kinds = {"hits": {}, "boxes": {"overlay": True, "rgb": True, "max_hits": 64}}
    return {
        kind: generate(SPOTS, (16, 12), tmp_path_factory.mktemp(kind), registers=True, **options)
        for kind, options in kinds.items()
    }


@pytest.fixture(scope="session")
def compact_boxes(tmp_path_factory):
    options = {"boxes": True, "registers": True, "max_hits": 256, "max_size": 7}
    return generate(
        SPOTS, (40, 30), tmp_path_factory.mktemp("d"), core="compact", name="d", **options
    )
