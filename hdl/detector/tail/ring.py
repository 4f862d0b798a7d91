"""An engine's copy of the integral columns that survivors need, read two strips at a time.

request -> which RAMs -> address -> (RAM) -> word -> row -> pairs -> side -> difference
   0           1            2         3       4       5      6        7         8
"""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import any_of, bits_for, delay, lookup, register

SIDES = ("top", "bottom")
# Stages of the diagram above.
WANTED, WORD, ROW, DIFFERENCE = 1, 4, 5, 8


def ring_rams(rows: int, bits: int, fabric: Fabric) -> int:
    """A whole column is written in a cycle, so the blocks' width sets their number.

    Reading a window's pixels takes three neighbouring rows at once.
    """
    return max(-(-rows // (2 if 2 * bits <= fabric.widest_block else 1)), 3)


@dataclass(frozen=True)
class RingSpec:
    """`depth` columns of `rows` sums, dealt round `rams` RAMs.

    `reach` lists, for each port and side, the RAMs that it may ask for.
    """

    rows: int
    bits: int
    depth: int
    rams: int
    reach: tuple[dict[str, list[int]], ...]

    latency = DIFFERENCE

    @property
    def write(self) -> data.StructLayout:
        sums = data.ArrayLayout(self.bits, self.rows)
        return data.StructLayout({"valid": 1, "address": bits_for(self.depth - 1), "sums": sums})

    @property
    def request(self) -> data.StructLayout:
        sides = dict.fromkeys(SIDES, bits_for(2 * self.rams))
        return data.StructLayout({"address": bits_for(self.depth - 1), **sides})

    def held_rows(self, ram: int) -> range:
        """Counted from 1. Two rows are half a column apart: few rectangles are just that tall."""
        return range(ram + 1, self.rows + 1, self.rams)

    def row_place(self, row: Value) -> Value:
        """Which of a RAM's rows it is, in the lowest bit, and which RAM. Row 0 is in none."""
        places = (divmod(entry, self.rams) for entry in range(self.rows))
        return lookup(row, [2 * self.rams, *(2 * ram + second for second, ram in places)])

    def cost(self, fabric: Fabric) -> Cost:
        reached = [ram for port in self.reach for rams in port.values() for ram in rams]
        total = len(reached) * Cost(luts=0.68 * self.bits + 2, flip_flops=self.bits / 2 + 5)
        for ram in set(reached):
            rows = len(self.held_rows(ram))
            total += Ram.cost(fabric, rows * self.bits, self.depth)
            total += Cost(luts=12 + (rows - 1) * self.bits, flip_flops=12 + (rows + 1) * self.bits)
        port = adders(1, self.bits) + Cost(flip_flops=2 * self.bits + self.request.size)
        return total + len(self.reach) * port


class Ring(wiring.Component):
    """Gives `integral[bottom] - integral[top]` at each request's address, `latency` cycles later.

    Rows are given by `row_place`; row 0 is zero. All that is asked of one RAM at a time must be one
    row at one address.
    """

    def __init__(self, spec: RingSpec) -> None:
        self.spec, ports = spec, len(spec.reach)
        super().__init__(
            {
                "write": In(spec.write),
                "requests": In(data.ArrayLayout(spec.request, ports)),
                "differences": Out(data.ArrayLayout(spec.bits, ports)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, spec = Module(), self.spec
        requests = self.requests.shape()(register(m, self.requests.as_value(), "requested"))
        # For each RAM, whether each port and side wants it.
        wanted: list[dict[tuple[int, str], Value]] = [
            {
                (port, side): register(m, request[side][1:] == ram, f"{side}{port}_in_ram{ram}")
                for port, request in enumerate(self.requests)
                for side in SIDES
                if ram in spec.reach[port][side]
            }
            for ram in range(spec.rams)
        ]
        rows = {ram: self._read(m, ram, requests, by) for ram, by in enumerate(wanted) if by}

        def pick(port: int, side: str) -> Value:
            """One RAM's row, by and-or: synthesis makes a multiplexer half as large again."""
            name, masked = f"{side}{port}", []
            for ram in spec.reach[port][side]:
                chosen = delay(m, wanted[ram][port, side], ROW - WANTED, f"{name}_from_ram{ram}")
                masked.append(rows[ram] & chosen.replicate(spec.bits))
            pairs = [
                register(m, any_of(masked[start : start + 2]), f"{name}_of_pair{start // 2}")
                for start in range(0, len(masked), 2)
            ]
            return register(m, any_of(pairs), name) if pairs else Const(0, spec.bits)

        for port, difference in enumerate(self.differences):
            top, bottom = (pick(port, side) for side in SIDES)
            m.d.comb += difference.eq(register(m, bottom - top, f"strip{port}", spec.bits))
        return m

    def _read(
        self, m: Module, number: int, requests: data.View, askers: dict[tuple[int, str], Value]
    ) -> Value:
        """From stage `WANTED` to stage `ROW`, for one RAM."""
        rows, bits, name = self.spec.held_rows(number), self.spec.bits, f"ram{number}"
        m.submodules[name] = ram = Ram(bits * len(rows), self.spec.depth)
        for_second = Cat(asks for (port, _), asks in askers.items() if port).any()
        address = Mux(for_second, requests[1].address, requests[0].address)
        m.d.comb += [
            ram.write.eq(self.write.valid),
            ram.write_address.eq(self.write.address),
            ram.write_data.eq(Cat(self.write.sums[row - 1] for row in rows)),
            ram.read_address.eq(register(m, address, f"{name}_address")),
        ]
        # The RAM's slow output leaves no time for logic.
        word = register(m, ram.read_data, f"{name}_word")
        if len(rows) > 1:
            second = any_of(
                [asks & requests[port][side][0] for (port, side), asks in askers.items()]
            )
            word = Mux(delay(m, second, WORD - WANTED, f"{name}_second"), word[bits:], word[:bits])
        return register(m, word, f"{name}_row")
