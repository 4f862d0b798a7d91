"""The core inside other people's designs: as an Amaranth component, and in LiteX."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from amaranth import ClockDomain, ClockSignal, Fragment, Module, ResetSignal
from amaranth.sim import Simulator

import haarware
from haarware.hdl.lib.words import word_hits
from support import oracle
from support.needs import needs_tool
from support.spots import SPOTS, spotted


def test_the_component_finds_the_hits_inside_a_design_with_its_own_clock():
    picture, m, words = spotted(0, 8, 8, spots=1), Module(), []
    m.domains.sync = ClockDomain()
    m.submodules.detector = core = haarware.propose(SPOTS, (8, 8)).component()
    m.d.comb += [core.aclk.eq(ClockSignal()), core.aresetn.eq(~ResetSignal())]

    async def camera(context):
        context.set(core.s_axis_video_tvalid, 1)
        for number, pixel in enumerate(picture.flat):
            context.set(core.s_axis_video_tdata, int(pixel))
            context.set(core.s_axis_video_tuser, number == 0)
            context.set(core.s_axis_video_tlast, number % 8 == 7)
            await context.tick().until(core.s_axis_video_tready)
        context.set(core.s_axis_video_tvalid, 0)

    async def reader(context):
        context.set(core.m_axis_hits_tready, 1)
        for _ in range(500):
            *_, valid, word = await context.tick().sample(
                core.m_axis_hits_tvalid, core.m_axis_hits_tdata
            )
            words.extend([word] * valid)

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(camera)
    simulator.add_testbench(reader)
    simulator.run_until(600e-6)
    *hits, count = words
    found = word_hits(np.array(hits, np.uint64)).tolist()
    assert sorted(map(tuple, found)) == sorted(oracle.hits(SPOTS, picture))
    assert count == len(hits) > 0


def test_two_components_with_cameras_leave_their_parents_domains_alone():
    m, camera = Module(), {"clock_mhz": 1, "total": (10, 10)}
    own = {name: ClockDomain(name) for name in ("sync", "pixel")}
    m.domains += own.values()
    circuit = haarware.propose(SPOTS, (6, 6), camera=camera)
    for name in ("left", "right"):
        m.submodules[name] = core = circuit.component()
        m.d.comb += [core.aclk.eq(ClockSignal()), core.s_axis_video_aclk.eq(ClockSignal("pixel"))]
    domains = Fragment.get(m, None).prepare().fragment.domains
    assert {name: domains[name] for name in own} == own


@needs_tool("verilator")
def test_the_litex_example_elaborates_with_every_port_joined(tmp_path):
    design = haarware.generate(SPOTS, (16, 12), tmp_path / "core", boxes=True, registers=True)
    example = Path(__file__).parents[3] / "examples/litex_soc.py"
    command = [sys.executable, example, design.folder, "soc.v"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert "haarware_detector haarware_detector(" in (tmp_path / "soc.v").read_text()
    # A missing or unknown port is still an error. The two waivers are for LiteX's own style.
    command = ["verilator", "--lint-only", "-Wno-COMBDLY", "-Wno-CASEINCOMPLETE", "--top", "soc"]
    sources = design.folder / "lint.vlt", design.verilog_path, "soc.v"
    lint = subprocess.run([*command, *sources], cwd=tmp_path, capture_output=True, text=True)
    assert (lint.returncode, lint.stderr) == (0, "")
