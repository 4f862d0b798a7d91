"""Runs support/cocotb_system.py: another simulator and others' bus models, with the C driver."""

from pathlib import Path

import pytest

from haarware.firmware.driver import write_driver
from support.c_driver import compile_driver
from support.needs import needs_tool


@needs_tool("iverilog")
@needs_tool("cc")
@pytest.mark.parametrize("kind", ["hits", "boxes"])
def test_streams_registers_and_driver_under_cocotb(small_designs, kind, tmp_path, monkeypatch):
    tools = pytest.importorskip("cocotb_tools.runner", reason="cocotb needs Python 3.14 or older")
    design, runner = small_designs[kind], tools.get_runner("icarus")
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    top = {"hdl_toplevel": design.report.module, "build_dir": tmp_path}
    runner.build(sources=[design.verilog_path], timescale=("1ns", "1ns"), **top)
    environment = {
        "DESIGN": str(design.folder),
        "DRIVER": str(compile_driver(write_driver(design.folder))),
        "COCOTB_LOG_LEVEL": "WARNING",
    }
    results = runner.test(test_module="support.cocotb_system", extra_env=environment, **top)
    assert tools.get_results(results) == (6, 0)
