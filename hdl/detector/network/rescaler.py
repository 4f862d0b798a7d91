"""Turns the array's sums into a layer's values: adds the bias, scales, shifts and clamps."""

from amaranth import Cat, Module, Mux, Signal, Value, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from haarware.hdl.detector.network.program import NetworkProgram
from haarware.hdl.lib.cost import Cost, adders
from haarware.hdl.lib.fabric import Fabric
from haarware.hdl.lib.pipeline import bits_for, delay, history, lookup, register
from haarware.hdl.lib.roms import ROM_LATENCY, add_rom, rom_depth
from haarware.hdl.lib.saturation import saturated, squeezed
from haarware.hdl.lib.wide_products import WIDE_LATENCY, blocks_for, wide_multiply

HIDDEN, OUTPUT = unsigned(8), signed(16)
SCALE_BITS = 8
# The table is wide and shallow, so block RAMs would be nearly empty.
MOST_WORDS_IN_LOGIC = 128

# Cycles from a group's sums to each stage of its first beat. Further beats follow, one a cycle.
HELD = 1
BIASED = HELD + 1
SCALED = BIASED + WIDE_LATENCY
# A hidden layer's beat is then shifted, and clamped into `word`.
PACKED = SCALED + 2
# A final layer's `lane` is picked, shifted, and clamped into `output`.
SENT = SCALED + 3
# `group` is wanted this long before its sums.
GROUP_LEAD = 1 + ROM_LATENCY - HELD


def _factor_layout(program: NetworkProgram) -> data.StructLayout:
    """What one beat needs. `shift` counts among the distinct shifts of its kind of layer."""
    shifts = max(len(program.shifts(final=final)) for final in (False, True))
    return data.StructLayout(
        {
            "biases": data.ArrayLayout(program.sum_bits, program.lanes),
            "scales": data.ArrayLayout(SCALE_BITS, program.lanes),
            "shift": bits_for(shifts - 1),
        }
    )


def _factors(program: NetworkProgram) -> list[dict[str, object]]:
    words = []
    for laid in program.layers:
        shift = program.shifts(final=laid.final).index(laid.layer.shift)
        biases = laid.biases - program.array.surplus(laid.weights).sum(axis=(1, 2))
        by_beat = (
            part.reshape(-1, program.lanes).tolist()
            for part in (biases % 2**program.sum_bits, laid.scales)
        )
        words += [
            {"biases": biases, "scales": scales, "shift": shift}
            for biases, scales in zip(*by_beat, strict=True)
        ]
    return words


class Rescaler(wiring.Component):
    """Takes a group's `sums` in `beats` of `lanes` each, and never waits.

    `announce` and `group` come `GROUP_LEAD` cycles before the sums, and `lane` `SCALED` cycles
    after them. `word` holds the latest values of a hidden layer, and `output` one of a final one.
    """

    def __init__(self, program: NetworkProgram) -> None:
        self.program = program
        super().__init__(
            {
                "announce": In(1),
                "group": In(bits_for(program.groups - 1)),
                "sums": In(data.ArrayLayout(program.sum_bits, program.array.outputs)),
                "lane": In(bits_for(program.lanes - 1)),
                "word": Out(program.array.word),
                "output": Out(OUTPUT),
            }
        )

    @staticmethod
    def cost(fabric: Fabric, program: NetworkProgram) -> Cost:
        width, words = _factor_layout(program).size, program.groups * program.beats
        if words <= MOST_WORDS_IN_LOGIC:
            table = Cost(luts=width * words / 16, flip_flops=width)
        else:
            table = Cost(rams=fabric.block_count(width, rom_depth(words)), flip_flops=width)
        held = program.sum_bits * program.array.outputs
        holding = Cost(luts=held - program.sum_bits * program.lanes, flip_flops=held)
        clamping = Cost(luts=8 + 9 * len(program.shifts(final=False)), flip_flops=20)
        blocks = blocks_for(program.sum_bits)
        scaling = Cost(multipliers=blocks, flip_flops=4 * program.sum_bits + 24 * blocks + 16)
        lane = adders(1, program.sum_bits) + scaling + adders(blocks - 1, 10) + clamping
        sending = Cost(
            luts=program.scaled_bits * program.lanes / 2 + 16 * len(program.shifts(final=True)),
            flip_flops=program.scaled_bits + 50 + program.array.word.size,
        )
        return table + holding + program.lanes * lane + sending

    def elaborate(self, platform: object) -> Module:
        m, program = Module(), self.program
        factors = self._look_up(m)
        arriving = delay(m, self.announce, GROUP_LEAD, "arriving")
        held = Signal(self.sums.shape(), reset_less=True)
        beat_bits = program.lanes * program.sum_bits
        # What moves down from the top does not matter, so the top needs no multiplexer.
        moved = Cat(held.as_value()[beat_bits:], self.sums.as_value()[-beat_bits:])
        m.d.sync += held.eq(Mux(arriving, self.sums, moved))

        scaled = []
        for lane in range(program.lanes):
            total = held[lane] + factors.biases[lane]
            biased = register(m, total, f"biased{lane}", signed(program.sum_bits))
            scale = register(m, factors.scales[lane], f"scale{lane}")
            shape = signed(program.scaled_bits)
            scaled.append(wide_multiply(m, biased, scale, f"scaled{lane}", shape))
        shift = delay(m, factors.shift, SCALED - HELD, "shift")
        self._pack(m, scaled, shift)
        self._send(m, scaled, shift)
        return m

    def _look_up(self, m: Module) -> data.View:
        """Each beat's factors, when that beat is `HELD`."""
        layout, words = _factor_layout(self.program), _factors(self.program)
        address = Signal(bits_for(len(words) - 1), name="factor_address")
        m.d.sync += address.eq(Mux(self.announce, self.group * self.program.beats, address + 1))
        if len(words) > MOST_WORDS_IN_LOGIC:
            return add_rom(m, "factors", layout, words, address)
        table = [layout.const(word).as_bits() for word in words]
        place = delay(m, address, ROM_LATENCY - 1, "factor_place")
        return layout(register(m, lookup(place, table), "factors", layout.size))

    def _pack(self, m: Module, scaled: list[Value], shift: Value) -> None:
        values = []
        for lane, value in enumerate(scaled):
            choices = [squeezed(value >> n, HIDDEN) for n in self.program.shifts(final=False)]
            values.append(saturated(register(m, _pick(choices, shift), f"shifted{lane}"), HIDDEN))
        word = Signal(self.word.shape().size, reset_less=True)
        with m.If(self._beat_at(m, SCALED + 1)):
            m.d.sync += word.eq(Cat(word[8 * len(values) :], *values))
        m.d.comb += self.word.eq(word)

    def _send(self, m: Module, scaled: list[Value], shift: Value) -> None:
        passes = max(laid.loops.x.turns for laid in self.program.layers if laid.final)
        picked = register(m, _pick(scaled[:passes], self.lane), "picked")
        choices = [squeezed(picked >> n, OUTPUT) for n in self.program.shifts(final=True)]
        shifted = register(m, _pick(choices, register(m, shift, "final_shift")), "final_shifted")
        m.d.comb += self.output.eq(register(m, saturated(shifted, OUTPUT), "final_value"))

    def _beat_at(self, m: Module, stage: int) -> Value:
        """Whether some beat is at this stage."""
        ago = history(m, self.announce, GROUP_LEAD + stage + self.program.beats - 2, "announced")
        return register(m, Cat(ago[-self.program.beats :]).any(), "packing")


def _pick(choices: list[Value], index: Value) -> Value:
    """Any of them, if the index is past the last."""
    if len(choices) == 1:
        return choices[0]
    bit = bits_for(len(choices) - 1) - 1
    return Mux(index[bit], _pick(choices[2**bit :], index), _pick(choices[: 2**bit], index))
