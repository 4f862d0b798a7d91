"""The driver on its own. test_system.py runs it against the simulated Verilog."""

import re
import struct
import subprocess
from collections import Counter
from ctypes import addressof, byref, c_uint32

import numpy as np
import pytest

from haarware.firmware.driver import write_driver
from haarware.geometry import Size
from haarware.grouping import Box, group_hits
from haarware.hdl.detector.generate import generate
from haarware.hdl.lib.words import hit_words
from haarware.hdl.output.c_header import identity_header
from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.video.words import Flag, box_words, by_score
from support import c_driver, grouping_oracle
from support.c_driver import Detector, Identity, Status, decode
from support.hits import clustered_hits
from support.needs import needs_tool
from support.networks import with_network
from support.spots import SPOTS

pytestmark = needs_tool("cc")


@pytest.fixture(scope="module")
def folder(small_designs):
    return write_driver(small_designs["hits"].folder)


@pytest.fixture(scope="module")
def library(folder):
    return c_driver.load_driver(c_driver.compile_driver(folder))


def detector(frame=(640, 480), window=(20, 20), boxes=False, min_score=0):
    identity = Identity(boxes, 0, frame[1] << 16 | frame[0], window[1] << 16 | window[0])
    return Detector(identity=identity, min_score=min_score)


def packet(hits, flags=0):
    return [*hit_words(np.reshape(hits, (-1, 4))).tolist(), len(hits) | flags << 32]


@pytest.mark.parametrize("top_score", [2, 300, 2**15 - 1])
@pytest.mark.parametrize(
    ("frame", "window"), [((640, 480), (20, 20)), ((8192, 8192), (4, 5)), ((700, 300), (128, 41))]
)
def test_hits_become_the_boxes_of_software(library, frame, window, top_score):
    rng = np.random.default_rng(top_score)
    for count in (0, 1, 30, 800):
        hits = clustered_hits(rng, frame, window, count, top_score)
        wanted = group_hits(hits, window, min_score=top_score)
        core = detector(frame, window, min_score=top_score)
        assert decode(library, core, packet(hits))[:2] == (Status.OK, wanted)
    assert wanted


@pytest.mark.parametrize("top_score", [2, 2**15 - 1])
@pytest.mark.parametrize("frame", [(64, 48), (8192, 8192)])
def test_hits_of_several_classes_outside_the_frame_become_the_boxes_of_the_rule(
    library, frame, top_score
):
    rng, window, sizes = np.random.default_rng(top_score), (12, 9), [(12, 9), (24, 1), (5, 18)]
    hits = clustered_hits(rng, frame, window, 200, top_score)
    hits = np.column_stack([hits, rng.integers(3, size=len(hits))])
    hits[:, 1:3] += rng.integers(-12, 13, (len(hits), 2)) * (rng.random((len(hits), 1)) < 0.3)
    hits = np.vstack([hits, hits[:20], [(0, -128, -128, 1, 1)]])
    core = detector(frame, window)
    core.identity.classes = (c_driver.Class * 3)(*((b"", *size) for size in sizes))
    core.identity.class_count, core.identity.overhang = 3, 128
    status, _, result = decode(library, core, [*hit_words(hits), len(hits) | Flag.SHED << 32])
    found = [box.values() for box in result.boxes[: result.count]]
    assert (status, found) == (
        Status.OK,
        grouping_oracle.boxes(hits.tolist(), window, sizes, frame),
    )
    for wrong in (0, -129, 0, 1, 0), (0, 0, 0, 1, 3), (47, 0, 0, 1, 0):
        assert decode(library, core, [*hit_words(np.array([wrong])), 1])[0] == Status.BAD_PACKET


def test_a_class_name_stays_text_in_the_header(folder, tmp_path):
    names = ('é"\\ */ ??/', "a1")
    cascade = with_network(np.random.default_rng(0), SPOTS, classes=2).model_copy(
        update={"classes": names, "boxes": (Size(3, 4), Size(5, 6))}
    )
    plan = Plan(SPOTS, Options(frame=(8, 8), name="core"))
    plan.cascade = cascade
    (tmp_path / "core.h").write_text(identity_header(plan))
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "core.h"\nconst haarware_identity core = CORE_IDENTITY;\n'
        'int main(void) { return !printf("%s %d", core.classes[0].name, core.classes[1].height); }'
    )
    subprocess.run(["cc", *c_driver.STRICT, "-I", folder, "main.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]).decode() == f"{names[0]} 6"


@pytest.mark.parametrize("capacity", [0, 1, 7])
def test_a_short_list_keeps_the_strongest_and_counts_the_rest(library, capacity):
    hits = clustered_hits(np.random.default_rng(0), (640, 480), (20, 20), 300, 50)
    wanted = group_hits(hits, (20, 20))
    _, boxes, frame = decode(library, detector(), packet(hits), capacity)
    assert (boxes, frame.left_out) == (wanted[:capacity], len(wanted) - capacity)


def test_box_words_are_sorted_and_capacity_flags_are_no_error(library):
    boxes = [Box(1, 2, 30, 40, 5), Box(600, 440, 40, 40, 2**31), Box(9, 9, 20, 20, 5)]
    words = [*box_words(boxes).ravel(), 3 | Flag.TOO_MANY_HITS << 32]
    status, found, frame = decode(library, detector(boxes=True), words)
    assert (status, found, frame.flags) == (Status.OK, [boxes[1], boxes[0], boxes[2]], 16)


@pytest.mark.parametrize(
    ("boxes", "words", "status"),
    [
        (False, [], Status.BAD_PACKET),
        (False, packet([(0, 1, 1, 5)] * 2)[1:], Status.BAD_PACKET),
        (False, packet([(0, 1, 1, 5)] * 2)[:-1], Status.BAD_PACKET),
        (False, packet([(48, 0, 0, 5)]), Status.BAD_PACKET),
        (False, packet([(0, 621, 0, 5)]), Status.BAD_PACKET),
        (False, packet([(0, 0, 0, 0)]), Status.BAD_PACKET),
        (False, packet([(0, 1, 1, 5)], Flag.SHORT_LINE), Status.BROKEN_FRAME),
        (True, [*box_words([Box(630, 0, 20, 20, 5)])[0], 1], Status.BAD_PACKET),
        (True, [box_words([Box(0, 0, 20, 20, 5)])[0, 0], 0], Status.BAD_PACKET),
    ],
)
def test_bad_words_give_no_boxes(library, boxes, words, status):
    assert decode(library, detector(boxes=boxes), words)[:2] == (status, [])


def documented(words, frame, window, has_boxes):
    """What docs/firmware.md says of a packet: its boxes, or None if it must be refused."""
    *body, end = words or [1]
    if end >> 40 or end >> 32 & 0x8F or (end & 0xFFFFFFFF) * (1 + has_boxes) != len(body):
        return None
    fields = [struct.unpack("<4H", word.to_bytes(8, "little")) for word in body]
    if has_boxes:
        found = [Box(*place, score) for place, score in zip(fields[::2], body[1::2], strict=True)]
        good = all(
            x < x + w <= frame[0] and y < y + h <= frame[1] and score < 2**32
            for x, y, w, h, score in found
        )
        return by_score(found) if good else None
    for *place, score, level in fields:
        reach = np.add(place, window) * ((5**level << 12) // 4**level if level < 48 else 2**40)
        if not 0 < score < 2**15 or max(place) >= 2**15 or any(reach > np.multiply(frame, 4096)):
            return None
    return group_hits([(level, x, y, score) for x, y, score, level in fields], window)


@pytest.mark.parametrize("has_boxes", [False, True])
def test_damaged_packets_give_their_own_boxes_or_none_and_touch_nothing_else(library, has_boxes):
    rng, outcomes = np.random.default_rng(int(has_boxes)), Counter()
    for case in range(1500):
        frame, window = [((64, 48), (4, 4)), ((640, 480), (20, 20)), ((8192, 8192), (128, 5))][
            case % 3
        ]
        hits = clustered_hits(rng, frame, window, rng.integers(8), 2**15 - 1)
        boxes = group_hits(hits, window)
        words = [*box_words(boxes).ravel().tolist(), len(boxes)] if has_boxes else packet(hits)
        for _ in range(rng.integers(1, 3)):
            place = rng.integers(len(words) or 1)
            word = words[place] if words else 0
            flipped, noise = word ^ 1 << int(rng.integers(64)), int.from_bytes(rng.bytes(8))
            full = word | 0xFFFF << 16 * int(rng.integers(4))
            choices = [
                [],
                [word, word],
                [noise],
                [full],
                [words[0] if words else 0],
                *[[flipped]] * 4,
            ]
            words[place : place + 1] = choices[rng.integers(len(choices))]
        capacity, wanted = int(rng.integers(5)), documented(words, frame, window, has_boxes)
        core = detector(frame, window, has_boxes)
        status, found, _ = decode(library, core, words, capacity, at_end=case % 2)
        assert (status == Status.OK, found) == (wanted is not None, (wanted or [])[:capacity])
        outcomes[status] += 1
    assert outcomes[Status.OK] > 100 and outcomes[Status.BAD_PACKET] > 100


@pytest.mark.parametrize(
    ("changed", "status"),
    [
        (None, Status.OK),
        (0, Status.NOT_FOUND),
        (1, Status.WRONG_VERSION),
        (2, Status.WRONG_FEATURES),
        (3, Status.WRONG_MODEL),
        (4, Status.WRONG_SIZE),
        (5, Status.WRONG_MODEL),
    ],
)
def test_probing_mapped_memory_names_what_differs_and_writes_nothing(library, changed, status):
    values = [value + (n == changed) for n, value in enumerate([0x48414152, 1, 2, 3, 4, 5, 6, 7])]
    memory = (c_uint32 * 8)(*values)
    bus = library.haarware_mmio(addressof(memory))
    expected = Identity(2, 3, 4, 5)
    assert library.haarware_probe(byref(Detector()), byref(bus), byref(expected)) == status
    assert list(memory) == values


@needs_tool("nm")
@pytest.mark.parametrize(
    "target",
    [
        "riscv32-freestanding-none -mcpu=generic_rv32+m",
        "riscv64-freestanding-none",
        "thumb-freestanding-eabi -mcpu=cortex_m4",
    ],
)
def test_it_cross_compiles_without_warnings_or_libraries(folder, tmp_path, target):
    flags = ["-target", *target.split(), "-ffreestanding", "-fno-unwind-tables", "-Os", "-c"]
    for name in ("haarware.c", "haarware_decode.c", "example.c"):
        command = [*c_driver.ZIG_CC, *flags, *c_driver.STRICT, folder / name, "-o", f"{name}.o"]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True).stderr == b""
        needed = subprocess.check_output(["nm", "-u", f"{name}.o"], cwd=tmp_path, text=True)
        assert name == "example.c" or needed == ""


def test_the_example_follows_the_circuits_name(haarware, tmp_path):
    generate(SPOTS, (8, 8), tmp_path, registers=True, name="front_door")
    assert haarware("driver", tmp_path).status == 0
    assert re.search(r"= FRONT_DOOR_IDENTITY;", (tmp_path / "driver/example.c").read_text())
    c_driver.compile_driver(tmp_path / "driver")


def test_one_design_serves_for_a_second_driver_and_an_edited_example_stays(tmp_path):
    design = generate(SPOTS, (8, 8), tmp_path, registers=True)
    example = write_driver(design) / "example.c"
    example.write_text("mine")
    write_driver(design)
    assert example.read_text() == "mine"


def test_a_circuit_without_registers_gets_no_driver(haarware, hits_design):
    outcome = haarware("driver", hits_design.folder)
    assert outcome.status == 2 and "with --registers" in outcome.err
