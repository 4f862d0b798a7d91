"""Normalises a queued window, a pixel a cycle, and stores it as tiles for the first layers."""

from amaranth import Cat, Module, Mux, Signal, Value, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.geometry import Size
from haarware.hdl.detector.network.layers import tile_write
from haarware.hdl.detector.network.program import NetworkProgram
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.pipeline import bits_for, history, lookup, register, strobes
from haarware.hdl.lib.products import product, product_cost, product_latency
from haarware.hdl.lib.saturation import saturated
from haarware.hdl.lib.serial import SerialQuotient
from haarware.model.network import MAX_PIXEL_GAIN

GAIN_BITS = bits_for(MAX_PIXEL_GAIN)
# Cycles from taking a pixel to each stage of it.
CENTRED = 2
AMPLIFIED = CENTRED + product_latency(MAX_PIXEL_GAIN)
NORMALISED = AMPLIFIED + 1
IN_TILE = NORMALISED + 1


def inner_area(window: Size) -> int:
    return (window.width - 2) * (window.height - 2)


def statistics_layout(window: Size, contrast_bits: int) -> data.StructLayout:
    """`total` is the sum of a window's pixels, less its border."""
    return data.StructLayout(
        {"total": bits_for(255 * inner_area(window)), "contrast": contrast_bits}
    )


class Loader(wiring.Component):
    """Starts on a window when there is `room`, and fills the two slots by turns.

    A window's `statistics` come after all of its `pixels`. A pixel is taken only in a cycle with
    `free`, and a tile that it completes is written `IN_TILE` cycles later. `loaded` is high for a
    cycle after a window's last.
    """

    def __init__(self, program: NetworkProgram, pixels_per_beat: int, contrast_bits: int) -> None:
        self.program, self.window = program, program.window
        super().__init__(
            {
                "statistics": In(stream.Signature(statistics_layout(self.window, contrast_bits))),
                "pixels": In(stream.Signature(data.ArrayLayout(8, pixels_per_beat))),
                "room": In(1),
                "free": In(1),
                "tile": Out(tile_write(program)),
                "loaded": Out(1),
            }
        )

    @staticmethod
    def cycles(window: Size) -> int:
        """From one window's start to the next, if the write port is always free."""
        return 2 + (GAIN_BITS + 1) + window.width * window.height + IN_TILE + 1

    @staticmethod
    def cost(program: NetworkProgram, pixels_per_beat: int, contrast_bits: int) -> Cost:
        tile, window = program.tiling.tile, program.window
        line = 8 * ((tile.width - 1) * window.height + tile.height)
        return (
            SerialQuotient.cost(bits_for(inner_area(window)), 8)
            + SerialQuotient.cost(contrast_bits + 1, GAIN_BITS)
            + product_cost(9, MAX_PIXEL_GAIN)
            + adders(5, 12)
            + Cost(luts=4 * pixels_per_beat + 80, flip_flops=line + 60)
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        dividing, streaming, slot = Signal(), Signal(), Signal()
        mean, gain, divided = self._divide(m, dividing)
        taking = streaming & self.free
        pixel, ends_tile, ends_window = self._walk(m, taking)
        finished = strobes(m, taking & ends_window, IN_TILE, "finished_at")[-1]

        with m.FSM():
            with m.State("waiting"):
                with m.If(self.statistics.valid & self.room):
                    m.next = "starting"
            with m.State("starting"):
                m.d.comb += dividing.eq(1)
                m.next = "dividing"
            with m.State("dividing"):
                with m.If(divided):
                    m.d.comb += self.statistics.ready.eq(1)
                    m.d.sync += streaming.eq(1)
                    m.next = "streaming"
            with m.State("streaming"):
                with m.If(taking & ends_window):
                    m.d.sync += streaming.eq(0)
                with m.If(finished):
                    m.d.sync += slot.eq(~slot)
                    m.next = "finishing"
            with m.State("finishing"):
                m.d.comb += self.loaded.eq(1)
                m.next = "waiting"

        centred = register(m, register(m, pixel, "pixel") - mean, "centred")
        amplified = product(m, centred, gain, MAX_PIXEL_GAIN, len(centred) + GAIN_BITS, "amplified")
        # In halves: one to round, and 128 wholes.
        halves = register(m, (amplified >> 7) + 257, "halves")
        normalised = saturated(halves >> 1, unsigned(8))
        self._store(m, normalised, strobes(m, taking, NORMALISED, "taken_at")[-1])

        index = Signal(range(self.program.tiling.words + 1), name="tile_index")
        m.d.sync += index.eq(Mux(self.loaded, 0, index + self.tile.valid))
        m.d.comb += [
            self.tile.valid.eq(strobes(m, taking & ends_tile, IN_TILE, "ends_tile_at")[-1]),
            self.tile.address.eq(Cat(slot, index)),
        ]
        return m

    def _divide(self, m: Module, start: Value) -> tuple[Value, Value, Value]:
        """The window's mean and gain, and a pulse when they are known."""
        network, area = self.program.network, inner_area(self.window)
        given = self.statistics.payload
        damped = register(m, given.contrast + network.damping, "damped")
        m.submodules.mean = mean = SerialQuotient(bits_for(area), 8)
        m.submodules.gain = gain = SerialQuotient(len(damped), GAIN_BITS)
        m.d.comb += [
            mean.start.eq(start),
            mean.dividend.eq(given.total),
            mean.divisor.eq(area),
            gain.start.eq(start),
            gain.dividend.eq(network.gain),
            gain.divisor.eq(damped),
        ]
        too_large = register(m, damped <= network.gain >> GAIN_BITS, "too_large")
        limited = Mux(too_large, MAX_PIXEL_GAIN, gain.quotient)
        return mean.quotient, register(m, limited, "pixel_gain", when=gain.done), gain.done

    def _walk(self, m: Module, taking: Value) -> tuple[Value, Value, Value]:
        """The next pixel, and whether it is the last of a tile and of the window."""
        (width, height), tiling, beat = self.window, self.program.tiling, self.pixels.payload
        row, column = Signal(range(height)), Signal(range(width))
        place = Signal(range(len(beat) + 1))
        last_row, ends_beat = Signal(), Signal(init=len(beat) == 1)
        last_column = column == width - 1
        with m.If(taking):
            next_ends_beat = Mux(ends_beat, len(beat) == 1, place == len(beat) - 2)
            m.d.sync += [
                row.eq(Mux(last_row, 0, row + 1)),
                place.eq(Mux(ends_beat, 0, place + 1)),
                last_row.eq(row == height - 2),
                ends_beat.eq(next_ends_beat | (row == height - 2)),
            ]
            with m.If(last_row):
                m.d.sync += column.eq(Mux(last_column, 0, column + 1))
        m.d.comb += self.pixels.ready.eq(taking & ends_beat)
        on_row = lookup(row, [n in tiling.rows for n in range(height)])
        on_column = lookup(column, [n in tiling.columns for n in range(width)])
        return beat[place[: bits_for(len(beat) - 1)]], on_row & on_column, last_row & last_column

    def _store(self, m: Module, pixel: Value, valid: Value) -> None:
        """The line is reset, since an overhanging tile needs known values, whatever they are."""
        (width, height), pitch = self.program.tiling.tile, self.window.height
        ages = [
            1 + (width - 1 - column) * pitch + (height - 1 - row)
            for column in range(width)
            for row in range(height)
        ]
        past = history(m, pixel, max(ages), "line", when=valid, reset_less=False)
        m.d.comb += self.tile.word.eq(Cat(past[age] for age in ages))
