"""The unmodified host code against the simulated top level, through a faulty cable."""

import random
import re
import shutil
import termios
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
from PIL import Image

from haarware.detector import Detector
from haarware.errors import InputError
from haarware.firmware.detector import BoardDetector
from haarware.firmware.driver import write_driver
from haarware.firmware.link import host
from haarware.firmware.link.host import Link
from haarware.firmware.link.identity import IDENTITY
from haarware.firmware.link.packets import Kind, Packet, Unframer
from haarware.firmware.link.port import LinkError
from haarware.firmware.verify import verify_board
from haarware.firmware.virtual import virtual_board
from haarware.hdl.detector.generate import generate
from haarware.hdl.lib.words import word_hits
from haarware.model.cascade import Colour
from support import c_driver, oracle
from support.cable import Cable, noise
from support.cascades import accept_all
from support.needs import needs_tool
from support.networks import changed, with_network
from support.spots import SPOTS, spotted

PICTURE = spotted(0, 70, 50)
SOFTWARE = Detector(SPOTS)


@pytest.fixture(scope="module")
def boxes_design(tmp_path_factory):
    options = {"overlay": True, "rgb": True, "registers": True, "pixels_per_clock": 2}
    return generate(SPOTS, (40, 30), tmp_path_factory.mktemp("boxes"), max_hits=100, **options)


@pytest.fixture(scope="module")
def boxes_port(boxes_design):
    with virtual_board(boxes_design, "tang-primer-20k", baud=2_000_000) as board:
        yield board.port


@pytest.fixture
def cable(hits_port):
    with Cable(hits_port) as cable:
        yield cable


@pytest.fixture
def impatient(monkeypatch):
    """For tests that wait for the host to give up."""
    return lambda: monkeypatch.setattr(host, "PATIENCE", 0.8)


def patient(monkeypatch):
    """So that a busy machine causes no repeat."""
    monkeypatch.setattr(host, "QUIET", 2)
    monkeypatch.setattr(host, "PATIENCE", 12)


def nth(kind, number, damage):
    """Damage one packet of a kind, and pass the rest."""
    seen = count()
    return lambda packet: damage(packet) if packet[0] == kind and next(seen) == number else packet


def flipped(packet):
    """Not in a start's random tag: the board reads a damaged escape there as it was meant."""
    place = 1 if packet[0] == Kind.START else 3
    return packet[:place] + bytes([packet[place] ^ 4]) + packet[place + 1 :]


def assert_exact(detector, picture=PICTURE):
    wanted = oracle.hits(SPOTS, picture)
    assert wanted and sorted(map(tuple, detector.hits(picture).tolist())) == sorted(wanted)


def test_a_clean_link_repeats_nothing(hits_design, hits_port, monkeypatch):
    patient(monkeypatch)
    escapes = np.where(PICTURE > 100, 0xDB, PICTURE).astype(np.uint8)
    frames = [PICTURE, escapes, np.full_like(PICTURE, 0xC0), spotted(1, 70, 50, 60)]
    result = verify_board(hits_design, frames, hits_port)
    assert (result.mismatches, result.repeats, result.frames) == ([], 0, 4)
    assert result.results > 256


def test_a_board_with_every_option_gives_the_boxes_of_software(boxes_design, boxes_port):
    pictures = [spotted(seed, 40, 30) for seed in range(2)]
    assert verify_board(boxes_design, pictures, boxes_port).mismatches == []
    with BoardDetector(SPOTS, boxes_port, min_score=50) as board:
        assert board.detect(pictures[0]) == Detector(SPOTS, min_score=50).detect(pictures[0]) != []
        with pytest.raises(InputError, match="more than the 100 hits"):
            board.detect(spotted(0, 40, 30, 30))
    with pytest.raises(InputError, match="drops boxes that score less than 9"):
        BoardDetector(SPOTS, boxes_port, min_score=0)


def test_boxes_are_in_the_pictures_own_pixels(hits_port):
    with BoardDetector(SPOTS, hits_port) as board:
        smaller = spotted(3, 33, 21, 12)
        assert board.detect(smaller) == SOFTWARE.detect(smaller) != []
        assert board.detect(PICTURE[:5]) == board.detect(PICTURE[:0]) == []
        best = SOFTWARE.detect(PICTURE)[0]
        doubled = board.detect(np.kron(PICTURE, np.ones((2, 2), np.uint8)))
        assert (
            min(np.abs(np.subtract(box[:4], np.multiply(best[:4], 2))).max() for box in doubled)
            <= 2
        )


@pytest.mark.parametrize(
    ("side", "kind", "number", "damage"),
    [
        ("to_board", Kind.START, 0, flipped),
        ("to_board", Kind.BLOCK, 0, flipped),
        ("to_board", Kind.BLOCK, 9, lambda packet: packet[:100] + packet[101:]),
        ("to_board", Kind.BLOCK, 13, lambda packet: packet[:-1]),
        ("to_board", Kind.BLOCK, 4, lambda packet: b"\x02" * 3000 + packet),
        ("to_board", Kind.BLOCK, 5, lambda _: Packet(Kind.START, 0, b"else").framed()),
        ("to_host", Kind.IDENTITY, 0, flipped),
        ("to_host", Kind.WORD, 2, flipped),
        ("to_host", Kind.WORD, 0, lambda packet: b""),
        ("to_host", Kind.WORD, 1, lambda packet: packet * 2),
        ("to_host", Kind.LAST_WORD, 0, lambda packet: packet[:5]),
    ],
)
def test_damage_is_repaired_by_repeating(cable, side, kind, number, damage):
    with BoardDetector(SPOTS, cable.port) as board:
        setattr(cable, side, nth(kind, number, damage))
        assert_exact(board)
        assert board.link.repeats > 0


def test_losing_exactly_256_words_is_noticed(cable):
    def lossy(framed):
        """All that the host can see of such a loss is a count that is 256 too high."""
        ((kind, number, payload),) = Unframer().feed(framed)
        payload = (int.from_bytes(payload, "little") + 256).to_bytes(8, "little")
        return Packet(kind, number, payload).framed()

    with BoardDetector(SPOTS, cable.port) as board:
        cable.to_host = nth(Kind.LAST_WORD, 0, lossy)
        assert_exact(board)
        assert board.link.repeats > 0


def test_random_noise_gives_the_right_hits_or_an_error(cable, seeded_tags):
    answers = 0
    with BoardDetector(SPOTS, cable.port) as board:
        cable.to_board, cable.to_host = noise(0, 0.015), noise(1, 0.015)
        for _ in range(5):
            with suppress(LinkError):
                assert_exact(board)
                answers += 1
    assert answers


def test_the_board_takes_nothing_from_junk_between_good_packets(cable, monkeypatch, seeded_tags):
    rng = random.Random(0)

    def junk(number):
        """Mostly with a good checksum, and wrong in only one way."""
        block, length = rng.randbytes(256), rng.choice([0, 3, 5, 255, 257, 506, 512, 516, 1280])
        nearly = [
            Packet(Kind.BLOCK, number, rng.randbytes(length)).framed(),
            Packet(Kind.START, 0, rng.randbytes(length)).framed(),
            Packet(Kind.BLOCK, number + rng.choice([-1, 1, 8, 128]), block).framed(),
            Packet(Kind.BLOCK ^ 1 << rng.randrange(8), number, block).framed(),
            Packet(Kind.START ^ 1 << rng.randrange(8), 0, block[:4]).framed(),
            Packet(Kind.BLOCK, number, block).framed()[: rng.randrange(261)] + b"\xc0",
            bytes(rng.choices(b"\xc0\xdb\xdc\xdd\x00\x01\x02", k=20)) + b"\xc0",
        ]
        return rng.choice(nearly)

    def littered(framed):
        packets = Unframer().feed(framed)
        return b"".join(junk(packet.number) for packet in packets * 3) + framed

    patient(monkeypatch)
    with BoardDetector(SPOTS, cable.port) as board:
        cable.to_board = littered
        for seed in range(4):
            assert_exact(board, spotted(seed, 70, 50))
        assert board.link.repeats == 0


def test_a_circuit_that_is_too_large_is_reduced_and_still_exact(tmp_path, monkeypatch):
    design = generate(SPOTS, (16, 12), tmp_path, lanes=2, pixels_per_clock=2)
    monkeypatch.setattr("haarware.hdl.targets.target.Device.usable", (0, 0, 0, 0))
    said = []
    with virtual_board(design, progress=said.append) as board:
        result = verify_board(design, [spotted(0, 16, 12)], board.port)
    assert result.results and result.bit_exact
    assert "Too large for the ulx3s-85f: generating it with --unrolled 1" in said


@pytest.mark.parametrize(
    ("side", "kind", "message"),
    [
        ("to_host", Kind.WORD, "lost or damaged 5 times"),
        ("to_board", Kind.BLOCK, "gets no further"),
        ("to_board", Kind.START, "stopped answering"),
    ],
)
def test_lasting_damage_is_an_error(cable, impatient, side, kind, message):
    with Link(cable.port) as link:
        impatient()
        setattr(cable, side, lambda packet: flipped(packet) if packet[0] == kind else packet)
        with pytest.raises(LinkError, match=message):
            link.run(PICTURE)


def test_a_board_that_falls_silent_in_mid_frame_is_an_error(cable, impatient):
    seen = count()
    with Link(cable.port) as link, pytest.raises(LinkError, match="stopped answering"):
        impatient()
        cable.to_host = lambda packet: packet * (next(seen) < 6)
        link.run(PICTURE)


def test_unplugging_in_mid_frame_is_an_error(cable):
    with Link(cable.port) as link, pytest.raises(LinkError, match="unplugged"):
        cable.to_host = nth(Kind.STATUS, 3, lambda packet: cable.unplug() or packet)
        link.run(PICTURE)


def _from_the_future(packet):
    return b"".join(
        Packet(Kind.IDENTITY, 0, tag + b"\x02" * IDENTITY.size).framed()
        for _, _, tag in Unframer().feed(packet)
    )


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda packet: b"", "no board answers"),
        (lambda packet: packet, "no board answers"),
        (lambda packet: random.Random(0).randbytes(900), "no board answers"),
        (_from_the_future, "another version of Haarware"),
    ],
)
def test_a_port_with_something_else_on_it_is_refused(impatient, answer, message):
    impatient()
    with Cable() as cable, pytest.raises(InputError, match=message):
        cable.to_host = answer
        Link(cable.port)


def test_the_host_finds_a_slower_baud_rate(cable):
    """A pseudo-terminal carries any rate, so the cable stands in for one that is wrong."""
    starts = count()
    cable.to_board = lambda packet: packet * (packet[0] != Kind.START or next(starts) >= 2)
    with Link(cable.port) as link:
        assert link.baud <= 1_000_000


@pytest.mark.parametrize("fastest", [termios.B115200, termios.B9600])
def test_rates_that_an_adapter_refuses_are_passed_over(hits_port, monkeypatch, fastest):
    def set_up(port, when, settings, set_up=termios.tcsetattr):
        if settings[5] > fastest:
            raise termios.error(22, "Invalid argument")
        set_up(port, when, settings)

    monkeypatch.setattr(termios, "tcsetattr", set_up)
    if fastest == termios.B115200:
        with Link(hits_port) as link:
            assert link.baud == 115_200
    else:
        with pytest.raises(InputError, match=r"to any baud rate: .*Invalid argument"):
            Link(hits_port)


def test_verify_takes_one_path_and_a_folder_with_other_line_ends(hits_design, hits_port, tmp_path):
    folder = shutil.copytree(hits_design.folder, tmp_path / "checked out")
    verilog = folder / hits_design.verilog_path.name
    verilog.write_bytes(verilog.read_bytes().replace(b"\n", b"\r\n"))
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    result = verify_board(folder, str(tmp_path / "a.png"), hits_port)
    assert result.bit_exact and result.frames == 1 and result.results


def test_the_wrong_bitstream_is_refused(boxes_design, hits_port):
    with pytest.raises(InputError, match="holds another model"):
        BoardDetector(accept_all(), hits_port)
    with pytest.raises(InputError, match="another --min-size"):
        BoardDetector(SPOTS, hits_port, min_size=8)
    with pytest.raises(InputError, match="was not built from"):
        verify_board(boxes_design, [PICTURE], hits_port)


def test_verify_names_a_wrong_hit(hits_design, cable):
    def stronger(framed):
        ((kind, number, word),) = Unframer().feed(framed)
        return Packet(kind, number, word[:5] + b"\x01" + word[6:]).framed()

    cable.to_host = nth(Kind.WORD, 0, stronger)
    (mismatch,) = verify_board(hits_design, [PICTURE], cable.port).mismatches
    assert re.fullmatch(r"frame 0: level \d+, x \d+, y \d+: circuit score 2\d\d, .*", mismatch)


def test_a_missing_or_busy_port_is_named(hits_port, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        Link(tmp_path / "ttyUSB0")
    with Link(hits_port), pytest.raises(InputError, match="another program has it"):
        Link(hits_port)


def test_a_colour_model_with_its_own_box_gives_what_software_does(tmp_path):
    model = changed(SPOTS, colour=Colour(weights=(-100, 56, 300), offset=9000), boxes=((9, 4),))
    design, software = generate(model, (30, 20), tmp_path), Detector(model)
    picture = spotted(1, 30, 20, spots=8, colour=True)
    with virtual_board(design) as board:
        assert verify_board(design, [picture], board.port).mismatches == []
        with BoardDetector(model, board.port) as detector:
            for part in picture, picture[:15, :22]:
                assert detector.detect(part) == software.detect(part) != []
                some = detector.hits(part)[1:]
                assert some.frame == part.shape[1::-1]
                assert detector.group(some) == software.group(some)


@needs_tool("cc")
def test_classes_from_a_network_reach_the_host_and_the_driver(tmp_path):
    rng, plans = np.random.default_rng(0), [[((2, 2), 2, 3)]]
    shape = {"classes": 3, "boxes": [(9, 4), (6, 6), (3, 8)], "stride": 2, "border": 3}
    model = with_network(
        rng, changed(SPOTS, min_score=0), plans=plans, corrects=True, keep=0.9, **shape
    )
    design = generate(model, (40, 30), tmp_path, multipliers=2, registers=True)
    picture = spotted(1, 44, 34, spots=40)[2:-2, 2:-2]
    wanted = Detector(model).detect(picture)
    assert len({box.class_name for box in wanted}) > 1
    with virtual_board(design) as board:
        with BoardDetector(model, board.port) as detector:
            assert list(map(repr, detector.detect(picture))) == list(map(repr, wanted))
        with Link(board.port) as link:
            words = link.run(picture)
    assert word_hits(words[:-1], with_class=True)[:, 1:3].min() < 0

    folder = write_driver(design.folder)
    (folder / "identity.c").write_text(
        '#include "haarware.h"\n#include "haarware_detector_identity.h"\n'
        "const haarware_identity expected_identity = HAARWARE_DETECTOR_IDENTITY;\n"
    )
    library = c_driver.load_driver(c_driver.compile_driver(folder))
    core = c_driver.Detector(identity=c_driver.Identity.in_dll(library, "expected_identity"))
    status, _, frame = c_driver.decode(library, core, words)
    assert status == c_driver.Status.OK
    found = [tuple(box.values()) for box in frame.boxes[: frame.count]]
    assert found == [(*box, model.classes.index(box.class_name)) for box in wanted]
