"""Marks the outlines of one line while the line before it passes."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import delay, register, strobes
from haarware.hdl.video.outlines import Outlines


class LinePainter(wiring.Component):
    """Has two banks of marks: the `latest` that was finished, and one to paint.

    `restart` says that line `y` is wanted from the next cycle on, and voids the work under way.
    `painted` says that the latest bank holds that line. Line 0 is painted from the newest boxes,
    and again if newer ones come while the video is `resting`; `renewed` pulses when it has been.

    With `read`, `marks` follows a cycle later, from any bank that is not being painted.
    """

    def __init__(self, outlines: Outlines) -> None:
        self.outlines = outlines
        super().__init__(
            {
                "y": In(len(outlines.y)),
                "restart": In(1),
                "resting": In(1),
                "painted": Out(1),
                "renewed": Out(1),
                "latest": Out(1),
                "read": In(1),
                "word": In(len(outlines.word)),
                "marks": Out(len(outlines.pixels)).array(2),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.outlines = outlines = self.outlines
        voided, wiping, scanning, wiped = Signal(), Signal(), Signal(), Signal.like(outlines.word)
        writing = self._write(m, wiping, scanning, wiped)
        renewing = (self.y == 0) & outlines.complete
        m.d.comb += self.renewed.eq(outlines.swap)

        m.d.sync += outlines.scan.eq(0)
        with m.FSM(name="painting"):
            with m.State("idle"):
                m.d.sync += [outlines.y.eq(self.y), outlines.newest.eq(renewing), voided.eq(0)]
                with m.If(~self.restart & (~self.painted | renewing & self.resting)):
                    m.d.sync += wiping.eq(1)
                    m.next = "wipe"
            with m.State("wipe"):
                m.d.sync += wiped.eq(wiped + 1)
                with m.If(wiped == outlines.words - 1):
                    m.d.sync += [wiped.eq(0), wiping.eq(0), scanning.eq(1), outlines.scan.eq(1)]
                    m.next = "scan"
            with m.State("scan"):
                with m.If(~outlines.scan & ~outlines.busy & ~writing):
                    m.d.sync += scanning.eq(0)
                    m.next = "finish"
            with m.State("finish"):
                with m.If(~voided & ~self.restart):
                    m.d.sync += [self.latest.eq(~self.latest), self.painted.eq(1)]
                    m.d.comb += outlines.swap.eq(outlines.newest)
                m.next = "idle"
        with m.If(self.restart):
            m.d.sync += [self.painted.eq(0), voided.eq(1)]
        return m

    def _write(self, m: Module, wiping: Value, scanning: Value, wiped: Value) -> Value:
        """Add the outlines' pixels to their word, or wipe one; say if a write is under way."""
        outlines = self.outlines
        banks = [Ram(len(outlines.pixels), outlines.words) for _ in self.marks]
        writes = strobes(m, outlines.paint | wiping, 2, "writes")
        painting = strobes(m, outlines.paint, 2, "painting")
        address = delay(m, Mux(wiping, wiped, outlines.word), 2, "address_at")
        old = register(m, Mux(self.latest, banks[0].read_data, banks[1].read_data), "old")
        new = Mux(painting[2], old | delay(m, outlines.pixels, 2, "added"), 0)
        for number, (bank, marks) in enumerate(zip(banks, self.marks, strict=True)):
            m.submodules[f"bank{number}"] = bank
            spare = self.latest != number
            m.d.comb += [
                bank.read.eq(Mux(spare & scanning, outlines.paint, self.read)),
                bank.read_address.eq(Mux(spare & scanning, outlines.word, self.word)),
                bank.write.eq(spare & writes[2]),
                bank.write_address.eq(address),
                bank.write_data.eq(new),
                marks.eq(bank.read_data),
            ]
        return writes[1] | writes[2]
