"""The Verilog as a reviewer reads it, and the files that constrain it."""

import gc
import re
import subprocess
from importlib.metadata import version

import pytest
from amaranth import Module
from amaranth.lib import memory, wiring

import haarware
from haarware.hdl.output.verilog import to_verilog
from haarware.hdl.output.wire_names import declared_names, is_numbered, with_named_wires
from support.needs import needs_tool
from support.spots import SPOTS


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    camera = {"clock_mhz": 25, "total": (32, 24), "buffer_depth": 4096}
    options = {"camera": camera, "clock_mhz": 80, "overlay": True, "registers": True, "unrolled": 1}
    return haarware.generate(SPOTS, (24, 16), tmp_path_factory.mktemp("v"), name="core", **options)


@pytest.fixture(scope="module")
def text(design):
    return design.verilog_path.read_text()


def test_the_header_gives_the_version_the_model_and_the_options(design, text):
    header, _ = text.split("`timescale 1ns / 1ps\n")
    assert all(line.startswith("//") for line in header.splitlines())
    for fact in (version("haarware"), design.report.model_hash, "24x16", "overlay: True"):
        assert fact in header


def test_no_name_is_a_bare_number_or_escaped_and_no_ram_is_filled(text):
    names = declared_names(text)
    assert len(names) > 1000
    assert [name for name in names if is_numbered(name) or "\\" in name] == []
    assert not re.search(r"(storage|words)\[\w+\] = ", text)


def test_a_wire_is_named_after_what_it_feeds_and_a_narrower_one_is_no_repeat():
    before = """\
module m(a, clk);
  input [3:0] a;
  wire [3:0] a;
  wire [3:0] _0_;
  wire [2:0] _1_;
  wire [3:0] _2_;
  wire [3:0] _3_;
  wire \\$4 ;
  wire total_sum;
  reg [3:0] total;
  assign _0_ = a;
  assign _1_ = _0_;
  assign _2_ = _1_ + 4'h1;
  assign _3_ = _2_ & _0_;
  assign \\$4  = 1'h0;
  always @(posedge clk)
    total <= _3_;
endmodule
"""
    assert re.findall(r"(?m)^ +(?:assign )?(\w+ <?= .*);", with_named_wires(before)) == [
        "total_value = a",
        "total_sum_2 = total_value + 4'h1",
        "total_next = total_sum_2 & a",
        "total <= total_next",
    ]


class Table(wiring.Component):
    WORDS = (*range(1, 9), *[0] * 5000, 7, *[3] * 9)
    address: wiring.In(13)
    word: wiring.Out(4)

    def elaborate(self, platform):
        m = Module()
        m.submodules.rom = rom = memory.Memory(shape=4, depth=len(self.WORDS), init=self.WORDS)
        port = rom.read_port(domain="comb")
        m.d.comb += [port.addr.eq(self.address), self.word.eq(port.data)]
        return m


@needs_tool("iverilog")
def test_a_run_of_equal_words_takes_two_lines_and_reads_back(tmp_path):
    verilog = to_verilog(Table(), "numbers")
    assert verilog.count("\n") < 50
    bench = f"""module bench; reg [12:0] a; wire [3:0] w; numbers n(a, w);
        initial for (a = 0; a < {len(Table.WORDS)}; a = a + 1) #1 $display("%0d", w); endmodule"""
    (tmp_path / "all.v").write_text(verilog + bench)
    subprocess.run(["iverilog", "-g2005", "all.v"], cwd=tmp_path, check=True)
    printed = subprocess.check_output(["vvp", "a.out"], cwd=tmp_path, text=True)
    assert tuple(map(int, printed.split())) == Table.WORDS


@needs_tool("verilator")
def test_it_lints_before_a_file_with_a_timescale(design, tmp_path):
    (tmp_path / "other.v").write_text("`timescale 1ns / 1ps\nmodule other; endmodule\n")
    files = design.folder / "lint.vlt", design.verilog_path, tmp_path / "other.v"
    lint = subprocess.run(
        ["verilator", "--lint-only", "--top", "core", *files], capture_output=True
    )
    assert (lint.returncode, lint.stderr) == (0, b"")


def test_every_port_tells_vivado_its_bus(text):
    top = text[text.index("module core(") :].split("endmodule")[0]
    ports = re.findall(r"(?m)((?:^  \(\*.*\n)*)^  (?:input|output) .*?(\w+);", top)
    said = {port: re.findall(r'"(.*)"', attributes) for attributes, port in ports}
    assert all(said.values()) and len(said) == 35
    assert said["m_axis_hits_tlast"] == ["xilinx.com:interface:axis:1.0 m_axis_hits TLAST"]
    assert said["s_axi_rdata"] == ["xilinx.com:interface:aximm:1.0 s_axi RDATA"]
    assert said["aclk"][1].startswith("ASSOCIATED_BUSIF m_axis_hits:m_axis_video:s_axi,")
    assert said["s_axis_video_aclk"][1] == "ASSOCIATED_BUSIF s_axis_video"


@needs_tool("tclsh")
@pytest.mark.parametrize("suffix", ["xdc", "sdc"])
def test_each_synchroniser_is_marked_and_constrained(design, text, suffix):
    # Each of the tool's commands stands for its own words.
    script = "proc unknown args {if {[string match set_* $args]} {puts $args}; join $args}\n"
    script += (design.folder / f"core.{suffix}").read_text()
    ran = subprocess.run(["tclsh"], input=script, capture_output=True, text=True)
    assert ran.stderr == ""
    modules = re.findall(r"(?ms)^module core__(\w+)\((.*?)^endmodule", text)
    marked = {name: body for name, body in modules if body.count('ASYNC_REG = "TRUE"') >= 2}
    assert len(marked) == 8
    for name, body in marked.items():
        path = r"[/|*]+".join(name.split("__"))
        rule = "set_false_path" if ", posedge" in body else r"set_max_delay(?=.* 12\.5$)"
        assert re.search(rf"(?m)^{rule} .*{path}[/|]stage", ran.stdout), name
    assert "set_clock_groups" not in ran.stdout


def test_a_failed_elaboration_leaves_garbage_collection_on():
    class Broken(wiring.Component):
        def elaborate(self, platform):
            raise ValueError("broken")

    with pytest.raises(ValueError, match="broken"):
        to_verilog(Broken({}), "broken")
    assert gc.isenabled()
