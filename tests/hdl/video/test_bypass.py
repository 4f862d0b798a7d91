"""A camera's video, through a whole detector whose core is stuck."""

import numpy as np
from amaranth import ClockDomain, ClockSignal, Module
from amaranth.sim import Simulator

from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.system.top import DetectorTop
from support.spots import SPOTS, spotted

WIDTH, HEIGHT, LINE, FRAMES = 12, 10, 14, 5
CORE_NS, CAMERA_NS = 10, 17


def test_video_is_whole_and_its_delay_fixed_while_no_result_is_taken():
    camera = {"clock_mhz": 59, "total": (LINE, HEIGHT), "buffer_depth": 16}
    options = Options(frame=(WIDTH, HEIGHT), camera=camera, overlay=True, max_hits=64)
    m, top = Module(), DetectorTop(Plan(SPOTS, options))
    m.submodules.top = top
    m.domains += [ClockDomain("core"), ClockDomain("camera")]
    m.d.comb += [top.aclk.eq(ClockSignal("core")), top.s_axis_video_aclk.eq(ClockSignal("camera"))]
    frames = np.array([spotted(n, WIDTH, HEIGHT, 1) for n in range(FRAMES)])
    sent_at, shown, shown_at = [], [], []

    async def source(ctx):
        await ctx.tick("camera").repeat(10)
        for cycle in range(FRAMES * HEIGHT * LINE):
            line, x = divmod(cycle, LINE)
            ctx.set(top.s_axis_video_tvalid, x < WIDTH)
            if x < WIDTH:
                ctx.set(top.s_axis_video_tdata, int(frames.reshape(-1, WIDTH)[line, x]))
                ctx.set(top.s_axis_video_tuser, x == line % HEIGHT == 0)
                ctx.set(top.s_axis_video_tlast, x == WIDTH - 1)
                sent_at.append(cycle * CAMERA_NS)
            await ctx.tick("camera")

    async def screen(ctx):
        await ctx.tick("core").repeat(4)
        ctx.set(top.aresetn, 1)
        ctx.set(top.m_axis_video_tready, 1)
        ticks = ctx.tick("core").sample(top.m_axis_video_tvalid, top.m_axis_video_tdata)
        for cycle in range((FRAMES * HEIGHT + 3) * LINE * CAMERA_NS // CORE_NS):
            _, _, valid, pixel = await ticks
            if valid:
                shown.append(pixel)
                shown_at.append(cycle * CORE_NS)
        assert ctx.get(top.m_axis_hits_tvalid)

    simulator = Simulator(m)
    simulator.add_clock(CORE_NS * 1e-9, domain="core")
    simulator.add_clock(CAMERA_NS * 1e-9, domain="camera")
    simulator.add_testbench(source)
    simulator.add_testbench(screen)
    simulator.run()
    assert shown == frames.ravel().tolist()
    assert np.ptp(np.subtract(shown_at, sent_at)) <= CORE_NS
