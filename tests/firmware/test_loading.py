"""One simulated iCEBreaker, loaded over its serial pins with one model after another."""

import json
import random
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
from PIL import Image

from haarware.detector import Detector
from haarware.errors import InputError
from haarware.firmware.detector import BoardDetector
from haarware.firmware.link import host
from haarware.firmware.link.host import Link
from haarware.firmware.link.packets import Kind, Packet, Unframer
from haarware.firmware.link.port import LinkError
from haarware.firmware.verify import verify_board
from haarware.firmware.virtual import virtual_board
from haarware.geometry import Size
from haarware.hdl.detector.generate import generate
from haarware.hdl.lib.words import word_hits
from haarware.model.cascade import Stage
from haarware.model.file import save_model
from support import oracle
from support.cable import Cable, garbled, noise
from support.loadable import CAR, CELLS, FACE, FRAME, assert_exact, picture_for
from support.networks import changed
from support.spots import SPOTS, spotted

NO_MODEL_END = 1 << 39


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compact")
    return generate(FACE, FRAME, folder, core="compact", device="iCE40UP5K")


@pytest.fixture(scope="module")
def port(design):
    """Its link runs at the fewest cycles a bit that any may."""
    with virtual_board(design, "icebreaker", baud=2_000_000) as board:
        yield board.port


def check(port, model, size=FRAME, **limits):
    """Returns the number of loads."""
    with BoardDetector(model, port, **limits) as board:
        picture = picture_for(model, size)
        assert_exact(board.hits(picture), model, picture, **limits)
        return board.link.loads


def test_one_board_runs_each_model_in_turn_and_loads_only_when_it_must(design, port):
    with virtual_board(design, "icebreaker", baud=2_000_000) as new:
        models = FACE, CAR, CAR, CELLS, SPOTS, FACE
        assert [check(new.port, model) for model in models] == [0, 1, 0, 1, 1, 1]


def test_sizes_of_pictures_and_objects_are_loaded_too(port):
    check(port, FACE)
    assert (
        check(port, FACE, min_size=24) == check(port, FACE, max_size=21) == check(port, FACE) == 1
    )
    said, compared, sizes = [], 0, [(31, 27), (31, 27), (52, 20), (14, 30)]
    with BoardDetector(FACE, port, progress=said.append) as board:
        for seed, size in enumerate(sizes):
            picture = picture_for(FACE, size, seed)
            found = sorted(map(tuple, board.hits(picture).tolist()))
            assert found == sorted(oracle.hits(FACE, picture))
            compared += len(found)
        assert board.detect(picture[:5]) == []
        assert (board.link.loads, len(said)) == (3, 1) and compared


def test_another_size_sends_the_program_without_the_model(port):
    """FACE's words replace CAR's first, so only those that were kept can give the later hits."""
    check(port, CAR)
    sent = []
    with Cable(port) as cable, BoardDetector(FACE, cable.port) as board:
        cable.to_board = lambda framed: sent.extend(Unframer().feed(framed)) or framed
        for size in (31, 27), FRAME, (40, 25):
            assert_exact(board.hits(picture := picture_for(FACE, size)), FACE, picture)
    loads = [index for index, packet in enumerate(sent) if packet.kind == Kind.LOAD]
    headers = [next(p.payload for p in sent[index:] if p.kind == Kind.BLOCK) for index in loads]
    has_model_words = [header[12:16] != bytes(4) for header in headers]
    assert has_model_words[0] and not has_model_words[-1] and board.link.loads == 3
    assert check(port, FACE, (40, 25)) == 0


def test_object_sizes_are_in_the_pixels_of_a_picture_that_is_scaled_down(port):
    small = spotted(0, *FRAME, spots=12)
    large = np.kron(small, np.ones((3, 3), np.uint8))
    with BoardDetector(SPOTS, port, min_size=21, max_size=30) as board:
        assert set(board.hits(large)[:, 0]) == {1, 2}


def test_detect_loads_and_says_so_and_verify_loads_back(haarware, design, port, tmp_path):
    check(port, FACE)
    save_model(CELLS, model := tmp_path / "cells.json")
    for name, size in {"a": FRAME, "b": (40, 25)}.items():
        Image.fromarray(picture_for(CELLS, size)).save(tmp_path / f"{name}.png")
    command = "detect", model, tmp_path, "--json", "--raw"
    board = haarware(*command, "--port", port)
    assert (board.status, board.err.count("Loaded the model")) == (0, 1)
    pairs = zip(board.out.splitlines(), haarware(*command).out.splitlines(), strict=True)
    for ours, software in (map(json.loads, pair) for pair in pairs):
        assert ours["boxes"] == software["boxes"] != []
        assert sorted(map(str, ours["hits"])) == sorted(map(str, software["hits"]))
    for reloaded in (True, False):
        result = verify_board(design, [picture_for(FACE)], port)
        assert (result.mismatches, result.reloaded) == ([], reloaded)


def test_a_model_that_is_too_large_is_refused_and_the_board_keeps_its_own(port):
    check(port, CAR)
    stumps = SPOTS.stages[0].stumps * 6000
    large = changed(SPOTS, stages=[Stage(carry=True, stumps=stumps)], score_shift=8)
    with pytest.raises(InputError, match=r"cannot take this model: .*\d"):
        BoardDetector(large, port)
    assert check(port, CAR) == 0


def frame_without_a_load(link, picture):
    """What the board answers to a host that ignores what it holds."""
    words = link._exchange(host._blocks(picture.tobytes()), link._restart(Kind.START))
    return np.frombuffer(b"".join(words), "<u8")


def test_no_damaged_or_short_image_gives_results_and_the_next_command_recovers(port):
    """The link's own checksums are right here, so only the core can tell."""
    rng, picture = random.Random(0), picture_for(CAR)
    with Link(port) as link:
        image = link.image(CAR, Size(*FRAME), None, None)
        for case in range(24):
            place = rng.randrange(len(image)) if case > 11 else case * 3
            damaged = [
                image[:place] + bytes([image[place] ^ 1 << rng.randrange(8)]) + image[place + 1 :],
                image[: place + 1 & ~3] or b"\0",
                image[:place] + rng.randbytes(rng.randrange(1, 600)),
                image[:place] + b"\x5a" + image[place:-1],
            ][case % 4]
            link._exchange(host._blocks(damaged), link._restart(Kind.LOAD), loading=True)
            (end,) = frame_without_a_load(link, picture)
            assert end & NO_MODEL_END and not link.held.whole
            with pytest.raises(InputError, match="holds no whole model"):
                link.run(picture)
            if case % 6 == 0:
                assert_exact(word_hits(link.run(picture, image)[:-1]), CAR, picture)
    assert check(port, CAR) == 1


def test_a_cable_pulled_during_a_load_is_an_error_and_the_next_command_recovers(port):
    check(port, FACE)
    with Cable(port) as cable, pytest.raises(LinkError, match="unplugged"):
        blocks = count()

        def pull(packet):
            if packet[0] == Kind.BLOCK and next(blocks) > 0:
                cable.unplug()
                return packet[:99]
            return packet

        cable.to_board = pull
        check(cable.port, CAR)
    assert check(port, FACE) == 1


def test_an_image_that_never_arrives_whole_is_an_error(port):
    def altered(framed):
        packets = Unframer().feed(framed)
        if [packet[:2] for packet in packets] != [(Kind.BLOCK, 0)]:
            return framed
        return Packet(Kind.BLOCK, 0, packets[0].payload[:-1] + b"?").framed()

    check(port, FACE)
    with Cable(port) as cable, pytest.raises(LinkError, match="did not take the model in 5 tries"):
        cable.to_board = altered
        check(cable.port, CAR)


def test_noise_during_loads_gives_the_right_hits_or_an_error(port, seeded_tags):
    def damage(rng, packet):
        stray = Packet(rng.choice([Kind.START, Kind.LOAD]), 0, rng.randbytes(4)).framed()
        return rng.choice([*[garbled(rng, packet)] * 2, packet * 2, stray + packet])

    answers = 0
    with Cable(port) as cable:
        cable.to_board, cable.to_host = noise(0, 0.03, damage), noise(1, 0.03, damage)
        for model in (CAR, CELLS, FACE) * 2:
            with suppress(LinkError):
                check(cable.port, model)
                answers += 1
    assert answers > 3


def test_a_board_that_groups_takes_a_model_of_the_same_shape(compact_boxes):
    """Its scores are higher than those of the board's own, and it has more levels."""
    stumps = [stump.model_copy(update={"votes": (0, 400)}) for stump in SPOTS.stumps]
    stronger, picture = (
        changed(SPOTS, stages=[Stage(carry=True, stumps=stumps)]),
        spotted(0, 40, 30),
    )
    with virtual_board(compact_boxes, "tang-nano-9k") as board:
        with BoardDetector(stronger, board.port) as detector:
            assert detector.detect(picture) == Detector(stronger).detect(picture) != []
        with pytest.raises(InputError, match="only for a 6x6 window, not 20x20"):
            BoardDetector(FACE, board.port)
        assert verify_board(compact_boxes, [picture], board.port).mismatches == []
