"""A processor reads boxes over the bus, while the output's words go by."""

import numpy as np
from amaranth.sim import Simulator

from haarware.hdl.video.control import Control
from haarware.hdl.video.register_map import MAILBOX_BOXES, MAILBOX_OFFSET, REGISTERS

OFFSETS = {register.name: register.offset for register in REGISTERS}


def test_the_mailbox_holds_one_whole_frame_until_it_is_cleared():
    control, rng = Control({}, boxes=True), np.random.default_rng(0)
    bus = control.registers

    def frame(count):
        return rng.integers(0, 2**64, 2 * count, np.uint64)

    async def send(ctx, words, end=None):
        for word, last in [*((int(word), 0) for word in words), *[(end, 1)] * (end is not None)]:
            ctx.set(control.output, {"data": word, "last": last})
            for sent in (1, 0):
                ctx.set(control.sent, sent)
                await ctx.tick()

    async def read(ctx, offset):
        ctx.set(bus.araddr, offset)
        ctx.set(bus.arvalid, 1)
        await ctx.tick().until(bus.arready)
        ctx.set(bus.arvalid, 0)
        (value,) = await ctx.tick().sample(bus.rdata).until(bus.rvalid)
        return value

    async def clear(ctx):
        for signal, value in ((bus.awaddr, OFFSETS["mailbox_status"]), (bus.wdata, 1)):
            ctx.set(signal, value)
        for valid in (1, 0):
            ctx.set(bus.awvalid, valid)
            ctx.set(bus.wvalid, valid)
            await ctx.tick().until(bus.awready if valid else bus.bvalid)

    async def expect(ctx, words, flags):
        state = [await read(ctx, OFFSETS[f"mailbox_{n}"]) for n in ("status", "count", "flags")]
        assert state == [1, len(words) // 2, flags]
        halves = [*words.astype("<u8").view("<u4").tolist(), 0, 0, 0, 0][: 4 * MAILBOX_BOXES]
        assert [await read(ctx, MAILBOX_OFFSET + 4 * n) for n in range(len(halves))] == halves

    async def bench(ctx):
        for signal, value in ((bus.rready, 1), (bus.bready, 1), (bus.wstrb, 15)):
            ctx.set(signal, value)
        first, crowd, last = frame(3), frame(MAILBOX_BOXES + 2), frame(1)
        await send(ctx, first, 3 | 16 << 32)
        await send(ctx, frame(5), 5)
        await expect(ctx, first, 16)

        # A frame that has begun by the time of the clear is not stored.
        await send(ctx, frame(1))
        await clear(ctx)
        await send(ctx, frame(1), 2)
        assert await read(ctx, OFFSETS["mailbox_status"]) == 0
        assert await read(ctx, MAILBOX_OFFSET) == 0

        for words in (crowd, frame(0), last):
            await send(ctx, words, len(words) // 2)
            await expect(ctx, words, 0)
            await clear(ctx)

    simulator = Simulator(control)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
