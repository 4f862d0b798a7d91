"""The compact core's Verilog against the reference, with one circuit for many models."""

import numpy as np
import pytest

from haarware.geometry import Size
from haarware.hdl.detector.compact.image import model_image
from haarware.hdl.lib.words import NO_MODEL, Fault
from haarware.reference.scanner import Scanner
from haarware.sim.streams import BeatFlag, Conditions
from support import oracle
from support.cascades import accept_all, extreme_pictures, random_cascade, random_picture
from support.compact_bench import frame_beats, image_beats, outcome, reference_hits, wait_for
from support.compact_models import Job, check_in_turn
from support.networks import changed

SMALL = Size(14, 9)
STALLS = Conditions(input_stalls=0.3, output_stalls=0.3, seed=1)


def hits_of(cascade, picture):
    return reference_hits(Scanner(cascade), picture)


@pytest.mark.parametrize("name", ["wide", "narrow"])
def test_random_models_in_turn(name, request):
    bench, rng = request.getfixturevalue(name), np.random.default_rng(5)
    jobs = [Job(rng, bench.plan.capacity, most=Size(150, 14)) for _ in range(14)]
    assert {bool(job.cascade.network) for job in jobs} == {False, True}
    check_in_turn(bench, jobs, conditions=STALLS)


def test_it_starts_with_its_own_model_within_the_bound(narrow):
    picture = random_picture(np.random.default_rng(0), *narrow.plan.frame)
    (packet,) = narrow.run([frame_beats(picture)], 1).packets
    assert outcome(packet) == (sorted((*hit, 0) for hit in oracle.hits(accept_all(), picture)), 0)
    assert packet.cycle <= narrow.plan.worst_case_cycles


@pytest.mark.parametrize("name", ["wide", "narrow"])
def test_the_largest_window_on_extreme_pictures(name, request):
    """Its rectangles are cut into pieces, and its sums reach their bounds."""
    bench = request.getfixturevalue(name)
    cascade = changed(accept_all((38, 30), 3), contrast_shift=1, min_contrast=1, stride=2, border=3)
    image, pictures = (
        model_image(cascade, Size(75, 30), bench.plan.capacity),
        extreme_pictures(75, 30),
    )
    trace = bench.run([image_beats(image), wait_for(0), *map(frame_beats, pictures)], len(pictures))
    assert [outcome(p) for p in trace.packets] == [(hits_of(cascade, p), 0) for p in pictures]


@pytest.fixture(scope="module")
def small(narrow):
    """A model, its image, a picture, and what it should give."""
    rng = np.random.default_rng(3)
    cascade = changed(random_cascade(rng, keep=0.9), threshold_shift=8)
    picture = random_picture(rng, *SMALL)
    hits = hits_of(cascade, picture)
    assert hits
    return cascade, model_image(cascade, SMALL, narrow.plan.capacity), picture, (hits, 0)


def test_an_image_that_is_not_whole_gives_no_hits(narrow, wide, small):
    cascade, image, picture, expected = small
    flipped = [bytes([*image[:n], image[n] ^ 16, *image[n + 1 :]]) for n in (0, 12, 13, 99, 4120)]
    foreign = model_image(cascade, SMALL, wide.plan.capacity)
    broken = [image[:1], image[:3000], image[:-1], image[:-1] + b"?", *flipped, foreign]
    stimulus = []
    for number, loaded in enumerate([*broken, image + b"more"]):
        stimulus += [
            image_beats(loaded),
            wait_for(number),
            frame_beats(picture),
            wait_for(number + 1),
        ]
    trace = narrow.run(stimulus, len(broken) + 1, STALLS)
    assert [outcome(p) for p in trace.packets] == [([], NO_MODEL)] * len(broken) + [expected]


@pytest.mark.parametrize("blocked", [0, 200_000])
def test_a_load_ends_the_frame_in_progress(narrow, small, blocked):
    _, image, picture, expected = small
    frame, load = frame_beats(picture), [image_beats(image)]
    stimulus = [*load, wait_for(0), frame[:40], *load, frame, *load, wait_for(2), frame]
    if blocked:  # The second frame then meets a whole model.
        stimulus = [*load, wait_for(0), frame[:40], *load, wait_for(1), frame]
    trace = narrow.run(stimulus, 3 - bool(blocked), Conditions(output_blocked_until=blocked))
    assert outcome(trace.packets[0]) == ([], NO_MODEL)
    assert outcome(trace.packets[-1]) == expected
    assert blocked or outcome(trace.packets[1])[1] == NO_MODEL


def test_a_reset_keeps_a_model_and_abandons_a_load(narrow, small):
    _, image, picture, expected = small
    frame, load = frame_beats(picture), image_beats(image)
    reset = np.array([[0, 0, 0, 0, BeatFlag.RESET]], np.uint8)
    working = np.tile(np.array([[0, 0, 0, 0, BeatFlag.IDLE]], np.uint8), (700, 1))
    stimulus = [load, wait_for(0), frame, working, reset, frame, wait_for(1)]
    stimulus += [load[:500], reset, load[500:], wait_for(0), frame]
    trace = narrow.run(stimulus, 2)
    assert [outcome(p) for p in trace.packets] == [expected, ([], NO_MODEL)]


def test_broken_frames_are_flagged_and_the_next_is_exact(narrow, small):
    cascade, image, picture, expected = small
    frame, padded = frame_beats(picture), picture.copy()
    short = np.delete(frame, range(17, 27), axis=0)
    padded[1, 3], padded[1, 4:] = picture[1, -1], 0
    long = np.insert(frame, 13, frame[13] * [1, 1, 1, 1, 0], axis=0)
    stimulus = [image_beats(image), wait_for(0), frame[5:], short, long, frame[:50], frame]
    assert [outcome(p) for p in narrow.run(stimulus, 4, STALLS).packets] == [
        (hits_of(cascade, padded), Fault.SHORT_LINE),
        (expected[0], Fault.LONG_LINE),
        ([], Fault.EARLY_START),
        expected,
    ]
