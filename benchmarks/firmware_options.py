"""What each option adds to a VGA face detector: `uv run python benchmarks/firmware_options.py`.

Yosys maps the generated file for an ECP5 with the core left as a black box.
"""

from concurrent.futures import ProcessPoolExecutor

from haarware.hdl.detector.generate import generate, propose
from haarware.hdl.synthesis.yosys import synthesise
from haarware.hdl.targets.ecp5 import ECP5
from haarware.hdl.tools import scratch_folder

VGA = (640, 480)
CHOICES = [("boxes",), ("overlay",), ("rgb",), ("registers",), ("overlay", "rgb", "registers")]


def row(choice: tuple[str, ...]) -> str:
    with scratch_folder() as folder:
        design = generate("face-cascade", VGA, folder, **dict.fromkeys(choice, True))
        top = design.report.module
        core = f"module {top}__core("
        (folder / "outer.v").write_text(
            design.verilog().decode().replace(core, f"(* blackbox *) {core}")
        )
        used = synthesise(folder, ["outer.v"], top, ECP5)
    plain = propose("face-cascade", VGA).estimate.resources
    estimated = design.report.model_dump()["estimated_resources"]["luts"] - plain.luts
    cells = [
        f"`{' '.join(f'--{name}' for name in choice)}`",
        *(f"{n:,}" for n in (*used, estimated)),
    ]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| Options | LUT4 | Flip-flops | Block RAMs | Multipliers | LUT4, estimated |")
    print("|---" * 6 + "|")
    with ProcessPoolExecutor() as pool:
        print("\n".join(pool.map(row, CHOICES)))
