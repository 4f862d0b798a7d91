"""nextpnr's names for clock nets, against a netlist with only what matters to them."""

import json

import pytest

from haarware.errors import CheckFailed
from haarware.hdl.synthesis.clocks import NeededClock, named_clocks

CAMERA, PLL = NeededClock(24, "pclk"), NeededClock(75, "CLKOP", "pll")


@pytest.fixture
def folder(tmp_path):
    nets = {"pclk": [2], "pclk_buffered": [3], "pll.clocks": [4, 5], "core.clk": [4], "aclk": [6]}
    module = {
        "ports": {"pclk": {"bits": [2]}},
        "cells": {
            "pad": {"type": "IBUF", "connections": {"I": [2], "O": [3]}},
            "pll": {"type": "EHXPLLL", "connections": {"CLKOP": [4], "CLKOS": [5]}},
        },
        "netnames": {name: {"bits": bits} for name, bits in nets.items()},
    }
    (tmp_path / "netlist.json").write_text(json.dumps({"modules": {"top": module}}))
    return tmp_path


@pytest.mark.parametrize("camera", ["pclk", "$glbnet$pclk$TRELLIS_IO_IN", "pclk_buffered"])
@pytest.mark.parametrize("core", ["$glbnet$core.clk", "pll.clocks[0]"])
@pytest.mark.parametrize("named", [{}, {"core": PLL}])
def test_a_clock_is_found_by_any_of_its_names(folder, camera, core, named):
    clocks = named_clocks(folder, "top", {camera: 20, core: 90}, 75, named | {"camera": CAMERA})
    assert clocks == {"core": (90, 75), "camera": (20, 24)}
    assert clocks["camera"].is_missed and not clocks["core"].is_missed


def test_the_slowest_of_the_rest_is_the_core(folder):
    assert named_clocks(folder, "top", {"aclk": 90, "other": 80}, 75, {}) == {"core": (80, 75)}


@pytest.mark.parametrize(
    ("timed", "needed"),
    [
        ([], {}),
        (["aclk"], {"camera": CAMERA}),
        (["pclk"], {"camera": CAMERA}),
        (["pll.clocks[1]"], {"core": PLL}),
        (["core.clk", "aclk"], {"core": PLL}),
    ],
)
def test_a_clock_that_was_not_timed_or_not_expected_fails_the_build(folder, timed, needed):
    with pytest.raises(CheckFailed, match="which are not the clocks"):
        named_clocks(folder, "top", dict.fromkeys(timed, 100), 75, needed)
