"""Plants single faults in a circuit's Verilog: `uv run python benchmarks/planted_faults.py`.

Each fault narrows a register, flips a comparison or changes a constant, at a random place. The
faulty file then meets the checks that the tests use, and ABC tries to prove that the fault changes
nothing. What is left is printed, for a reader to judge.
"""

import argparse
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from haarware.hdl.detector.generate import generate
from haarware.hdl.output.design import Design, open_design
from haarware.sim.detector import verify

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.cascades import (
    PAINTERS,
    extreme_pictures,
    patchy_picture,
    random_cascade,
    random_picture,
)
from support.proofs import never_high
from support.stream_bench import StreamBench

FRAME = 48, 21
SAMPLE = patchy_picture(np.random.default_rng(3), *FRAME)
UNDECIDED = "neither caught nor proved harmless"
FLIPPED = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


class Fault(NamedTuple):
    kind: str
    module: str
    line: int
    text: str


def possible_faults(lines: list[str], rng: np.random.Generator) -> Iterator[Fault]:
    module, widths = "", {}
    for number, line in enumerate(lines):
        if found := re.match(r"module (\w+)", line):
            module, widths = found[1], {}
        elif found := re.match(r" +reg \[(\d+):0\] (\S+) ", line):
            widths[found[2]] = int(found[1])
        elif (found := re.match(r" +(\S+) +<= (.+);", line)) and found[1] in widths:
            bits = widths[found[1]]
            text = f"    {found[1]} <= {found[2]} & {{{bits}{{1'b1}}}};"
            yield Fault("narrowed register", module, number, text)
        elif line.startswith("  assign"):
            if found := re.search(r"(?<= )(==|!=|<=?|>=?)(?= )", line):
                text = line[: found.start()] + FLIPPED[found[0]] + line[found.end() :]
                yield Fault("flipped comparison", module, number, text)
            if found := re.search(r"(\d+)'h([0-9a-f]+)\b", line):
                value = int(found[2], 16) ^ 1 << int(rng.integers(int(found[1])))
                text = f"{line[: found.start(2)]}{value:x}{line[found.end() :]}"
                yield Fault("changed constant", module, number, text)


def first_failed_check(design: Design) -> str | None:
    rng = np.random.default_rng(0)
    pictures = extreme_pictures(*FRAME)
    pictures += [paint(rng, *FRAME) for _ in range(15) for paint in PAINTERS]
    for stalls in (False, True):
        if not verify(design, pictures, stalls=stalls).bit_exact:
            return "verify" + " --stalls" * stalls
    if verify(design, [SAMPLE] * 3).frames[-1].cycles > 1.02 * design.report.cycles_per_frame:
        return "the estimate of cycles"
    bench = StreamBench(design, random_picture(rng, *FRAME))
    for name, check in {
        "broken frames": partial(bench.check_broken_frames, 0.4),
        "stray pixels": bench.check_stray_pixels,
        "blocked output": bench.check_blocked_output,
        "resets": bench.check_resets,
    }.items():
        try:
            check()
        except AssertionError:
            return name
    return None


def provably_harmless(design: Design, faulty: Design, module: str) -> bool:
    """All that the module drives stays the same, whatever comes from outside it and its parts."""
    shutil.copy(design.verilog_path, faulty.folder / "sound.v")
    script = ""
    for name, file in ("sound", "sound.v"), ("faulty", faulty.verilog_path.name):
        script += f"read_verilog {file}; hierarchy -top {module}; proc; memory_collect; "
        script += f"expose -evert {module}/t:$mem_v2 {module}/t:{module}__*; "
        script += f"hierarchy -top {module}; opt_clean; setundef -zero -init -undriven; "
        script += f"rename -top {name}; design -stash {name}; "
    script += "design -copy-from sound sound; design -copy-from faulty faulty; "
    script += "miter -equiv -flatten sound faulty both; hierarchy -top both"
    verdict = never_high(faulty.folder, script, "scorr; dc2; pdr -T 10")
    if verdict is None:  # `pdr` does nothing when `scorr` has left no register.
        verdict = never_high(faulty.folder, script, "scorr; dc2; comb; orpos; dsat")
    return bool(verdict)


def plant(design: Design, fault: Fault) -> str:
    with tempfile.TemporaryDirectory() as folder:
        copy = open_design(shutil.copytree(design.folder, folder, dirs_exist_ok=True))
        lines = copy.verilog_path.read_text().splitlines()
        lines[fault.line] = fault.text
        copy.verilog_path.write_text("\n".join(lines))
        check, harmless = first_failed_check(copy), provably_harmless(design, copy, fault.module)
    assert not (check and harmless), f"the proof is unsound for {fault}"
    return f"caught by {check}" if check else "proved harmless" if harmless else UNDECIDED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=20, help="faults of each of the three kinds")
    parser.add_argument("--out", type=Path, default=Path("build/planted-faults"))
    arguments = parser.parse_args()
    rng = np.random.default_rng(8)
    cascade = random_cascade(rng, (6, 5), stages=3, stumps_per_stage=3, keep=0.6, telling=True)
    cascade = cascade.model_copy(update={"min_contrast": 2})
    shape = {"unrolled": 4, "engines": 2, "lanes": 2, "pixels_per_clock": 2}
    design = generate(cascade, FRAME, arguments.out, samples=[SAMPLE], **shape)
    if failed := first_failed_check(design):
        raise SystemExit(f"without any fault, the circuit fails {failed}")

    lines, faults, counts = design.verilog_path.read_text().splitlines(), [], Counter()
    possible = list(possible_faults(lines, rng))
    for fault in (possible[number] for number in rng.permutation(len(possible))):
        counts[fault.kind] += 1
        faults += [fault] * (counts[fault.kind] <= arguments.each)
    with ProcessPoolExecutor() as pool:
        verdicts = list(pool.map(partial(plant, design), faults))
    for fault, verdict in zip(faults, verdicts, strict=True):
        if verdict == UNDECIDED:
            print(f"{fault.module}, line {fault.line + 1}: {fault.kind}")
            print(f"  - {lines[fault.line].strip()}\n  + {fault.text.strip()}")
    for verdict, count in Counter(verdicts).most_common():
        print(f"{count} of {len(faults)} {verdict}")


if __name__ == "__main__":
    main()
