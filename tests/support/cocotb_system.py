"""A system-on-chip in cocotb. Every channel of every port pauses at random.

Offsets and bits are spelled out here, from the docs, rather than taken from the register map.
"""

import json
import logging
import os
import random
import struct
from ctypes import CFUNCTYPE, POINTER, byref, c_size_t, c_uint64, c_void_p, cast
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiStreamBus,
    AxiStreamFrame,
    AxiStreamSink,
    AxiStreamSource,
)
from PIL import Image

from haarware.grouping import Box, group_hits
from haarware.results.drawing import draw_boxes
from support import c_driver, oracle
from support.spots import SPOTS, spotted

REPORT = json.loads((Path(os.environ["DESIGN"]) / "report.json").read_text())
WIDTH, HEIGHT = REPORT["frame"]
BOXES = REPORT["boxes"]
CONTROL, THRESHOLD, FRAMES, SKIPPED, RESULTS, CYCLES, FAULTS, IRQ_ENABLE, IRQ_STATUS = range(
    0x18, 0x3C, 4
)
PICTURES = [spotted(seed, WIDTH, HEIGHT, 2, colour=BOXES) for seed in range(3)]
HITS = [oracle.hits(SPOTS, np.asarray(Image.fromarray(p).convert("L"))) for p in PICTURES]
system_test = cocotb.test(timeout_time=80, timeout_unit="us")


def boxes(number, least=SPOTS.min_score):
    return group_hits(HITS[number], SPOTS.window, min_score=least)


def results(number, least=SPOTS.min_score * BOXES):
    """What the core should send for a picture, as sorted tuples."""
    wanted = boxes(number, least) if BOXES else [hit for hit in HITS[number] if hit[3] >= least]
    return sorted(map(tuple, wanted))


def lines(picture):
    return [(line[:, [1, 2, 0]] if BOXES else line).tobytes() for line in picture]


def pauses(seed):
    rng = random.Random(seed)
    while True:
        yield rng.random() < 0.35


class System:
    def __init__(self, dut):
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        self.dut, clocking = dut, (dut.aclk, dut.aresetn, False)
        cocotb.start_soon(Clock(dut.aclk, 10, "ns").start())
        self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), *clocking)
        self.camera = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis_video"), *clocking)
        self.dma = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis_hits"), *clocking)
        writer, reader = self.bus.write_if, self.bus.read_if
        channels = [writer.aw_channel, writer.w_channel, writer.b_channel, self.camera, self.dma]
        channels += [reader.ar_channel, reader.r_channel]
        if BOXES:
            self.screen = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis_video"), *clocking)
            channels.append(self.screen)
        for seed, channel in enumerate(channels):
            channel.set_pause_generator(pauses(seed))
        self.read, self.write = self.bus.read_dword, self.bus.write_dword

    async def reset(self):
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 2)
        self.dut.aresetn.value = 1
        return self

    def send(self, rows, start=True):
        for y, row in enumerate(rows):
            first = [int(start and y == 0)] * (3 if BOXES else 1)
            self.camera.send_nowait(AxiStreamFrame(row, tuser=[*first, 0]))

    async def words(self):
        return np.frombuffer((await self.dma.recv()).tdata, "<u8").tolist()

    async def packet(self):
        """The sorted results and the flags."""
        content = bytes((await self.dma.recv()).tdata)
        total, flags = struct.unpack("<II", content[-8:])
        if BOXES:
            found = list(struct.iter_unpack("<HHHHQ", content[:-8]))
        else:
            found = [(n, x, y, score) for x, y, score, n in struct.iter_unpack("<4H", content[:-8])]
        assert total == len(found)
        return sorted(found), flags

    async def expect_video(self, picture, drawn):
        if BOXES:
            for y, line in enumerate(lines(np.asarray(draw_boxes(picture, drawn)))):
                beats = await self.screen.recv(compact=False)
                assert bytes(beats.tdata) == line
                assert beats.tuser[::3] == [y == 0] + [0] * (WIDTH - 1)

    def driver_bus(self):
        read, write = resume(self.read), resume(self.write)
        return c_driver.Bus(
            c_driver.READ(lambda _, offset: read(offset)),
            c_driver.WRITE(lambda _, offset, value: write(offset, value)),
        )


@system_test
async def registers_describe_the_core_and_obey_strobes(dut):
    system = await System(dut).reset()
    constants = [0x48414152, 1, 0b111 * BOXES, int(REPORT["model_hash"], 16)]
    constants += [HEIGHT << 16 | WIDTH, 6 << 16 | 6]
    initial = [*constants, 1, SPOTS.min_score * BOXES, *[0] * 9]
    assert await system.bus.read_dwords(0, 17) == initial
    # Reads overlap the writes, which reach no register that may not be written.
    writes = cocotb.start_soon(system.bus.write_dwords(0, [0xFFFFFFFF] * 17))
    assert await system.bus.read_dwords(0, 6) == constants
    await writes
    assert await system.bus.read_dwords(0, 17) == [*initial[:7], 2**32 - 1, *[0] * 5, 3, 0, 0, 0]
    await system.bus.write(THRESHOLD + 1, b"\x12\x34")
    await system.write(0x800 + THRESHOLD, 0)
    assert (await system.read(THRESHOLD), await system.read(0x800)) == (0xFF3412FF, 0)


@system_test
async def frames_run_back_to_back_with_the_last_boxes_drawn(dut):
    system = await System(dut).reset()
    for picture in PICTURES:
        system.send(lines(picture))
    for number, picture in enumerate(PICTURES):
        assert results(number)
        assert await system.packet() == (results(number), 0)
        await system.expect_video(picture, boxes(number - 1) if number else [])
    await ClockCycles(dut.aclk, 100)
    assert await system.bus.read_dwords(FRAMES, 3) == [3, 0, len(results(2))]
    assert WIDTH * HEIGHT < await system.read(CYCLES) < 3000
    assert system.dma.empty() and not dut.irq.value


@system_test
async def enable_and_threshold_apply_to_whole_frames(dut):
    system = await System(dut).reset()
    least = max(result[-1] for result in results(0))
    assert 0 < len(results(0, least)) < len(results(0, 0))
    await system.write(THRESHOLD, least)
    system.send(lines(PICTURES[0]))
    await ClockCycles(dut.aclk, 40)
    await system.write(CONTROL, 0)
    system.send(lines(PICTURES[1]))
    await RisingEdge(dut.m_axis_hits_tvalid)
    await system.write(THRESHOLD, 0)
    assert await system.packet() == (results(0, least), 0)
    while not await system.read(SKIPPED):
        pass
    await system.write(CONTROL, 1)
    system.send(lines(PICTURES[0]))
    assert await system.packet() == (results(0, 0), 0)
    for number, drawn in ((0, []), (1, boxes(0, least)), (0, [])):
        await system.expect_video(PICTURES[number], drawn)
    await ClockCycles(dut.aclk, 5)
    assert await system.bus.read_dwords(FRAMES, 2) == [2, 1]


@system_test
async def faults_stick_and_interrupt_and_the_next_frame_is_exact(dut):
    system = await System(dut).reset()
    await system.write(IRQ_ENABLE, 2)
    good = lines(PICTURES[0])
    broken = [good[0], good[1][: len(good[1]) // 2], good[2] * 2]
    system.send(good[:2], start=False)
    system.send(broken)
    system.send(good)
    system.send(lines(PICTURES[1]))
    assert await system.packet() == ([], 0b111)
    assert await system.packet() == (results(0), 0)
    if BOXES:
        for line in [*good[:2], *broken]:
            assert bytes((await system.screen.recv()).tdata) == line
    await system.expect_video(PICTURES[0], [])
    await system.expect_video(PICTURES[1], boxes(0))
    await system.packet()
    await system.write(FAULTS, 0b010)
    assert (await system.read(FAULTS), await system.read(IRQ_STATUS)) == (0b101, 3)
    assert dut.irq.value
    await system.write(IRQ_STATUS, 2)
    assert (await system.read(IRQ_STATUS), dut.irq.value) == (1, 0)

    # A frame that is cut short ends even if the next is skipped.
    system.send(good[:2])
    await system.camera.wait()
    await system.write(CONTROL, 0)
    system.send(good[:1])
    assert await system.packet() == ([], 0b1000)


@system_test
async def the_driver_refuses_probes_configures_and_decodes(dut):
    system = await System(dut).reset()
    library = c_driver.load_driver(os.environ["DRIVER"])
    detector, bus = c_driver.Detector(), system.driver_bus()

    async def call(name, *arguments):
        function = getattr(library, f"haarware_{name}")
        return await bridge(lambda: function(byref(detector), *map(byref, arguments)))()

    right = [0b111 * BOXES, int(REPORT["model_hash"], 16), HEIGHT << 16 | WIDTH, 6 << 16 | 6]
    other = c_driver.Identity(right[0], right[1] ^ 1, *right[2:])
    assert await call("probe", bus, other) == c_driver.Status.WRONG_MODEL
    assert await call("probe", bus, c_driver.Identity(*right)) == c_driver.Status.OK
    await call("stop")
    system.send(lines(PICTURES[1])[:2])
    await system.camera.wait()
    least = boxes(0)[0].score
    await call("start", c_driver.Config(least, 1))
    system.send(lines(PICTURES[0]))
    await RisingEdge(dut.irq)
    assert (await call("take_events"), await call("take_faults"), dut.irq.value) == (1, 0, 0)
    status, found, _ = c_driver.decode(library, detector, await system.words())
    assert (status, found) == (c_driver.Status.OK, boxes(0, least))
    frame = c_driver.Frame((c_driver.Box * 64)(), 64)
    statuses = [c_driver.Status.OK, c_driver.Status.NO_FRAME] * BOXES
    for status in statuses or [c_driver.Status.WRONG_FEATURES]:
        assert await call("read_boxes", frame) == status
        kept = [box.values()[:5] for box in frame.boxes[: frame.count]]
        assert kept == (found if status == c_driver.Status.OK else [])
    await call("read_counters", counters := c_driver.Counters())
    assert counters.values()[:3] == (1, 1, len(results(0, least * BOXES)))


@system_test
async def the_example_shows_each_frames_boxes(dut):
    system = await System(dut).reset()
    library, shown, waiting = c_driver.load_driver(os.environ["DRIVER"]), [], PICTURES[:2]

    @resume
    async def next_words():
        system.send(lines(waiting.pop(0)))
        return await system.words()

    @CFUNCTYPE(c_size_t, POINTER(c_uint64), c_size_t)
    def receive(words, capacity):
        received = next_words() if waiting else []
        for index, word in enumerate(received):
            words[index] = word
        return len(received)

    @CFUNCTYPE(None, POINTER(c_driver.Box), c_size_t)
    def show(found, total):
        shown.append([Box(*box.values()[:5]) for box in found[:total]])

    bus, theirs = system.driver_bus(), c_driver.Bus.in_dll(library, "the_bus")
    theirs.read, theirs.write = bus.read, bus.write
    for name, function in (("the_receiver", receive), ("the_screen", show)):
        c_void_p.in_dll(library, name).value = cast(function, c_void_p).value
    assert await bridge(lambda: library.example())() == 0
    assert shown == [boxes(0), boxes(1)]
    assert await system.read(CONTROL) == 0
