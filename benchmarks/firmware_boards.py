"""Full-size builds: `uv run python benchmarks/firmware_boards.py [NAME...]`.

A board's name gives its bitstream. `all-options` routes the VGA core with every option on, and
divides the clock by its simulated cycles on frames of four fddb-dev photographs each.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from mosaics import mosaics, route_and_simulate

from haarware.firmware.build import build_board
from haarware.geometry import Size
from haarware.hdl.detector.generate import generate

QVGA, VGA = Size(320, 240), Size(640, 480)
BOARDS = {
    "tang-primer-20k": {"size": QVGA},
    "ulx3s-25f": {"size": VGA},
    "ulx3s-85f": {"size": VGA},
}
ALL_OPTIONS = "all-options"


def all_options(out: Path) -> dict[str, object]:
    options = {"overlay": True, "rgb": True, "registers": True}
    design = generate("face-cascade", VGA, out, fps=100, device="LFE5U-45F-6", **options)
    return route_and_simulate(design, mosaics(VGA))


def measure(name: str, out: Path) -> None:
    if name == ALL_OPTIONS:
        result = all_options(out / name)
    else:
        result = build_board(
            generate("face-cascade", out=out / name, **BOARDS[name]), name
        ).as_json()
    print(json.dumps({"name": name, **result}), flush=True)


def main() -> None:
    parser, known = argparse.ArgumentParser(description=__doc__), [ALL_OPTIONS, *BOARDS]
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; default all")
    parser.add_argument("--out", type=Path, default=Path("build/firmware"))
    arguments = parser.parse_args()
    names = arguments.names or known
    with ProcessPoolExecutor() as pool:
        list(pool.map(measure, names, [arguments.out] * len(names)))


if __name__ == "__main__":
    main()
