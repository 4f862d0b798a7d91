"""Runs the passes of `schedule.py`. It is the only place where the pipeline waits."""

from dataclasses import dataclass

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.scan.row_buffer import SLOT
from haarware.hdl.detector.scan.schedule import TURNAROUND, Schedule, all_beats
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.memories import Ram
from haarware.hdl.lib.pipeline import bits_for, lookup, register


def column_order(schedule: Schedule) -> data.StructLayout:
    """An order to process one column. From `fresh` on, fields hold until the next pass starts."""
    return data.StructLayout(
        {
            "valid": 1,
            "starts_pass": 1,
            "x": bits_for(schedule.levels[0].width - 1),
            "address": bits_for(schedule.bases[-1] - 1),
            # The level's first pass: its stores hold nothing yet.
            "fresh": 1,
            "from_frame": 1,
            "from_pyramid": 1,
            "scanned": 1,
            "beat": bits_for(len(all_beats(schedule.lanes)) - 1),
            "tag": schedule.tag,
        }
    )


@dataclass(frozen=True)
class SequencerSpec:
    schedule: Schedule

    def cost(self, fabric: Fabric) -> Cost:
        order, levels = column_order(self.schedule), len(self.schedule.levels)
        tables = (order.size - 10) * -(-levels // 16)
        positions = Ram.cost(fabric, order["tag"].shape["y"].width + order["beat"].width, levels)
        logic = Cost(luts=110 + tables + 12 * self.schedule.lanes, flip_flops=40 + order.size)
        return logic + positions + adders(4, order["address"].width)


class Sequencer(wiring.Component):
    """Orders a column in each cycle that follows one with `room`.

    A frame's end travels as a blank pass over the last level, which is the shortest.
    """

    def __init__(self, spec: SequencerSpec) -> None:
        self.schedule = schedule = spec.schedule
        super().__init__(
            {
                "slot": In(stream.Signature(SLOT)),
                "room": In(1),
                "order": Out(column_order(schedule)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, schedule, order = Module(), self.schedule, self.order
        beats, last_level = all_beats(schedule.lanes), len(schedule.levels) - 1

        level = Signal.like(order.tag.level)
        levels_begun = Signal(bits_for(len(schedule.levels)))
        ending = Signal()
        first_column = Signal()
        last_column = Signal()
        remaining = Signal(bits_for(schedule.levels[0].width), reset_less=True)

        # Each level's next row and beat, as its previous pass left them.
        position = data.StructLayout({"y": order.tag.y.shape(), "beat": len(order.beat)})
        m.submodules.positions = positions = Ram(position.size, len(schedule.levels))
        saved, following = position(positions.read_data), position(positions.write_data)
        m.d.comb += [
            positions.read_address.eq(level),
            positions.write.eq(order.starts_pass),
            positions.write_address.eq(order.tag.level),
            following.y.eq(order.tag.y + schedule.lanes),
            following.beat.eq(
                lookup(order.beat, [beats.index(beat.following(schedule.lanes)) for beat in beats])
            ),
        ]

        fresh = register(m, ending | (level == levels_begun), "fresh")
        first_y = lookup(level, [row - schedule.window.height + 1 for row, _ in schedule.starts])
        first_beat = lookup(level, [beats.index(beat) for _, beat in schedule.starts])
        y = register(m, Mux(fresh, register(m, first_y, "first_y"), saved.y), "y")
        beat = register(m, Mux(fresh, register(m, first_beat, "first_beat"), saved.beat), "beat")
        base = register(m, lookup(level, schedule.bases[:-1]), "base")
        width = register(m, lookup(level, [level.width for level in schedule.levels]), "width")
        completes = lookup(order.beat, [beat.completes_pass(schedule.lanes) for beat in beats])
        descend = register(m, completes & (level != last_level), "descend")
        at_top = register(m, (level == 0) & ~ending, "at_top")

        m.d.sync += [order.valid.eq(0), order.starts_pass.eq(0), self.slot.ready.eq(0)]
        pause = Signal(bits_for(schedule.pass_gap))
        with m.FSM(name="sequencing"):
            # Three cycles for the registers above to follow `level`.
            with m.State("settle"):
                m.d.sync += pause.eq(pause + 1)
                with m.If(pause == schedule.pass_gap - TURNAROUND + 2):
                    m.d.sync += pause.eq(0)
                    m.next = "begin"

            with m.State("begin"):
                m.d.sync += [remaining.eq(width), first_column.eq(1), last_column.eq(0)]
                with m.If(at_top & self.slot.valid & self.slot.payload.end):
                    m.d.sync += [level.eq(last_level), ending.eq(1)]
                    m.next = "settle"
                with m.Elif(~at_top | self.slot.valid):
                    m.next = "sweep"

            with m.State("sweep"), m.If(self.room):
                m.d.sync += [
                    order.valid.eq(1),
                    order.x.eq(order.x + 1),
                    order.address.eq(order.address + 1),
                    remaining.eq(remaining - 1),
                    first_column.eq(0),
                    last_column.eq(remaining == 2),
                ]
                with m.If(first_column):
                    m.d.sync += [
                        order.starts_pass.eq(1),
                        order.x.eq(0),
                        order.address.eq(base),
                        order.fresh.eq(fresh),
                        order.from_frame.eq(at_top),
                        order.from_pyramid.eq(~at_top & ~ending),
                        order.scanned.eq(level >= schedule.scanned[0].number),
                        order.beat.eq(beat),
                        order.tag.y.eq(y),
                        order.tag.level.eq(level),
                        order.tag.end.eq(ending),
                        order.tag.faults.eq(self.slot.payload.faults),
                    ]
                with m.If(last_column):
                    m.d.sync += [
                        level.eq(Mux(descend, level + 1, 0)),
                        levels_begun.eq(Mux(ending, 0, levels_begun + fresh)),
                        self.slot.ready.eq(at_top | ending),
                        ending.eq(0),
                    ]
                    m.next = "settle"
        return m
