"""Boxes that a camera's circuit keeps in a crowd: `uv run python benchmarks/camera_crowds.py DATA`.

DATA holds `mit-cmu`. Its most crowded pictures follow each other with VGA timing, to a core that
has default options. A box is kept if one of the circuit's overlaps it by half.
"""

import argparse
from pathlib import Path

from haarware import Detector
from haarware.geometry import Size
from haarware.grouping import group_for
from haarware.hdl.detector.generate import generate
from haarware.hdl.detector.scenes import fit
from haarware.hdl.tools import scratch_folder
from haarware.media.pictures import as_grey, find_pictures
from haarware.scoring import overlap
from haarware.sim.detector import verify

VGA, TOTAL, PICTURES = Size(640, 480), Size(800, 525), 5
# Device, frames per second, and the core's clock in MHz.
DESIGNS = ("LFE5U-85F-8", 60, 100), ("LFE5U-25F-6", 30, 100), ("LFE5U-25F-6", 60, 100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="face")
    arguments = parser.parse_args()
    detector = Detector(arguments.model)
    model = detector.cascade
    frames = [
        fit(as_grey(path), VGA) for path in find_pictures([arguments.data / "mit-cmu/images"])
    ]
    frames = sorted(frames, key=lambda frame: -len(detector.detect(frame)))[:PICTURES]

    print("| Device | Rates | Buffer | Boxes kept | In all | Frames shed | Mismatches |")
    print("|---" * 7 + "|")
    for device, rate, mhz in DESIGNS:
        camera = {"clock_mhz": rate * TOTAL.width * TOTAL.height / 1e6, "total": TOTAL}
        with scratch_folder() as folder:
            design = generate(model, VGA, folder, device=device, clock_mhz=mhz, camera=camera)
            result = verify(design, frames)
        counts = []
        for frame, sent in zip(frames, result.frames, strict=True):
            found = group_for(model, sent.hits, VGA, min_score=model.min_score)
            wanted = detector.detect(frame)
            kept = sum(any(overlap(box, other) >= 0.5 for other in found) for box in wanted)
            counts.append((kept, len(wanted)))
        cells = [
            device,
            f"{rate} Hz, {mhz} MHz",
            f"{design.report.model_dump()['camera']['buffer_depth']:,}",
            ", ".join(f"{kept} of {total}" for kept, total in counts),
            f"{sum(kept for kept, _ in counts) / sum(total for _, total in counts):.0%}",
            sum(frame.shed for frame in result.frames),
            len(result.mismatches),
        ]
        print(f"| {' | '.join(map(str, cells))} |", *result.mismatches[:3], sep="\n", flush=True)


if __name__ == "__main__":
    main()
