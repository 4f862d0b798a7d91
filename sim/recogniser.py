"""Runs a recogniser's Verilog on faces, and compares every word with the reference."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Unpack

import numpy as np

from haarware.errors import InputError
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.recogniser.estimate import cycles_per_face
from haarware.hdl.recogniser.generate import design_tables, swapped_tables
from haarware.hdl.recogniser.top import FACE, IDENTITY, IDENTITY_WORD, UNKNOWN
from haarware.media.pictures import Picture
from haarware.recognition.faces import as_face
from haarware.recognition.reference import Faces, recognise
from haarware.recognition.tables import Tables
from haarware.runtime.files import PathLike
from haarware.runtime.keywords import spelt_out
from haarware.sim.bench import BenchKeywords, SimulationBench
from haarware.sim.compiler import Simulator
from haarware.sim.faces import face_that_is
from haarware.sim.outcome import Outcome, counted
from haarware.sim.streams import Beats, Conditions, StreamPorts, raster_beats, simulate

# One word in thousands of cycles hardly ever waits, so the output is first blocked until every
# buffer is full.
_BLOCKED_FACES = 10


class Answer(NamedTuple):
    """An output word. `person` is None for a stranger."""

    person: int | None
    score: int
    likeliest: int
    faults: int = 0
    reserved: int = 0

    @classmethod
    def from_word(cls, word: int) -> "Answer":
        fields = IDENTITY_WORD.from_bits(word)
        person, *rest = (fields[name] for name in cls._fields)
        return cls(None if person == UNKNOWN else person, *rest)


@dataclass(frozen=True)
class FaceVerification(Outcome):
    """`answers` are the circuit's to the given faces, and `compared` counts added faces too.

    The latency runs from the first pixel to the first answer. `cycles_per_face` is the mean gap
    between answers or, with stalls, the whole run's mean.
    """

    simulator: Simulator
    answers: list[Answer]
    mismatches: list[str]
    cycles_per_face: float | None
    latency: int | None
    compared: int

    def as_json(self) -> dict[str, object]:
        return {
            "bit_exact": self.bit_exact,
            "simulator": self.simulator,
            "faces": len(self.answers),
            "named": sum(answer.person is not None for answer in self.answers),
            "compared": self.compared,
            "cycles_per_face": self.cycles_per_face,
            "latency_cycles": self.latency,
            "mismatches": self.mismatches,
        }

    def summary(self) -> str:
        added = self.compared - len(self.answers)
        drawn = f", and {counted(added, 'drawn face')}" * bool(added)
        pace = f"{self.cycles_per_face:,.0f} cycles per face; " if self.cycles_per_face else ""
        return (
            "bit-exact: {named:,} of {faces:,} named{drawn}, simulated by {simulator}\n"
            "{pace}{latency_cycles:,} cycles from the first pixel to its answer"
        ).format(**self.as_json(), drawn=drawn, pace=pace)


@spelt_out
def verify(
    design: Design | PathLike,
    crops: Sequence[Picture],
    **keywords: Unpack[BenchKeywords],
) -> FaceVerification:
    """Simulate the Verilog file in a gallery's folder from `generate`, with faces back to back.

    Each crop is stretched to 32x32. If none gets a name, or all do, a face is added that shows the
    other answer. The options are `haarware.verify`'s.
    """
    design, bench = open_design(design), SimulationBench.checked(**keywords)
    tables, verilog, module = design_tables(design), design.verilog(), design.report.module
    if not len(crops):
        raise InputError("there are no pictures to verify with")
    faces = _with_both_answers(tables, np.array([as_face(crop) for crop in crops]))

    def stimulus() -> Iterable[Beats]:
        for number, face in enumerate(faces):
            bench.progress("Simulating", number, len(faces))
            yield raster_beats(face)

    share, stalls = bench.stall_share, bench.stalls
    blocked = _BLOCKED_FACES * cycles_per_face(tables)
    trace = simulate(
        bench.under_test(design, verilog),
        StreamPorts(module, FACE, IDENTITY),
        stimulus(),
        packets=len(faces),
        longest_packet=1,
        patience=blocked,
        conditions=Conditions(share, share, output_blocked_until=blocked * stalls, seed=bench.seed),
        simulator=bench.simulator,
        waves=bench.waves,
        private=True,
        progress=bench.progress,
    )
    answers = [Answer.from_word(int(word)) for packet in trace.packets for word in packet.words]
    wanted = expected_answers(tables, faces)
    mismatches = list(_differences(crops, answers, wanted))
    if all(answer.person is None for answer in wanted):
        mismatches.append(
            "nothing was compared: no face gets a name, and none could be drawn;"
            " give a picture of someone in the gallery"
        )
    if trace.failure:
        mismatches.append(f"face {min(len(answers), len(faces) - 1)}: {trace.failure}")
    if not len(trace.packets) == len(answers) == len(faces):
        counts = f"{len(answers)} words in {len(trace.packets)} packets"
        mismatches.append(f"{len(faces)} faces gave {counts}")
    ends = [packet.cycle for packet in trace.packets]
    pace = float(np.diff(ends).mean()) if len(ends) > 1 else None
    latency = ends[0] - trace.first_beats[0] if ends and trace.first_beats else None
    if stalls and pace and latency:  # Answers that were held back leave faster than any is made.
        pace = (latency + ends[-1] - ends[0]) / len(ends)
    mismatches += swapped_tables(design, tables)
    given = answers[: len(crops)]
    return FaceVerification(bench.simulator, given, mismatches, pace, latency, len(faces))


def _with_both_answers(tables: Tables, faces: Faces) -> Faces:
    seen = {answer.person is not None for answer in expected_answers(tables, faces)}
    drawn = (face_that_is(tables, named=named) for named in {True, False} - seen)
    return np.array([*faces, *(face for face in drawn if face is not None)])


def expected_answers(tables: Tables, faces: Faces) -> list[Answer]:
    return [
        Answer(person if score >= tables.threshold else None, score, person)
        for person, score in recognise(tables, faces).tolist()
    ]


def _differences(
    crops: Sequence[Picture], answers: list[Answer], wanted: list[Answer]
) -> Iterator[str]:
    for number, (circuit, reference) in enumerate(zip(answers, wanted, strict=False)):
        crop = crops[number] if number < len(crops) else "added"
        name = f"face {number}" + (f" ({crop})" if isinstance(crop, str | os.PathLike) else "")
        for field, ours, theirs in zip(Answer._fields, circuit, reference, strict=True):
            if ours != theirs:
                yield f"{name}: {field}: circuit {ours}, reference {theirs}"
