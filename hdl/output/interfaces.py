"""The attributes by which Vivado's block design groups a module's ports into buses."""

import re
from collections.abc import Collection

_STREAM = re.compile(r"([sm]_axis_\w+)_(t[a-z]+)")
_LITE = re.compile(r"(s_axi)_([a-z]+)")


def port_attributes(port: str, ports: Collection[str]) -> dict[str, str]:
    """The attributes of one of a top level's `ports`. One of no known bus gets none."""
    if stream := _STREAM.fullmatch(port):
        return _attributes("interface:axis", stream[1], stream[2].upper())
    if lite := _LITE.fullmatch(port):
        protocol = "PROTOCOL AXI4LITE" if lite[2] == "awaddr" else ""
        return _attributes("interface:aximm", lite[1], lite[2].upper(), protocol)
    if port == "aclk":
        matches = (_STREAM.fullmatch(name) or _LITE.fullmatch(name) for name in ports)
        buses = dict.fromkeys(bus[1] for bus in matches if bus and f"{bus[1]}_aclk" not in ports)
        clocked = f"ASSOCIATED_BUSIF {':'.join(buses)}, ASSOCIATED_RESET aresetn"
        return _attributes("signal:clock", port, "CLK", clocked)
    if port.endswith("_aclk"):
        clocked = f"ASSOCIATED_BUSIF {port.removesuffix('_aclk')}"
        return _attributes("signal:clock", port, "CLK", clocked)
    if port == "aresetn":
        return _attributes("signal:reset", port, "RST", "POLARITY ACTIVE_LOW")
    if port == "irq":
        return _attributes("signal:interrupt", port, "INTERRUPT", "SENSITIVITY LEVEL_HIGH")
    return {}


def _attributes(kind: str, bus: str, signal: str, parameters: str = "") -> dict[str, str]:
    info = {"X_INTERFACE_INFO": f"xilinx.com:{kind}:1.0 {bus} {signal}"}
    return info | ({"X_INTERFACE_PARAMETER": parameters} if parameters else {})
