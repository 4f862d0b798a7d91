"""Moves a Gowin netlist's delay lines from flip-flops into LUT RAM.

The pipelines spend flip-flops freely. A Gowin has fewer of them than LUTs, and nextpnr cannot
place one that is nearly full. This works on Yosys's JSON, where a net is a number.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from haarware.hdl.synthesis.yosys import NETLIST
from haarware.hdl.targets.devices import Resources

Cell = dict[str, Any]

RAM_BITS = ADDRESS_BITS = 4
# A RAM takes the room of six flip-flops, and its addresses repeat every 15 cycles.
SHORTEST, LONGEST = 3, 14


def fold_netlist(folder: Path, top: str, used: Resources) -> Resources:
    """Rewrite the netlist that `synthesise` left in `folder`, and correct its count."""
    netlist = json.loads((folder / NETLIST).read_text())
    saved = fold_delay_lines(netlist["modules"][top])
    (folder / NETLIST).write_text(json.dumps(netlist))
    return used._replace(flip_flops=used.flip_flops - saved)


def fold_delay_lines(module: dict[str, Any]) -> int:
    """Rewrite a module in place, and return how many flip-flops that saves.

    Each line keeps its last flip-flop. Its output is right from the 20th cycle after power-up.
    """
    cells = module["cells"]
    by_lag: dict[int, list[list[str]]] = defaultdict(list)
    for chain in _chains(module):
        for start in range(0, len(chain), LONGEST + 1):
            folded = chain[start : start + LONGEST + 1][:-1]
            by_lag[len(folded)].append(folded)
    rams = [
        lines[start : start + RAM_BITS]
        for lag, lines in by_lag.items()
        if lag >= SHORTEST
        for start in range(0, len(lines) - RAM_BITS + 1, RAM_BITS)
    ]
    if not rams:
        return 0

    clock = cells[rams[0][0][0]]["connections"]["CLK"]
    named = (bit for net in module["netnames"].values() for bit in net["bits"])
    nets = count(max(bit for bit in (*named, *_pins(module)) if isinstance(bit, int)) + 1)
    # The addresses are an LFSR's states, so the one of `lag` cycles ago is `lag` taps further on.
    feedback, *taps = (next(nets) for _ in range(1 + LONGEST + ADDRESS_BITS))
    cells["delay_feedback"] = _cell(
        "LUT2", "F", {"INIT": "1001"}, I0=taps[2:3], I1=taps[3:4], F=[feedback]
    )
    for number, (before, tap) in enumerate(zip([feedback, *taps], taps, strict=False)):
        cells[f"delay_tap{number}"] = _cell("DFF", "Q", {}, CLK=clock, D=[before], Q=[tap])
    for number, lines in enumerate(rams):
        lag = len(lines[0])
        removed = [[cells.pop(name)["connections"] for name in line] for line in lines]
        cells[f"delay_ram{number}"] = _cell(
            "RAM16SDP4",
            "DO",
            {f"INIT_{bit}": "0" * 16 for bit in range(RAM_BITS)},
            CLK=clock,
            WRE=["1"],
            WAD=taps[:ADDRESS_BITS],
            RAD=taps[lag : lag + ADDRESS_BITS],
            DI=[line[0]["D"][0] for line in removed],
            DO=[line[-1]["Q"][0] for line in removed],
        )
    return sum(len(line) for lines in rams for line in lines) - len(taps)


def _pins(module: dict[str, Any]) -> Iterator[int | str]:
    """Each net, once for every pin and port that it reaches."""
    for cell in module["cells"].values():
        for bits in cell["connections"].values():
            yield from bits
    for port in module["ports"].values():
        yield from port["bits"]


def _chains(module: dict[str, Any]) -> Iterator[list[str]]:
    """Runs of plain flip-flops on the main clock, in which each feeds only the next."""
    plain = {name: c["connections"] for name, c in module["cells"].items() if c["type"] == "DFF"}
    clocks = Counter(ports["CLK"][0] for ports in plain.values())
    main = max(clocks, key=clocks.__getitem__, default=None)
    plain = {name: ports for name, ports in plain.items() if ports["CLK"][0] == main}
    pins, fed_by = Counter(_pins(module)), {ports["D"][0]: name for name, ports in plain.items()}
    following = {
        name: fed_by[net]
        for name, ports in plain.items()
        if (net := ports["Q"][0]) in fed_by and pins[net] == 2
    }
    inner = set(following.values())
    for name in plain:
        if name not in inner:
            chain = [name]
            while chain[-1] in following:
                chain.append(following[chain[-1]])
            yield chain


def _cell(kind: str, output: str, parameters: dict[str, str], **connections: list[Any]) -> Cell:
    return {
        "type": kind,
        "parameters": parameters,
        "attributes": {},
        "port_directions": {port: "output" if port == output else "input" for port in connections},
        "connections": connections,
    }
