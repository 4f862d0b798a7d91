"""One stream to several takers."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream


def fork(m: Module, source: stream.Interface, *sinks: stream.Interface) -> None:
    """Offer each word to every sink, whatever the others do. The caller joins the payloads."""
    done: list[Value] = []
    for sink in sinks:
        taken = Signal()
        m.d.comb += sink.valid.eq(source.valid & ~taken)
        done.append(taken | sink.ready)
        m.d.sync += taken.eq(source.valid & done[-1] & ~source.ready)
    m.d.comb += source.ready.eq(Cat(done).all())
