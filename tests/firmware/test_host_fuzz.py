"""The host against a board written from docs/boards.md, on a mock port with a mock clock."""

import random
import struct
import zlib
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from haarware.errors import InputError
from haarware.firmware.detector import BoardDetector
from haarware.firmware.link import host
from haarware.firmware.link.host import Link
from haarware.firmware.link.packets import Packet, Unframer
from haarware.firmware.link.port import LinkError
from haarware.geometry import Size
from haarware.hdl.detector.compact.capacity import Capacity
from haarware.hdl.system.slot import ModelSlot
from haarware.model.file import model_hash
from support.spots import SPOTS

WIDTH, HEIGHT = 64, 48


def identity(width=WIDTH, height=HEIGHT, capacity=0):
    return struct.pack("<BIIHHHHII", 1, 0, model_hash(SPOTS), width, height, 0, 0, capacity, 0)


def digest(pixels):
    """Enough words for their numbers to wrap, each of which depends on every pixel."""
    return [*(zlib.crc32(pixels, n) for n in range(300)), 300]


class MockPort:
    """`damage` maps each write, and each packet of the board's, to what arrives.

    A read takes 10 ms, in which `pace` bytes go each way.
    """

    def __init__(self, identity, answer, damage=lambda framed: framed, pace=3000):
        self.identity, self.answer, self.damage, self.pace = identity, answer, damage, pace
        self.now, self.waiting, self.written, self.unframer = 0.0, b"", b"", Unframer()
        self.reset()

    def reset(self, tag=bytes(4)):
        self.tag, self.blocks, self.words_sent = tag, [], 0

    def send(self, kind, payload):
        self.waiting += self.damage(Packet(kind, self.words_sent, payload).framed())

    def write(self, data):
        self.written += self.damage(data)

    def _run_board(self):
        data, self.written = self.written[: self.pace], self.written[self.pace :]
        for kind, number, payload in self.unframer.feed(data):
            if kind in (1, 8) and len(payload) == 4:
                self.reset(payload)
                self.loading = kind == 8
                self.send(4, payload + self.identify())
            elif (kind, number, len(payload)) == (2, len(self.blocks), 256) and any(self.tag):
                self.blocks.append(payload)
                self.take(b"".join(self.blocks))
            self.send(5, self.tag + bytes([len(self.blocks)] * 2 + [0, 0]))

    def identify(self):
        return self.identity

    def take(self, content):
        if len(content) == WIDTH * HEIGHT:
            words = self.answer(content)
            for self.words_sent, word in enumerate(words):
                self.send(6 + (self.words_sent == len(words) - 1), struct.pack("<Q", word))
            self.words_sent += 1

    @property
    def in_waiting(self):
        return min(len(self.waiting), self.pace)

    def read(self, count):
        self.now += 0.01
        self._run_board()
        assert self.now < 60, "the host hangs"
        data, self.waiting = self.waiting[:count], self.waiting[count:]
        return data

    def close(self):
        pass


CAPACITY = Capacity(Size(WIDTH, HEIGHT))
# Where an image's model words begin, after its header and its program.
MODEL_START, MODEL_WORDS = 16 + 4 * CAPACITY.program_words, 160


class LoadablePort(MockPort):
    """Its words depend on all of the program and the model words that it holds."""

    SLOT = ModelSlot(CAPACITY).pack()

    def __init__(self, damage=lambda framed: framed):
        super().__init__(identity() + self.SLOT, self.scan, damage)
        self.model = b""
        self.power_up()

    def power_up(self):
        self.reset()
        self.load(image_of(model=0, program=0))

    def load(self, content):
        end = MODEL_START + 4 * int.from_bytes(content[12:16], "little")
        self.image, written = content[: end + 4], content[MODEL_START:end]
        self.model = (written + self.model[len(written) :])[: 4 * MODEL_WORDS]
        self.whole = self.image == sealed(content[:end])

    def identify(self):
        return self.identity + struct.pack("<?4sHH", self.whole, self.image[-4:], WIDTH, HEIGHT)

    def take(self, content):
        (self.load if self.loading else super().take)(content)

    def scan(self, pixels):
        held = self.image[16:MODEL_START] + self.model
        return digest(held + pixels) if self.whole else [1 << 39]


def sealed(content):
    """The CRC starts from the capacity's checksum, and is not inverted."""
    inverted = zlib.crc32(content, zlib.crc32(CAPACITY.pack()) ^ 0xFFFFFFFF)
    return content + struct.pack("<I", inverted ^ 0xFFFFFFFF)


def image_of(*, model, program):
    """Each number stands for some random words."""
    header = struct.pack("<I4HI", model, WIDTH, HEIGHT, 6, 6, MODEL_WORDS)
    instructions = random.Random(f"program {program}").randbytes(MODEL_START - len(header))
    return sealed(header + instructions + random.Random(model).randbytes(4 * MODEL_WORDS))


def words_for(image, pixels):
    return digest(image[16:-4] + pixels)


@pytest.fixture
def plug(monkeypatch, seeded_tags):
    def plug(port):
        monkeypatch.setattr(host, "open_port", lambda *_, **__: port)
        monkeypatch.setattr(host, "time", SimpleNamespace(monotonic=lambda: port.now))
        return "mock"

    return plug


def test_a_bad_line_gives_the_right_words_or_an_error(plug):
    rng, outcomes, earlier = random.Random(0), Counter(), [b""]

    def damage(framed):
        nonlocal lost
        if lost:
            lost -= 1
            return b""
        if rng.random() > rate:
            return framed
        start, kind = rng.randrange(len(framed)), rng.randrange(12)
        if kind == 0:
            port.reset()
        lost = rng.choice([1, 255, 256, 257]) * (kind == 1)
        if kind == 2:
            return framed * 2
        if kind == 3:
            return Packet(rng.randrange(8, 256), framed[1], rng.randbytes(8)).framed()
        return framed[:start] + rng.randbytes(rng.randrange(3)) + framed[start + rng.randrange(3) :]

    for _ in range(200):
        rate, lost = rng.choice([0.001, 0.003, 0.01, 0.2]), 0
        port, pixels = MockPort(identity(), digest, damage), rng.randbytes(WIDTH * HEIGHT)
        port.waiting = earlier[-1]  # What the last host left unread.
        try:
            with Link(plug(port)) as link:
                words = link.run(np.frombuffer(pixels, np.uint8).reshape(HEIGHT, WIDTH))
        except (InputError, LinkError):
            outcomes["error"] += 1
        else:
            assert words.tolist() == digest(pixels)
            outcomes["repaired" if link.repeats else "clean"] += 1
        earlier.append(port.waiting)
    assert min(outcomes[name] for name in ("error", "repaired", "clean")) > 15


@pytest.mark.parametrize("pace", [115, 12, 8, 4])
def test_a_slow_board_is_not_flooded_with_repeats(plug, pace):
    """The first is 115,200 baud; the others are virtual boards on a slow simulator."""
    frame = np.zeros((HEIGHT, WIDTH), np.uint8)
    with Link(plug(MockPort(identity(), digest, pace=pace))) as link:
        assert (link.run(frame).tolist(), link.repeats) == (digest(frame.tobytes()), 0)


@pytest.mark.parametrize("sends_boxes", [False, True])
def test_a_board_that_talks_nonsense_gives_an_error_or_boxes_in_the_picture(plug, sends_boxes):
    rng, outcomes, picture = random.Random(1), Counter(), np.zeros((HEIGHT, WIDTH), np.uint8)

    def field(usual):
        return rng.choice([0, 64, 256, 0xFFFF]) if rng.random() < 0.05 else usual

    def word(*usual):
        return int.from_bytes(struct.pack("<4H", *map(field, usual)), "little")

    def nonsense(_):
        count = rng.randrange(4)
        each = [(9, 9, 6, 6), (20, 0, 0, 0)] if sends_boxes else [(9, 9, 20, 1)]
        words[:] = [*(word(*usual) for usual in each * count), word(count, 0, 0, 0)]
        return words

    for _ in range(400):
        words = []
        port = MockPort(identity(field(WIDTH), field(HEIGHT), 64 * sends_boxes), nonsense)
        try:
            with BoardDetector(SPOTS, plug(port)) as board:
                hits = board.hits(picture)
        except (InputError, LinkError):
            outcomes["error"] += 1
            continue
        assert sends_boxes or len(hits) == len(words) - 1
        for x, y, width, height, _ in board.group(hits):
            assert 0 <= x < x + width <= WIDTH and 0 <= y < y + height <= HEIGHT
            outcomes["box"] += 1
    assert min(outcomes["error"], outcomes["box"]) > 50


def test_loads_on_a_bad_line_give_the_right_models_words_or_an_error(plug):
    rng, outcomes = random.Random(2), Counter()

    def damage(framed):
        if rng.random() > rate:
            return framed
        start, kind = rng.randrange(len(framed)), rng.randrange(8)
        if kind < 2:
            (port.reset, port.power_up)[kind]()
        if kind == 2 and port.blocks and port.loading:  # An upset that the link cannot see.
            port.blocks[0] = rng.randbytes(256)
        return framed[:start] + rng.randbytes(rng.randrange(3)) + framed[start + rng.randrange(3) :]

    port = LoadablePort(damage)
    images = [image_of(model=model, program=program) for model in (1, 2) for program in (1, 2)]
    for _ in range(200):
        rate, port.now = rng.choice([0.001, 0.003, 0.01, 0.2]), 0
        try:
            with Link(plug(port)) as link:
                for image in rng.choices(images, k=3):
                    loads, pixels = link.loads, rng.randbytes(WIDTH * HEIGHT)
                    words = link.run(np.frombuffer(pixels, np.uint8).reshape(HEIGHT, WIDTH), image)
                    assert words.tolist() == words_for(image, pixels)
                    sent = "short" if len(port.image) < len(image) else "full"
                    outcomes[bool(link.repeats), sent if link.loads > loads else "nothing"] += 1
        except (InputError, LinkError):
            outcomes["error"] += 1
    assert len(outcomes) == 7 and min(outcomes.values()) > 5


def test_a_board_that_loses_power_just_before_a_load_gets_the_whole_model(plug):
    def power_cut_before_a_load(framed):
        if any(packet.kind == 8 for packet in Unframer().feed(framed)):
            port.power_up()
        return framed

    port, frame = LoadablePort(power_cut_before_a_load), np.zeros((HEIGHT, WIDTH), np.uint8)
    with Link(plug(port)) as link:
        for program in 1, 2:
            image = image_of(model=1, program=program)
            assert link.run(frame, image).tolist() == words_for(image, frame.tobytes())


def test_a_board_that_states_a_nonsensical_capacity_gives_an_error_or_an_image(plug):
    rng, outcomes = random.Random(3), Counter()
    for _ in range(300):
        port = LoadablePort()
        slot = bytearray(port.SLOT)
        for _ in range(rng.randrange(1, 3)):
            slot[rng.randrange(len(slot))] = rng.choice([0, 1, 2, 8, 64, 255, rng.randrange(256)])
        port.identity = identity() + slot[: rng.choice([None] * 9 + [rng.randrange(1, len(slot))])]
        try:
            BoardDetector(SPOTS, plug(port)).close()
        except InputError as error:
            outcomes["another version" in str(error)] += 1
        else:
            outcomes["taken"] += 1
    assert len(outcomes) == 3 and min(outcomes.values()) > 10


@pytest.mark.parametrize(("seconds", "answers"), [(20, True), (50, False)])
def test_a_compact_core_gets_long_to_scan_but_not_for_ever(plug, monkeypatch, seconds, answers):
    monkeypatch.setattr(host, "SCAN_PATIENCE", 30)
    port, frame = LoadablePort(), np.zeros((HEIGHT, WIDTH), np.uint8)
    finish, read = port.take, port.read
    port.take = lambda content: None

    def slowly(count):
        if port.now > seconds and not port.words_sent:
            finish(b"".join(port.blocks))
        return read(count)

    port.read = slowly
    with Link(plug(port)) as link, nullcontext() if answers else pytest.raises(LinkError):
        assert link.run(frame).tolist() == words_for(port.image, frame.tobytes())
