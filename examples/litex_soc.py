"""Put a detector into a LiteX system-on-chip, and write the system's Verilog.

uv run haarware generate face --size 640x480 --boxes --registers --out detector
uv run python examples/litex_soc.py detector soc.v

The registers join the main bus, and the two streams come out as pins. On a board, use its
platform and LiteX's `Builder`, and connect `sink` to a camera and `source` to a DMA writer.
"""

import sys

from litex.build.generic_platform import Pins, Subsignal
from litex.build.io import CRG
from litex.build.sim import SimPlatform
from litex.gen import LiteXModule
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCMini
from litex.soc.interconnect import axi, stream
from migen import ClockSignal, Instance, ResetSignal, Signal

from haarware.hdl.output.design import open_design

REGISTERS = SoCRegion(origin=0x8000_0000, size=0x1000, cached=False)


class Detector(LiteXModule):
    """A folder generated with `--registers`, for grey video at one pixel a clock.

    `sink.first` marks a frame's first pixel, and `sink.last` each line's last.
    """

    def __init__(self, platform, folder):
        design = open_design(folder)
        platform.add_source(str(design.verilog_path))
        self.sink = sink = stream.Endpoint([("data", 8)])
        self.source = source = stream.Endpoint([("data", 64)])
        self.bus = bus = axi.AXILiteInterface(data_width=32, address_width=32)
        self.irq = Signal(name="irq")
        self.specials += Instance(
            design.report.module,
            i_aclk=ClockSignal(),
            i_aresetn=~ResetSignal(),
            o_irq=self.irq,
            i_s_axis_video_tdata=sink.data,
            i_s_axis_video_tuser=sink.first,
            i_s_axis_video_tlast=sink.last,
            i_s_axis_video_tvalid=sink.valid,
            o_s_axis_video_tready=sink.ready,
            o_m_axis_hits_tdata=source.data,
            o_m_axis_hits_tlast=source.last,
            o_m_axis_hits_tvalid=source.valid,
            i_m_axis_hits_tready=source.ready,
            i_s_axi_awaddr=bus.aw.addr[:12],
            i_s_axi_awvalid=bus.aw.valid,
            o_s_axi_awready=bus.aw.ready,
            i_s_axi_wdata=bus.w.data,
            i_s_axi_wstrb=bus.w.strb,
            i_s_axi_wvalid=bus.w.valid,
            o_s_axi_wready=bus.w.ready,
            o_s_axi_bresp=bus.b.resp,
            o_s_axi_bvalid=bus.b.valid,
            i_s_axi_bready=bus.b.ready,
            i_s_axi_araddr=bus.ar.addr[:12],
            i_s_axi_arvalid=bus.ar.valid,
            o_s_axi_arready=bus.ar.ready,
            o_s_axi_rdata=bus.r.data,
            o_s_axi_rresp=bus.r.resp,
            o_s_axi_rvalid=bus.r.valid,
            i_s_axi_rready=bus.r.ready,
        )


def stream_pins(name, bits):
    widths = {"data": bits, "first": 1, "last": 1, "valid": 1, "ready": 1}
    return name, 0, *(Subsignal(signal, Pins(width)) for signal, width in widths.items())


PINS = [
    ("sys_clk", 0, Pins(1)),
    ("irq", 0, Pins(1)),
    ("serial", 0, Subsignal("tx", Pins(1)), Subsignal("rx", Pins(1))),
    stream_pins("video", 8),
    stream_pins("results", 64),
]


class System(SoCMini):
    """With no processor: a host reaches the bus over the serial pins, as `litex_server` does."""

    def __init__(self, folder):
        platform = SimPlatform("SIM", PINS)
        super().__init__(platform, clk_freq=100_000_000)
        self.crg = CRG(platform.request("sys_clk"))
        self.add_uartbone()
        self.detector = detector = Detector(platform, folder)
        self.bus.add_slave("detector", detector.bus, REGISTERS)

        video, results = platform.request("video"), platform.request("results")
        for name in ("data", "first", "last", "valid"):
            self.comb += getattr(detector.sink, name).eq(getattr(video, name))
            self.comb += getattr(results, name).eq(getattr(detector.source, name))
        self.comb += [
            video.ready.eq(detector.sink.ready),
            detector.source.ready.eq(results.ready),
            platform.request("irq").eq(detector.irq),
        ]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    system = System(sys.argv[1])
    system.finalize()
    system.platform.get_verilog(system, name="soc").write(sys.argv[2])
