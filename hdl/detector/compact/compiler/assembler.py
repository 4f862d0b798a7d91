"""Writes a program for the processor, an instruction a call.

Its words are a jump, the variables, the instructions, and the constants too large for those.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partialmethod
from typing import NamedTuple

from haarware.hdl.detector.compact.capacity import WORD_BITS
from haarware.hdl.detector.compact.instructions import INSTRUCTION, Op, Outlet, Port, When
from haarware.hdl.lib.roms import packer

_IMMEDIATE = 2 ** (INSTRUCTION["value"].width - 1)
_pack_instruction = packer(INSTRUCTION)


@dataclass(eq=False)
class Mark:
    """A label: a place in the program."""

    line: int | None = None


class Variable:
    """A program must set it before use: a reset does not."""


Operand = int | Variable


class Line(NamedTuple):
    op: Op
    operand: Operand | Mark
    when: When
    port: int
    keep: Variable | None


class Assembler:
    """A store rides on the next instruction where it can, and sums of constants are folded."""

    def __init__(self) -> None:
        self._lines: list[Line] = []
        self._storing: Variable | None = None
        self._labelled = 0

    def emit(
        self, op: Op, operand: Operand | Mark = 0, when: When = When.ALWAYS, port: int = 0
    ) -> None:
        if operand is self._storing:  # It would be read before it is written.
            if op is Op.LOAD:
                return
            self._flush()
        self._lines.append(Line(op, operand, when, port, self._storing))
        self._storing = None

    load = partialmethod(emit, Op.LOAD)
    jump = partialmethod(emit, Op.JUMP)
    call = partialmethod(emit, Op.CALL)
    leave = partialmethod(emit, Op.RETURN)

    def store(self, variable: Variable) -> None:
        self._flush()
        self._storing = variable

    def _flush(self) -> None:
        if self._storing:
            self.emit(Op.ADD, 0)

    def add(self, *terms: Operand) -> None:
        for term in terms:
            if isinstance(term, int):
                self._add_constant(term)
            else:
                self.emit(Op.ADD, term)

    def subtract(self, *terms: Operand) -> None:
        for term in terms:
            if isinstance(term, int):
                self._add_constant(-term)
            else:
                self.emit(Op.SUBTRACT, term)

    def _add_constant(self, term: int) -> None:
        follows = len(self._lines) > self._labelled and not self._storing
        match self._lines[-1] if follows else None:
            case Line(Op.ADD | Op.LOAD, int(earlier), When.ALWAYS) as line:
                self._lines[-1] = line._replace(operand=earlier + term)
            case _ if term:
                self.emit(Op.ADD, term)

    def halve(self, times: int = 1) -> None:
        for _ in range(times):
            self.emit(Op.HALVE)

    def send(self, port: Port, value: Operand = 0) -> None:
        self.emit(Op.QUEUE if port is Port.CONVOLVE else Op.SEND, value, port=port.value)

    def read(self, result: Outlet) -> None:
        self.emit(Op.READ, port=result.value)

    def sum(self, first: Operand, *terms: Operand) -> None:
        self.load(first)
        self.add(*terms)

    def let(self, variable: Variable, first: Operand, *terms: Operand) -> None:
        """Set the variable, and the accumulator, to a sum."""
        self.sum(first, *terms)
        self.store(variable)

    def at_least(self, lowest: int) -> None:
        self.subtract(lowest)
        self.load(0, When.NEGATIVE)
        self.add(lowest)

    def at_most(self, highest: Operand) -> None:
        self.subtract(highest)
        self.load(0, When.NOT_NEGATIVE)
        self.add(highest)

    def here(self, label: Mark | None = None) -> Mark:
        """Put a label, by default a new one, on the next instruction."""
        self._flush()
        label = label or Mark()
        label.line = self._labelled = len(self._lines)
        return label

    @contextmanager
    def unless(self, when: When) -> Iterator[Mark]:
        """Skip a block. The label is its end."""
        self.jump(end := Mark(), when)
        yield end
        self.here(end)

    @contextmanager
    def counting_down(self, left: Variable) -> Iterator[None]:
        """Run a block once more than the accumulator says."""
        top = self.here()
        self.store(left)
        yield
        self.sum(left, -1)
        self.jump(top, When.NOT_NEGATIVE)

    def words(self) -> list[int]:
        lines = self._lines
        variables = dict.fromkeys(line.keep for line in lines if line.keep)
        assert len(variables) < 2 ** INSTRUCTION["keep"].width
        operands = (line.operand for line in lines if isinstance(line.operand, int))
        constants = dict.fromkeys(n for n in operands if not -_IMMEDIATE <= n < _IMMEDIATE)
        first = 1 + len(variables)
        places: dict[object, int] = {variable: 1 + n for n, variable in enumerate(variables)}
        places |= {constant: first + len(lines) + n for n, constant in enumerate(constants)}

        def word(line: Line) -> int:
            value = places.get(line.operand, line.operand)
            if isinstance(value, Mark) and value.line is not None:
                value = first + value.line
            assert isinstance(value, int), "a label is never placed, or a variable never set"
            fields = {
                "op": line.op.value,
                "when": line.when.value,
                "immediate": line.operand not in places,
                "value": value,
                "port": line.port,
                "keep": places.get(line.keep, 0),
            }
            return _pack_instruction(fields)

        start = word(Line(Op.JUMP, first, When.ALWAYS, 0, None))
        pool = [constant % 2**WORD_BITS for constant in constants]
        return [start, *[0] * len(variables), *map(word, lines), *pool]
