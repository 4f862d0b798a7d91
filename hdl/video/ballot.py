"""One round of grouping: which hits a seed removes, and the sums of those that vote on its box."""

from amaranth import Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, wiring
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
from haarware.hdl.lib.wide_products import WIDE_LATENCY, wide_multiply
from haarware.hdl.video.grouping import Grouping

# Centres and sizes are in half pixels.
_FRACTION_BITS = SCALE_BITS + 1
# Cycles after a hit comes, at which each of these is known.
_SCALED = 1 + WIDE_LATENCY
_MIDDLE, _EDGES, _CENTRE, _OFFSET, _, _COMPARED, _WEIGHED = range(_SCALED + 1, _SCALED + 8)
_AXES = (("x", "left", "right"), ("y", "top", "bottom"))


class Ballot(wiring.Component):
    """Takes a hit every cycle. One that comes with `is_seed` clears the sums and is not counted;
    the hits that it judges must come at least two cycles later. `seed` is the last such hit.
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
                "seed": Out(hit),
                "survivor": Out(hit),
                "survives": Out(1),
                "total": Out(grouping.total_bits),
                "sums": Out(grouping.sums),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, grouping = Module(), self.grouping
        past = history(m, self.hit.as_value(), self.VERDICT, "hit_at")
        hits = [self.hit.shape()(hit) for hit in past]
        valid = strobes(m, self.valid, _COMPARED)[-1]
        is_seed = history(m, self.is_seed, self.LATENCY - 1, "seed_at")
        scale = register(m, lookup(hits[0].level, LEVEL_SCALES[: grouping.levels]), "scale")

        edges: dict[str, Signal] = {}
        covered, close = [], []
        for axis, (name, *sides) in enumerate(_AXES):
            low, high = self._edges(m, axis, hits, scale)
            edges |= dict(zip(sides, (low, high), strict=True))
            centre = register(m, low + high, f"{name}_centre")
            seed_size = register(m, high - low, f"{name}_seed_size", len(low), when=is_seed[_EDGES])
            seed_centre = register(m, centre, f"{name}_seed_centre", when=is_seed[_CENTRE])
            offset = register(m, centre - seed_centre, f"{name}_offset")
            distance = register(m, abs(offset), f"{name}_distance", len(centre))
            covered.append(register(m, distance <= seed_size, f"{name}_covered"))
            close.append(register(m, distance <= seed_size >> 1, f"{name}_close"))

        m.d.comb += self.seed.eq(register(m, past[_CENTRE], "held_seed", when=is_seed[_CENTRE]))
        levels_apart = register(m, hits[_OFFSET].level - self.seed.level, "levels_apart")
        similar = register(m, abs(levels_apart) <= JOIN_LEVELS, "similar")
        same_class: Value = Const(1)
        if grouping.class_field:
            alike = hits[_COMPARED - 1].class_index == self.seed.class_index
            same_class = register(m, alike, "same_class")
        beside = close[0] & close[1] & similar
        m.d.sync += self.survives.eq(valid & ~Mux(same_class, covered[0] & covered[1], beside))
        m.d.comb += self.survivor.eq(hits[self.VERDICT])
        weight = register(m, hits[_COMPARED].score, "weight", only_if=valid & beside & same_class)

        def accumulate(total: Signal, amount: Value) -> None:
            m.d.sync += total.eq(Mux(is_seed[-1], 0, total + amount))

        accumulate(self.total, delay(m, weight, MULTIPLY_LATENCY, "weight_wait"))
        for name, edge in edges.items():
            waited = delay(m, edge, _WEIGHED - _EDGES, f"{name}_wait")
            accumulate(self.sums[name], multiply(m, weight, waited, f"weighted_{name}"))
        return m

    def _edges(
        self, m: Module, axis: int, hits: list[data.View], scale: Value
    ) -> tuple[Signal, Signal]:
        """A hit's two edges along one axis, as its middle less and plus its reach."""
        grouping, (name, *sides) = self.grouping, _AXES[axis]
        bits, scales = grouping.loose_bits[axis], LEVEL_SCALES[: grouping.levels]
        corner = wide_multiply(m, scale, hits[1][name], f"{name}_corner", Shape(bits + SCALE_BITS))
        to_middle = grouping.window[axis] - 2 * grouping.overhang
        rounding_and_margin = 2 * grouping.margin + 1 << SCALE_BITS
        offsets = [to_middle * factor + rounding_and_margin for factor in scales]
        offset = register(m, lookup(hits[_SCALED - 1].level, offsets), f"{name}_to_middle")
        middle = register(m, (corner << 1) + offset, f"{name}_middle", bits + _FRACTION_BITS)

        sizes = [size[axis] for size in grouping.sizes]
        if len(set(sizes)) == 1:
            scaled = lookup(hits[_SCALED].level, [sizes[0] * factor for factor in scales])
        else:
            size = register(m, lookup(hits[0].class_index, sizes), f"{name}_size")
            scaled = wide_multiply(m, scale, size, f"{name}_scaled_size", middle.shape())
        reach = register(m, scaled, f"{name}_reach")
        return (
            register(m, (middle - reach) >> _FRACTION_BITS, sides[0], bits),
            register(m, (middle + reach) >> _FRACTION_BITS, sides[1], bits),
        )
