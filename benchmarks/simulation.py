"""Verifies VGA circuits on the mit-cmu pictures: `uv run python benchmarks/simulation.py`.

The times of a frame include its reference and the comparison.
"""

import argparse
import os
import time
from pathlib import Path

import haarware
from haarware.hdl.tools import scratch_folder
from haarware.media.pictures import find_pictures

PICTURES = Path(__file__).resolve().parents[2] / "shared/data/mit-cmu/images"


def seconds_used() -> float:
    """By this process and those that it has waited for."""
    return sum(os.times()[:4])


def check(model: str, pictures: list[Path], stalls: list[bool]) -> None:
    with scratch_folder() as folder:
        design = haarware.generate(model, (640, 480), folder)
        started = seconds_used()
        haarware.verify(design, pictures[:1])
        print(f"{model}: {seconds_used() - started:.1f} s for a first frame, with any compiling")
        for stalled in stalls:
            started, began = seconds_used(), time.perf_counter()
            result = haarware.verify(design, pictures, stalls=stalled)
            seconds = (seconds_used() - started) / len(pictures)
            waited = (time.perf_counter() - began) / len(pictures)
            print(
                f"  stalls {stalled}: {len(result.mismatches)} mismatches in {result.compared:,}"
                f" hits; {result.cycles_per_frame:,.0f} cycles and {waited:.2f} s a frame"
                f" ({seconds:.2f} s of processor time) in {result.simulator}",
                *result.mismatches[:3],
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["face", "face-cascade"])
    parser.add_argument("--every", type=int, default=1, help="take only each nth picture")
    parser.add_argument("--no-stalls", action="store_true", help="skip the run with stalls")
    arguments = parser.parse_args()
    pictures = find_pictures([PICTURES])[:: arguments.every]
    for model in arguments.models:
        check(model, pictures, [False] if arguments.no_stalls else [False, True])


if __name__ == "__main__":
    main()
