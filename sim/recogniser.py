"""Runs a recogniser's Verilog on faces, and compares every word with the reference."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from haarware.errors import InputError
from haarware.hdl.output.design import Design, open_design
from haarware.hdl.recogniser.estimate import cycles_per_face
from haarware.hdl.recogniser.generate import design_tables
from haarware.hdl.recogniser.top import FACE, IDENTITY, IDENTITY_WORD, UNKNOWN
from haarware.media.pictures import Picture
from haarware.recognition.faces import as_face
from haarware.recognition.reference import Faces, recognise
from haarware.recognition.tables import Tables
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent
from haarware.sim.compiler import Simulator
from haarware.sim.streams import STALL_SHARE, Beats, Conditions, StreamPorts, raster_beats, simulate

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
class Verification:
    """`answers` are the circuit's. The latency runs from the first pixel to the first answer.

    `cycles_per_face` is the mean gap between answers or, with stalls, the whole run's mean.
    """

    simulator: Simulator
    answers: list[Answer]
    mismatches: list[str]
    cycles_per_face: float | None
    latency: int | None

    @property
    def bit_exact(self) -> bool:
        return not self.mismatches


def verify(
    design: Design | PathLike,
    crops: Sequence[Picture],
    *,
    stalls: bool = False,
    seed: int = 0,
    simulator: Simulator | None = None,
    waves: PathLike | None = None,
    netlist: bool = False,
    progress: Progress = silent,
) -> Verification:
    """Simulate the Verilog file in a gallery's folder from `generate`, with faces back to back.

    Each crop is stretched to 32x32. The options are those of `haarware.sim.detector.verify`.
    """
    design = open_design(design)
    tables, verilog, module = design_tables(design), design.verilog(), design.report.module
    if not len(crops):
        raise InputError("there are no pictures to verify with")
    faces = np.array([as_face(crop) for crop in crops])
    if netlist:
        from haarware.sim.netlist import synthesised

        verilog = synthesised(verilog, module, progress)

    def stimulus() -> Iterable[Beats]:
        for number, face in enumerate(faces):
            progress("Simulating", number, len(faces))
            yield raster_beats(face)

    simulator, share = simulator or Simulator.best(), STALL_SHARE * stalls
    blocked = _BLOCKED_FACES * cycles_per_face(tables)
    trace = simulate(
        verilog,
        StreamPorts(module, FACE, IDENTITY),
        stimulus(),
        packets=len(faces),
        longest_packet=1,
        patience=blocked,
        conditions=Conditions(share, share, output_blocked_until=blocked * stalls, seed=seed),
        simulator=simulator,
        waves=waves,
        progress=progress,
    )
    answers = [Answer.from_word(int(word)) for packet in trace.packets for word in packet.words]
    mismatches = list(_differences(crops, answers, expected_answers(tables, faces)))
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
    return Verification(simulator, answers, mismatches, pace, latency)


def expected_answers(tables: Tables, faces: Faces) -> list[Answer]:
    return [
        Answer(person if score >= tables.threshold else None, score, person)
        for person, score in recognise(tables, faces).tolist()
    ]


def _differences(
    crops: Sequence[Picture], answers: list[Answer], wanted: list[Answer]
) -> Iterator[str]:
    for number, (crop, circuit, reference) in enumerate(zip(crops, answers, wanted, strict=False)):
        name = f"face {number}" + (f" ({crop})" if isinstance(crop, str | os.PathLike) else "")
        for field, ours, theirs in zip(Answer._fields, circuit, reference, strict=True):
            if ours != theirs:
                yield f"{name}: {field}: circuit {ours}, reference {theirs}"
