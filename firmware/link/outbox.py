"""The board's sending side: its identity, its status and the detector's words, as packets."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.firmware.link import packets
from haarware.firmware.link.inbox import CHECKSUM
from haarware.firmware.link.packets import HEADER_BYTES, TAG_BYTES, WORD_BYTES, BoardIdentity, Kind
from haarware.hdl.lib.pipeline import lookup
from haarware.hdl.lib.words import OUTPUT_BEAT


class Outbox(wiring.Component):
    """A packet's number is the count of words sent before it, so the host sees any that is lost."""

    def __init__(self, identity: BoardIdentity) -> None:
        self.identity = packets.IDENTITY.pack(*identity)
        super().__init__(
            {
                "words": In(stream.Signature(OUTPUT_BEAT)),
                "o": Out(stream.Signature(8)),
                # From the inbox.
                "start": In(1),
                "news": In(1),
                "tag": In(8 * TAG_BYTES),
                "received": In(8),
                "used": In(8),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.checksum = checksum = CHECKSUM.create()
        # The identity follows the header and the tag.
        constants = [0] * (HEADER_BYTES + TAG_BYTES) + list(self.identity)
        body = Signal(8 * (HEADER_BYTES + WORD_BYTES), reset_less=True)
        index, is_identity = Signal(range(len(constants))), Signal()
        count, owes_identity, owes_status = Signal(8), Signal(), Signal()
        byte, escaping = Signal(8), Signal()

        special = (byte == packets.END) | (byte == packets.ESCAPE)
        stand_in = Mux(byte == packets.END, packets.ESCAPED_END, packets.ESCAPED_ESCAPE)
        sent = self.o.ready & (escaping | ~special)
        m.d.comb += [
            self.o.payload.eq(Mux(escaping, stand_in, Mux(special, packets.ESCAPE, byte))),
            checksum.data.eq(byte),
        ]

        def offer_byte() -> None:
            m.d.comb += self.o.valid.eq(1)
            with m.If(self.o.ready):
                m.d.sync += escaping.eq(~sent)
            with m.If(sent):
                m.d.sync += index.eq(index + 1)

        with m.FSM():
            with m.State("choose"):
                m.d.comb += checksum.start.eq(1)
                m.d.sync += [index.eq(0), is_identity.eq(owes_identity)]
                with m.If(owes_identity):
                    m.d.sync += body.eq(Cat(Const(Kind.IDENTITY, 8), count, self.tag))
                    m.d.sync += owes_identity.eq(0)
                with m.Elif(owes_status):
                    status = Cat(self.tag, self.received, self.used)
                    m.d.sync += body.eq(Cat(Const(Kind.STATUS, 8), count, status))
                    m.d.sync += owes_status.eq(0)
                with m.Elif(self.words.valid):
                    kind = Mux(self.words.payload.last, Const(Kind.LAST_WORD, 8), Kind.WORD)
                    m.d.comb += self.words.ready.eq(1)
                    m.d.sync += body.eq(Cat(kind, count, self.words.payload.data))
                    m.d.sync += count.eq(count + 1)
                with m.If(owes_identity | owes_status | self.words.valid):
                    m.next = "body"

            with m.State("body"):
                m.d.comb += byte.eq(body[:8] | Mux(is_identity, lookup(index, constants), 0))
                offer_byte()
                with m.If(sent):
                    m.d.comb += checksum.valid.eq(1)
                    m.d.sync += body.eq(body[8:])
                    with m.If(index == Mux(is_identity, len(constants) - 1, len(body) // 8 - 1)):
                        m.d.sync += index.eq(0)
                        m.next = "checksum"

            with m.State("checksum"):
                m.d.comb += byte.eq(checksum.crc.word_select(index[:2], 8))
                offer_byte()
                with m.If(sent & (index == packets.CHECKSUM_BYTES - 1)):
                    m.next = "end"

            with m.State("end"):
                m.d.comb += [self.o.payload.eq(packets.END), self.o.valid.eq(1)]
                with m.If(self.o.ready):
                    m.next = "choose"

        with m.If(self.news):
            m.d.sync += owes_status.eq(1)
        with m.If(self.start):
            m.d.sync += [owes_identity.eq(1), count.eq(0)]
        return m
