"""The first stumps, unrolled: every lane judges one window a cycle."""

from amaranth import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.front.lane import FrontSpec, Lane
from haarware.hdl.lib.pipeline import delay, own_strobe, register


class Front(wiring.Component):
    """`verdicts` are for the windows that end at the column whose `sums` came `latency` ago.

    Each lane runs a cycle behind the one before, and must get its contrast at its `contrast_due`.
    """

    def __init__(self, spec: FrontSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "valid": In(1),
                "sums": In(spec.column),
                "contrasts": In(data.ArrayLayout(spec.judging.contrast_bits, spec.lanes)),
                "verdicts": Out(data.ArrayLayout(spec.verdict, spec.lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, valid, sums = Module(), self.valid, self.sums.as_value()
        for number, verdict in enumerate(self.verdicts):
            if number:
                valid = own_strobe(m, valid, f"valid_for_lane{number}")
                sums = register(m, sums, f"sums_for_lane{number}")
            m.submodules[f"lane{number}"] = lane = Lane(self.spec, number)
            later_lanes = self.spec.lanes - 1 - number
            m.d.comb += [
                lane.valid.eq(valid),
                lane.sums.eq(sums),
                lane.contrast.eq(self.contrasts[number]),
                verdict.eq(delay(m, lane.verdict.as_value(), later_lanes, f"verdict{number}")),
            ]
        return m
