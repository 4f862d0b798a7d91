"""A top level that resets a detector by itself, for runs that never reset it again.

Verilator works out all that depends on an input after every edge of any port, and the next value
of most registers depends on the reset. From a register, that is done once a cycle, not three times.
"""

from amaranth import Shape
from amaranth.lib import wiring

from haarware.hdl.system.options import Options
from haarware.hdl.system.top import detector_ports

_TEMPLATE = """
module {top}({declarations});
  reg running = 0;
  always @(posedge aclk) running <= 1;
  {detector} detector({connections});
endmodule
"""


def with_power_on_reset(verilog: bytes, options: Options, top: str) -> bytes:
    """`top` has the detector's ports, but ignores `aresetn`. It resets in the first cycle."""
    ports = detector_ports(options)
    declarations = (
        f"{'input' if port.flow is wiring.In else 'output'}"
        f" [{Shape.cast(port.shape).width - 1}:0] {name}"
        for name, port in ports.items()
    )
    connections = (f".{name}({'running' if name == 'aresetn' else name})" for name in ports)
    wrapper = _TEMPLATE.format(
        top=top,
        detector=options.name,
        declarations=", ".join(declarations),
        connections=", ".join(connections),
    )
    return verilog + wrapper.encode()
