"""One round of grouping: which hits a seed removes, and the sums of those that vote on its box."""

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.grouping import JOIN_LEVELS, LEVEL_SCALES, SCALE_BITS
from haarware.hdl.lib.pipeline import (
    MULTIPLY_LATENCY,
    bits_for,
    delay,
    history,
    lookup,
    multiply,
    register,
    strobes,
)
from haarware.hdl.system.plan import Plan

_HALF = 1 << (SCALE_BITS - 1)
# Cycles after a hit comes, at which each of these is known.
_SCALED = 1 + MULTIPLY_LATENCY
_EDGES, _CENTRE, _OFFSET, _, _COMPARED, _WEIGHED = range(_SCALED + 1, _SCALED + 7)


def hit_layout(plan: Plan) -> data.StructLayout:
    return data.StructLayout(
        {
            "x": bits_for(plan.frame.width - plan.window.width),
            "y": bits_for(plan.frame.height - plan.window.height),
            "level": bits_for(len(plan.levels) - 1),
            "score": bits_for(plan.cascade.max_hit_score),
        }
    )


def edges_layout(plan: Plan, extra_bits: int = 0) -> data.StructLayout:
    """`right` and `bottom` are just outside the box."""
    across, down = (bits_for(side) + extra_bits for side in plan.frame)
    return data.StructLayout({"left": across, "top": down, "right": across, "bottom": down})


def total_bits(plan: Plan) -> int:
    return bits_for(plan.options.hit_capacity * plan.cascade.max_hit_score)


class Ballot(wiring.Component):
    """Takes a hit every cycle. One that comes with `is_seed` clears the sums and is not counted;
    the hits that it judges must come at least two cycles later.
    """

    # Cycles until a hit shows as a survivor, and until it is in the sums.
    VERDICT, LATENCY = _WEIGHED, _WEIGHED + MULTIPLY_LATENCY + 1

    def __init__(self, plan: Plan) -> None:
        self.plan, hit = plan, hit_layout(plan)
        super().__init__(
            {
                "hit": In(hit),
                "valid": In(1),
                "is_seed": In(1),
                "survivor": Out(hit),
                "survives": Out(1),
                "total": Out(total_bits(plan)),
                "sums": Out(edges_layout(plan, total_bits(plan))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self.plan
        past = history(m, self.hit.as_value(), self.VERDICT, "hit_at")
        hits = [self.hit.shape()(hit) for hit in past]
        valid = strobes(m, self.valid, _COMPARED)[-1]
        is_seed = history(m, self.is_seed, self.LATENCY - 1, "seed_at")
        scales = LEVEL_SCALES[: len(plan.levels)]
        scale = register(m, lookup(hits[0].level, scales), "scale")

        edges: dict[str, Signal] = {}
        covered, close = [], []
        for axis, names, side in (
            ("x", ("left", "right"), plan.window.width),
            ("y", ("top", "bottom"), plan.window.height),
        ):
            bits = edges_layout(plan)[names[0]].width
            near = multiply(m, hits[1][axis], scale, "near", Shape(bits + SCALE_BITS))
            extents = [side * factor + _HALF for factor in scales]
            extent = register(m, lookup(hits[_SCALED - 1].level, extents), "extent")
            low, high = (
                register(m, (near + offset) >> SCALE_BITS, name, bits)
                for name, offset in zip(names, (_HALF, extent), strict=True)
            )
            edges |= dict(zip(names, (low, high), strict=True))
            centre = register(m, low + high, "centre")
            seed_size = register(m, high - low, "seed_size", bits, when=is_seed[_EDGES])
            seed_centre = register(m, centre, "seed_centre", when=is_seed[_CENTRE])
            offset = register(m, centre - seed_centre, "offset")
            distance = register(m, abs(offset), "distance", bits + 1)
            covered.append(register(m, distance <= seed_size, "covered"))
            close.append(register(m, distance <= seed_size >> 1, "close"))

        seed_level = register(m, hits[_CENTRE].level, "seed_level", when=is_seed[_CENTRE])
        levels_apart = register(m, hits[_OFFSET].level - seed_level, "levels_apart")
        similar = register(m, abs(levels_apart) <= JOIN_LEVELS, "similar")
        m.d.sync += self.survives.eq(valid & ~(covered[0] & covered[1]))
        m.d.comb += self.survivor.eq(hits[self.VERDICT])

        member = valid & close[0] & close[1] & similar
        weight = register(m, hits[_COMPARED].score, "weight", only_if=member)

        def accumulate(total: Signal, amount: Value) -> None:
            m.d.sync += total.eq(Mux(is_seed[-1], 0, total + amount))

        accumulate(self.total, delay(m, weight, MULTIPLY_LATENCY, "weight"))
        for name, edge in edges.items():
            waited = delay(m, edge, _WEIGHED - _EDGES, name)
            accumulate(self.sums[name], multiply(m, weight, waited, "weighted"))
        return m
