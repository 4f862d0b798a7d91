"""An engine's copy of the integral columns that survivors need, read two strips at a time."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.tail.pages import Paging
from haarware.hdl.detector.tail.program import PORTS
from haarware.hdl.detector.window.integral import integral_column
from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import any_of, bits_for, delay, lookup, register
from haarware.hdl.system.plan import Plan

SIDES = ("top", "bottom")


def ram_rows(plan: Plan) -> list[range]:
    """The integral rows, counted from 1, that each of the ring's RAMs holds.

    A RAM's two rows are half a column apart, since few rectangles are exactly that tall.
    """
    rows = range(1, plan.column_rows + 1)
    return [rows[first :: plan.ring_rams] for first in range(plan.ring_rams)]


def row_place(plan: Plan, row: Value) -> Value:
    """Which of a RAM's rows it is, in the lowest bit, and which RAM. Row 0 is zero, and in none."""
    places = (divmod(entry, plan.ring_rams) for entry in range(plan.column_rows))
    return lookup(row, [2 * plan.ring_rams, *(2 * ram + second for second, ram in places)])


def ring_write(plan: Plan, paging: Paging) -> data.StructLayout:
    return data.StructLayout(
        {"valid": 1, "address": paging.address_bits, "sums": integral_column(plan)}
    )


class Ring(wiring.Component):
    """Gives `integral[bottom] - integral[top]` at each request's address, `LATENCY` cycles later.

    Rows are given by `row_place`. All that is asked of one RAM at a time must be one row at one
    address. `reach` lists, for each request and side, the RAMs that it may ask for.
    """

    LATENCY = 8

    def __init__(self, plan: Plan, paging: Paging, reach: Sequence[dict[str, list[int]]]) -> None:
        self.plan, self.depth, self.reach = plan, paging.depth, reach
        place = bits_for(2 * plan.ring_rams)
        request = {"address": paging.address_bits, "top": place, "bottom": place}
        super().__init__(
            {
                "write": In(ring_write(plan, paging)),
                "requests": In(data.ArrayLayout(data.StructLayout(request), PORTS)),
                "differences": Out(data.ArrayLayout(plan.integral_bits, PORTS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, bits = Module(), self.plan.integral_bits
        requests = self.requests.shape()(register(m, self.requests.as_value(), "requested"))
        # For each RAM, whether each port and side wants it, a cycle after the request.
        wanted: list[dict[tuple[int, str], Value]] = [
            {
                (port, side): register(m, request[side][1:] == number, f"{side}_in_{number}")
                for port, request in enumerate(self.requests)
                for side in SIDES
                if number in self.reach[port][side]
            }
            for number in range(self.plan.ring_rams)
        ]
        rows = {
            number: self._read(m, number, requests, askers)
            for number, askers in enumerate(wanted)
            if askers
        }

        def pick(port: int, side: str) -> Value:
            """One RAM's row, by and-or: synthesis makes a multiplexer half as large again."""
            name = f"{side}{port}"
            masked = [
                rows[n] & delay(m, wanted[n][port, side], 4, f"{name}_is_{n}").replicate(bits)
                for n in self.reach[port][side]
            ]
            pairs = [
                register(m, any_of(masked[start : start + 2]), f"{name}_of_two")
                for start in range(0, len(masked), 2)
            ]
            return register(m, any_of(pairs), name) if pairs else Const(0, bits)

        for port, difference in enumerate(self.differences):
            top, bottom = (pick(port, side) for side in SIDES)
            m.d.comb += difference.eq(register(m, bottom - top, f"strip{port}", bits))
        return m

    def _read(
        self, m: Module, number: int, requests: data.View, askers: dict[tuple[int, str], Value]
    ) -> Value:
        """The row that is wanted of one RAM, four cycles after `askers`."""
        rows, bits = ram_rows(self.plan)[number], self.plan.integral_bits
        name = f"ram{number}"
        m.submodules[name] = ram = Ram(bits * len(rows), self.depth)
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
            word = Mux(delay(m, second, 3, f"{name}_second"), word[bits:], word[:bits])
        return register(m, word, f"{name}_row")
