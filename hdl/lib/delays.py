"""Long or wide delays, kept where the fabric keeps them best, and paths that must meet."""

from collections import defaultdict
from typing import NamedTuple

from amaranth import Cat, Const, Elaboratable, Module, Signal, Value
from amaranth.lib import memory

from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import Fabric, Folding, fabric_of
from haarware.hdl.lib.pipeline import history, register

ADDRESS_BITS = 4
# Steps that one LUT holds as a shift register.
SHIFT_REGISTER_STEPS = 32


def delay_cost(fabric: Fabric, width: float, steps: int) -> Cost:
    if fabric.folding is Folding.SHIFT_REGISTERS and steps >= fabric.shortest_folded:
        return Cost(folded_bits=width * -(-steps // SHIFT_REGISTER_STEPS))
    pieces = fabric.ram_delays(steps)
    return Cost(
        folded_bits=width * len(pieces), flip_flops=width * (steps - sum(pieces) + len(pieces))
    )


class _Line(NamedTuple):
    given: Value
    steps: int
    delayed: Signal


class DelayLines(Elaboratable):
    """Delays that step together: in every cycle, or in those with `when` set.

    A reset scrambles what is under way, so a valid bit needs `pipeline.strobes` instead.
    """

    def __init__(self, when: Value | None = None) -> None:
        self._when = when
        self._lines: list[_Line] = []

    def delay(self, value: Value, steps: int, name: str) -> Value:
        if steps < 0:
            raise ValueError(f"{name} is wanted {-steps} steps before it is known")
        if steps == 0:
            return value
        self._lines.append(_Line(value, steps, Signal(value.shape(), name=name)))
        return self._lines[-1].delayed

    def elaborate(self, platform: object) -> Module:
        m, fabric = Module(), fabric_of(platform)
        # Pieces of one length share a RAM, so that none has bits to spare.
        pieces: dict[int, list[tuple[Value, Signal]]] = defaultdict(list)
        for value, steps, delayed in self._lines:
            for length in fabric.ram_delays(steps):
                later = Signal(len(value), name=f"{delayed.name}_folded")
                pieces[length].append((value, later))
                value, steps = later, steps - length
            line = history(m, value, steps, f"{delayed.name}_line", when=self._when)
            m.d.comb += delayed.eq(line[-1])
        if pieces:
            addresses = self._addresses(m, max(pieces))
            for length, lines in pieces.items():
                given, later = (Cat(side) for side in zip(*lines, strict=True))
                m.d.comb += later.eq(self._through_ram(m, given, addresses[:length]))
        return m

    def _addresses(self, m: Module, count: int) -> list[Value]:
        """The address to write now, and those of the steps before.

        They are neighbouring bits of one shift register, so each costs a flip-flop and no logic.
        Its feedback makes a de Bruijn sequence, in which all 16 addresses come up.
        """
        width = count - 1 + ADDRESS_BITS

        def feedback(address: int) -> int:
            return (address >> 3 ^ address >> 2 ^ (address & 7 == 0)) & 1

        start = 0
        for _ in range(width):
            start = start << 1 | feedback(start)
        taps = Signal(width, init=start % 2**width, name="addresses")
        table = Const(sum(feedback(address) << address for address in range(16)), 16)
        with m.If(1 if self._when is None else self._when):
            m.d.sync += taps.eq(Cat(table.bit_select(taps[:ADDRESS_BITS], 1), taps))
        return [taps[ago : ago + ADDRESS_BITS] for ago in range(count)]

    def _through_ram(self, m: Module, value: Value, addresses: list[Value]) -> Value:
        name = f"lines_of_{len(addresses)}"
        # Its zeros keep unknown values out of shared carry chains in a simulator.
        m.submodules[name] = ram = memory.Memory(
            shape=len(value), depth=2**ADDRESS_BITS, init=[], attrs={"ram_style": "distributed"}
        )
        writer, reader = ram.write_port(), ram.read_port(domain="comb")
        m.d.comb += [
            writer.en.eq(1 if self._when is None else self._when),
            writer.addr.eq(addresses[0]),
            writer.data.eq(value),
            reader.addr.eq(addresses[-1]),
        ]
        return register(m, reader.data, f"{name}_oldest", when=self._when)


class Alignment:
    """Paths that start together and must end together, given each one's own latency.

    `Alignment(sums=20, contrast=22)` has a `latency` of 22, and its sums `wait` 2 cycles.
    """

    def __init__(self, **latencies: int) -> None:
        self.latency = max(latencies.values())
        self.wait = {path: self.latency - own for path, own in latencies.items()}

    def delay(self, lines: DelayLines, path: str, value: Value) -> Value:
        """Make a path wait. Any place along it will do, so choose the narrowest."""
        return lines.delay(value, self.wait[path], f"{path}_aligned")

    def cost(self, fabric: Fabric, **widths: int) -> Cost:
        return sum((delay_cost(fabric, n, self.wait[path]) for path, n in widths.items()), Cost())
