"""The board's receiving side: checks packets, and holds their pixels until the core wants them."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import crc, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.firmware.link import packets
from haarware.firmware.link.packets import BLOCK_BYTES, BLOCKS_HELD, HEADER_BYTES, Kind
from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import bits_for, register

CHECKSUM = crc.catalog.CRC32_ISO_HDLC(data_width=8)


class Inbox(wiring.Component):
    """No pixel leaves before its packet's checksum is known good. Bytes come many cycles apart.

    Only the next block in order is kept, and only if there is room; the host sends others again.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "byte": In(8),
                "valid": In(1),
                "pixels": Out(stream.Signature(8)),
                # Strobes: a good START; a damaged packet; anything that the host should hear of.
                "start": Out(1),
                "damaged": Out(1),
                "news": Out(1),
                "tag": Out(8 * packets.TAG_BYTES),
                "received": Out(8),
                "used": Out(8),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.checksum = checksum = CHECKSUM.create()
        m.submodules.ram = ram = Ram(8, BLOCKS_HELD * BLOCK_BYTES)
        m.d.sync += [self.start.eq(0), self.damaged.eq(0), self.news.eq(0)]

        escaped = Signal()
        with m.If(self.valid):
            m.d.sync += escaped.eq(self.byte == packets.ESCAPE)
        meant = Mux(self.byte == packets.ESCAPED_END, packets.END, packets.ESCAPE)
        byte = register(m, Mux(escaped, meant, self.byte), "unescaped")
        ended, arrived = Signal(), Signal()
        m.d.sync += [
            ended.eq(self.valid & (self.byte == packets.END)),
            arrived.eq(self.valid & (self.byte != packets.END) & (self.byte != packets.ESCAPE)),
        ]

        # It stops counting where no packet can be that long.
        length = Signal(bits_for(2 * BLOCK_BYTES))
        place = (length - HEADER_BYTES).as_unsigned()
        kind, offered_tag = Signal(8), Signal.like(self.tag)
        started, wanted = Signal(), Signal()
        m.d.comb += [
            checksum.start.eq(arrived & (length == 0)),
            checksum.valid.eq(arrived),
            checksum.data.eq(byte),
            ram.write.eq(arrived & wanted & (place < BLOCK_BYTES)),
            ram.write_address.eq(Cat(place[: bits_for(BLOCK_BYTES - 1)], self.received)),
            ram.write_data.eq(byte),
        ]
        with m.If(arrived & ~length[-1]):
            m.d.sync += length.eq(length + 1)
            with m.If(length == 0):
                m.d.sync += kind.eq(byte)
            with m.Elif(length == 1):
                room = (self.received - self.used)[:8] < BLOCKS_HELD
                m.d.sync += wanted.eq(started & room & (byte == self.received))
            with m.Elif(place < packets.TAG_BYTES):
                m.d.sync += offered_tag.eq(Cat(offered_tag[8:], byte))

        offset = Signal(range(BLOCK_BYTES))
        m.d.comb += [
            ram.read.eq(~self.pixels.valid & (self.used != self.received)),
            ram.read_address.eq(Cat(offset, self.used)),
            self.pixels.payload.eq(ram.read_data),
        ]
        m.d.sync += self.pixels.valid.eq(ram.read | (self.pixels.valid & ~self.pixels.ready))
        with m.If(ram.read):
            m.d.sync += Cat(offset, self.used).eq(Cat(offset, self.used) + 1)
            m.d.sync += self.news.eq(offset.all())

        payload = length - HEADER_BYTES - packets.CHECKSUM_BYTES
        with m.If(ended & (length != 0)):
            m.d.sync += [length.eq(0), self.news.eq(1)]
            with m.If(~checksum.match_detected):
                m.d.sync += self.damaged.eq(1)
            with m.Elif((kind == Kind.PIXELS) & (payload == BLOCK_BYTES) & wanted):
                m.d.sync += self.received.eq(self.received + 1)
            with m.Elif((kind == Kind.START) & (payload == packets.TAG_BYTES)):
                m.d.sync += [self.start.eq(1), started.eq(1), self.tag.eq(offered_tag)]
                m.d.sync += Cat(self.received, self.used, offset, self.pixels.valid).eq(0)
        return m
