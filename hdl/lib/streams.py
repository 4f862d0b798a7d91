"""Buffers for ready/valid streams, and the AXI4-Stream ports of a top level."""

from amaranth import ClockDomain, Module, Mux, ShapeLike, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import bits_for, register

CLOCK_PORTS = {"aclk": In(1), "aresetn": In(1)}


def clock_from_ports(m: Module, top: wiring.Component) -> None:
    """Drive the `sync` domain from the `CLOCK_PORTS` of a top level."""
    m.domains.sync = domain = ClockDomain()
    m.d.comb += [domain.clk.eq(top.aclk), domain.rst.eq(~top.aresetn)]


def axis_ports(prefix: str, flow: wiring.Flow, **payload: int) -> dict[str, wiring.Member]:
    """Ports such as `s_axis_video_tdata`, from `axis_ports("s_axis_video", In, data=8)`."""
    ports = {f"{prefix}_t{name}": flow(width) for name, width in payload.items()}
    return {**ports, f"{prefix}_tvalid": flow(1), f"{prefix}_tready": flow.flip()(1)}


def connect_axis(m: Module, top: wiring.Component, prefix: str, inner: stream.Interface) -> None:
    """Join the `axis_ports` of `top` to the stream whose payload has fields of the same names."""
    members = top.signature.members
    signals = {name: inner.payload[name] for name, _ in inner.payload.shape()}
    for name, signal in {**signals, "valid": inner.valid, "ready": inner.ready}.items():
        if (port := f"{prefix}_t{name}") in members:
            outer = getattr(top, port)
            m.d.comb += signal.eq(outer) if members[port].flow == In else outer.eq(signal)


class _Buffer(wiring.Component):
    def __init__(self, shape: ShapeLike) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})


class StreamRegister(_Buffer):
    """Registers valid and payload, but not ready. Latency 1, one word a cycle."""

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word = register(m, Value.cast(self.i.payload), "word", when=self.i.ready)
        m.d.comb += [self.i.ready.eq(~self.o.valid | self.o.ready), self.o.payload.eq(word)]
        with m.If(self.i.ready):
            m.d.sync += self.o.valid.eq(self.i.valid)
        return m


class SkidBuffer(_Buffer):
    """Registers valid, payload and ready. Latency 1, one word a cycle; not ready in reset."""

    @staticmethod
    def cost(width: int) -> Cost:
        return Cost(luts=width + 5, flip_flops=2 * width + 3)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        incoming = Value.cast(self.i.payload)
        parked = Signal()
        spare = register(m, incoming, "spare", when=~parked)
        advance = ~self.o.valid | self.o.ready
        waiting = parked | (self.i.valid & self.i.ready)
        word = register(m, Mux(parked, spare, incoming), "word", when=advance)
        m.d.comb += self.o.payload.eq(word)
        m.d.sync += [parked.eq(waiting & ~advance), self.i.ready.eq(advance | ~waiting)]
        with m.If(advance):
            m.d.sync += self.o.valid.eq(waiting)
        return m


class Fifo(_Buffer):
    """A RAM queue that holds at least `depth - 2` words. Latency 3, one word a cycle.

    `depth` is a power of two, at least 4. Ready, valid and payload are registered.
    """

    LATENCY = 3

    def __init__(self, shape: ShapeLike, depth: int) -> None:
        self.depth = depth
        super().__init__(shape)

    @staticmethod
    def cost(fabric: Fabric, width: int, depth: int) -> Cost:
        pointers = adders(3, bits_for(depth - 1))
        return Ram.cost(fabric, width, depth) + pointers + Cost(luts=15, flip_flops=width)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        incoming = Value.cast(self.i.payload)
        m.submodules.ram = ram = Ram(len(incoming), self.depth)
        m.submodules.head = head = StreamRegister(self.o.payload.shape())
        wiring.connect(m, head.o, wiring.flipped(self.o))

        bits = bits_for(self.depth - 1)
        written = Signal(bits)
        read = Signal(bits)
        fetched = Signal()
        m.d.comb += [
            ram.write.eq(self.i.valid & self.i.ready),
            ram.write_address.eq(written),
            ram.write_data.eq(incoming),
            ram.read.eq(~fetched | head.i.ready),
            ram.read_address.eq(read),
            head.i.valid.eq(fetched),
            head.i.payload.eq(ram.read_data),
        ]
        # Ready lags by a word, and one place stays free so that full differs from empty.
        m.d.sync += self.i.ready.eq(~(written - read)[1:bits].all())
        with m.If(ram.write):
            m.d.sync += written.eq(written + 1)
        with m.If(ram.read):
            m.d.sync += fetched.eq(read != written)
            with m.If(read != written):
                m.d.sync += read.eq(read + 1)
        return m
