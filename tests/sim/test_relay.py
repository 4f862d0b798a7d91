"""A run that is shared among simulators says what an unbroken one does."""

from itertools import pairwise

import numpy as np
import pytest

import haarware
from haarware.sim import detector, relay
from haarware.sim.streams import simulate
from support.spots import SPOTS, spotted

PICTURES = [spotted(seed, 16, 12) for seed in range(7)]


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    return haarware.generate(SPOTS, (16, 12), tmp_path_factory.mktemp("relay"))


@pytest.fixture
def runs(monkeypatch):
    """Lets tiny frames be shared out, and lists the number of frames in each simulator's run."""
    lengths = []

    def counted(*arguments, **keywords):
        lengths.append(keywords["packets"])
        return simulate(*arguments, **keywords)

    monkeypatch.setattr(relay, "SHORTEST_LEG_CYCLES", 1)
    monkeypatch.setattr(detector, "simulate", counted)
    return lengths


@pytest.mark.parametrize("frames", [1, 2, 3, 4, 9, 130])
@pytest.mark.parametrize("threads", [1, 2, 5, 64])
def test_every_frame_follows_its_predecessor_in_exactly_one_leg(frames, threads):
    legs = relay.legs(frames, 10**7, threads)
    assert [pair for leg in legs for pair in pairwise(leg)] == list(pairwise(range(frames)))
    assert legs[0][0] == 0 and len(legs) == max(1, min(threads, frames // 2))
    assert max(map(len, legs)) - min(map(len, legs)) <= 1


def test_a_short_run_is_not_shared():
    assert relay.legs(100, 1000, threads=8) == [range(100)]


def test_hits_and_times_are_those_of_one_run(design, runs):
    told = []
    alone = haarware.verify(design, PICTURES, threads=1)
    shared = haarware.verify(design, PICTURES, threads=3, progress=lambda *news: told.append(news))
    assert sorted(runs) == [3, 3, 3, 7]
    assert shared.bit_exact and shared.as_json() == alone.as_json()
    for ours, theirs in zip(shared.frames, alone.frames, strict=True):
        assert np.array_equal(ours.hits, theirs.hits)
        assert (ours.cycles, ours.latency) == (theirs.cycles, theirs.latency)
    assert sorted(told) == [("Simulating", done, 7) for done in range(7)]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda trace: np.add.at(trace.packets[-1].words, 0, 1), "frame 6: "),
        (lambda trace: trace.packets.pop(), "7 frames gave 6 end words"),
        (lambda trace: trace.packets.clear(), "7 frames gave 5 end words"),
        (lambda trace: setattr(trace, "failure", "it hung"), "frame 6: it hung"),
    ],
)
def test_a_fault_in_the_last_leg_is_told(design, runs, monkeypatch, spoil, message):
    def spoilt(*arguments, **keywords):
        trace = simulate(*arguments, **keywords)
        if keywords["conditions"].seed == 4:  # A leg's seed is its first frame's number.
            spoil(trace)
        return trace

    monkeypatch.setattr(detector, "simulate", spoilt)
    mismatches = haarware.verify(design, PICTURES, threads=3).mismatches
    assert any(mismatch.startswith(message) for mismatch in mismatches), mismatches


def test_an_interruption_ends_every_leg(design, runs):
    def interrupt(task, done=0, total=None):
        if task == "Simulating":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        haarware.verify(design, PICTURES, threads=3, progress=interrupt)
