"""What a compact core is made of, and which of its memories go into large RAMs."""

from haarware.hdl.detector.compact.capacity import WORD_BITS, Capacity
from haarware.hdl.detector.compact.formats import SUM_BITS
from haarware.hdl.lib.cost import Cost
from haarware.hdl.lib.fabric import LARGE_RAM_SHAPE, Fabric
from haarware.hdl.lib.pipeline import bits_for

# Counted after synthesis, with the default widths.
_LOGIC = Cost(luts=1320, adder_bits=1040, chains=55, flip_flops=2300)
_MIXER = Cost(luts=90, adder_bits=30, chains=1, flip_flops=190, multipliers=1)
# What each bit beyond those defaults adds, roughly.
_FOR_EACH_BIT = Cost(luts=3, adder_bits=3, flip_flops=5)
_WIDTHS = ("area", "contrast", "feature", "threshold", "gain", "slack", "sum", "bias", "scale")


def block_costs(capacity: Capacity) -> dict[str, Cost]:
    default = Capacity(capacity.frame)
    wider = sum(getattr(capacity, f"{n}_bits") - getattr(default, f"{n}_bits") for n in _WIDTHS)
    # Four for the weights, one to normalise, and the two whose widths vary.
    multipliers = 5 + _blocks(capacity.threshold_bits, capacity.contrast_bits + 1)
    multipliers += _blocks(capacity.sum_bits, capacity.scale_bits + 1)
    logic = _LOGIC + wider * _FOR_EACH_BIT + Cost(multipliers=multipliers)
    return {"logic": logic} | ({"mixer": _MIXER} if capacity.rgb else {})


def _blocks(first_bits: int, second_bits: int) -> int:
    """Multiplier blocks, if they are as narrow as an iCE40's."""
    return -(-first_bits // 16) * -(-second_bits // 16)


def _shapes(capacity: Capacity) -> dict[str, tuple[int, int]]:
    """The width and depth of each memory."""
    return {
        "frame": (8, capacity.frame.width * capacity.frame.height),
        "band": (SUM_BITS, capacity.band_words),
        "model": (WORD_BITS, capacity.model_words),
        "program": (WORD_BITS, capacity.program_words),
        "values": (8, capacity.value_words),
        "totals": (capacity.square_sum_bits, 4 * capacity.strip_columns),
    }


def large_rams(capacity: Capacity, fabric: Fabric) -> dict[str, int]:
    """How many each memory takes. The frame has the first claim, then the band, then the model."""
    (words, bits), taken = LARGE_RAM_SHAPE, dict[str, int]()
    for name in "frame", "band", "model":
        width, depth = _shapes(capacity)[name]
        # Narrow words share one of a large RAM's, and wide ones lie across several RAMs.
        sharing, abreast = max(bits // width, 1), max(width // bits, 1)
        count = abreast * -(-depth // (words * sharing))
        if sum(taken.values()) + count <= fabric.large_rams:
            taken[name] = count
    return taken


def memory_costs(capacity: Capacity, fabric: Fabric, own_words: int) -> dict[str, Cost]:
    """A model in large RAMs needs a ROM too, of the `own_words` that it starts with."""
    large, shapes = large_rams(capacity, fabric), _shapes(capacity)
    if "model" in large:
        shapes["first_model"] = WORD_BITS, 1 << bits_for(own_words - 1)
    return {
        name: Cost(large_rams=large[name]) if name in large else _in_blocks(fabric, *shape)
        for name, shape in shapes.items()
    }


def _in_blocks(fabric: Fabric, width: int, depth: int) -> Cost:
    """Synthesis gives all of a memory's blocks one shape, and joins them with a multiplexer."""
    rams, banks = min(
        (-(-width // bits) * -(-depth // words), -(-depth // words))
        for words, bits in fabric.block_shapes
    )
    return Cost(rams=rams, luts=width * (banks - 1) * 2 / 3 + 2 * (banks - 1))
