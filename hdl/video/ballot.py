"""One round of grouping: which hits a seed removes, and the sums of those that vote on its box."""

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from haarware.grouping import JOIN_LEVELS, LEVEL_SCALES, SCALE_BITS
from haarware.hdl.lib.pipeline import (
    MULTIPLY_LATENCY,
    delay,
    history,
    lookup,
    multiply,
    register,
    strobes,
)
from haarware.hdl.video.grouping import Grouping

_HALF = 1 << (SCALE_BITS - 1)
# Cycles after a hit comes, at which each of these is known.
_SCALED = 1 + MULTIPLY_LATENCY
_EDGES, _CENTRE, _OFFSET, _, _COMPARED, _WEIGHED = range(_SCALED + 1, _SCALED + 7)


class Ballot(wiring.Component):
    """Takes a hit every cycle. One that comes with `is_seed` clears the sums and is not counted;
    the hits that it judges must come at least two cycles later.
    """

    # Cycles until a hit shows as a survivor, and until it is in the sums.
    VERDICT, LATENCY = _WEIGHED, _WEIGHED + MULTIPLY_LATENCY + 1

    def __init__(self, grouping: Grouping) -> None:
        self.grouping, hit = grouping, grouping.hit
        super().__init__(
            {
                "hit": In(hit),
                "valid": In(1),
                "is_seed": In(1),
                "survivor": Out(hit),
                "survives": Out(1),
                "total": Out(grouping.total_bits),
                "sums": Out(grouping.edges(grouping.total_bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, grouping = Module(), self.grouping
        past = history(m, self.hit.as_value(), self.VERDICT, "hit_at")
        hits = [self.hit.shape()(hit) for hit in past]
        valid = strobes(m, self.valid, _COMPARED)[-1]
        is_seed = history(m, self.is_seed, self.LATENCY - 1, "seed_at")
        scales = LEVEL_SCALES[: grouping.levels]
        scale = register(m, lookup(hits[0].level, scales), "scale")

        edges: dict[str, Signal] = {}
        covered, close = [], []
        for axis, names, side in (
            ("x", ("left", "right"), grouping.window.width),
            ("y", ("top", "bottom"), grouping.window.height),
        ):
            bits = grouping.edges()[names[0]].width
            near = multiply(m, hits[1][axis], scale, f"{axis}_near", Shape(bits + SCALE_BITS))
            extents = [side * factor + _HALF for factor in scales]
            extent = register(m, lookup(hits[_SCALED - 1].level, extents), f"{axis}_extent")
            low, high = (
                register(m, (near + offset) >> SCALE_BITS, name, bits)
                for name, offset in zip(names, (_HALF, extent), strict=True)
            )
            edges |= dict(zip(names, (low, high), strict=True))
            centre = register(m, low + high, f"{axis}_centre")
            seed_size = register(m, high - low, f"{axis}_seed_size", bits, when=is_seed[_EDGES])
            seed_centre = register(m, centre, f"{axis}_seed_centre", when=is_seed[_CENTRE])
            offset = register(m, centre - seed_centre, f"{axis}_offset")
            distance = register(m, abs(offset), f"{axis}_distance", bits + 1)
            covered.append(register(m, distance <= seed_size, f"{axis}_covered"))
            close.append(register(m, distance <= seed_size >> 1, f"{axis}_close"))

        seed_level = register(m, hits[_CENTRE].level, "seed_level", when=is_seed[_CENTRE])
        levels_apart = register(m, hits[_OFFSET].level - seed_level, "levels_apart")
        similar = register(m, abs(levels_apart) <= JOIN_LEVELS, "similar")
        m.d.sync += self.survives.eq(valid & ~(covered[0] & covered[1]))
        m.d.comb += self.survivor.eq(hits[self.VERDICT])

        member = valid & close[0] & close[1] & similar
        weight = register(m, hits[_COMPARED].score, "weight", only_if=member)

        def accumulate(total: Signal, amount: Value) -> None:
            m.d.sync += total.eq(Mux(is_seed[-1], 0, total + amount))

        accumulate(self.total, delay(m, weight, MULTIPLY_LATENCY, "weight_wait"))
        for name, edge in edges.items():
            waited = delay(m, edge, _WEIGHED - _EDGES, f"{name}_wait")
            accumulate(self.sums[name], multiply(m, weight, waited, f"weighted_{name}"))
        return m
