"""Verifies the VGA circuit on every mit-cmu picture: `uv run python benchmarks/simulation.py`."""

import tempfile
import time
from pathlib import Path

from haarware.hdl.detector.generate import generate
from haarware.media.pictures import find_pictures
from haarware.sim.detector import verify

PICTURES = Path(__file__).resolve().parents[2] / "shared/data/mit-cmu/images"
CAMERA = {"clock_mhz": 25.175, "total": (800, 525)}


def check(label: str, pictures: list[Path], stalls: list[bool], **request: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        design = generate("face-cascade", (640, 480), folder, **request)
        print(f"{label}: generated in {time.perf_counter() - started:.1f} s")
        verify(design, pictures[:1])  # Compiles the simulator.
        for stalled in stalls:
            started = time.perf_counter()
            result = verify(design, pictures, stalls=stalled)
            seconds = (time.perf_counter() - started) / len(pictures)
            print(
                f"  stalls {stalled}: {len(result.mismatches)} mismatches in"
                f" {sum(len(frame.hits) for frame in result.frames):,} hits;"
                f" {result.cycles_per_frame / design.report.pyramid_pixels:.2f} cycles a pyramid"
                f" pixel; {seconds:.2f} s a frame in {result.simulator}",
                *result.mismatches[:3],
                flush=True,
            )


if __name__ == "__main__":
    photographs = find_pictures([PICTURES])
    check("Default options", photographs, [False, True])
    check("VGA camera at 60 Hz", photographs[::20], [False], camera=CAMERA, device="LFE5U-45F-6")
