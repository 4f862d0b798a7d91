"""Recall on mit-cmu with the circuit's grouping: `uv run python benchmarks/firmware_boxes.py`.

The pictures differ in size, so the reference finds their hits, and the Verilog of `--boxes`, at
its default capacity, groups them. Both sides clip boxes to one large frame.
"""

from pathlib import Path

import numpy as np

from haarware.detector import Detector
from haarware.grouping import group_for
from haarware.hdl.system.options import Options
from haarware.hdl.system.plan import Plan
from haarware.hdl.video.words import by_score, word_boxes
from haarware.labels import read_labels
from haarware.scoring import score_boxes
from haarware.sim.grouper import GrouperBench

TRUTH = Path(__file__).resolve().parents[2] / "shared/data/mit-cmu/truth.csv"


def main() -> None:
    detector, pictures = Detector("face", min_score=0), read_labels(TRUTH)
    hits = [detector.hits(picture.path) for picture in pictures]
    plan = Plan(detector.cascade, Options(frame=(2048, 2048), boxes=True, min_score=0))
    trace = GrouperBench(plan).run(hits)
    if trace.failure:
        raise SystemExit(trace.failure)
    circuit = [by_score(word_boxes(packet.words[:-1])) for packet in trace.packets]
    software = [group_for(detector.cascade, found, plan.frame) for found in hits]
    for name, boxes in (("software", software), ("circuit", circuit)):
        curve = score_boxes(zip(boxes, (picture.labels for picture in pictures), strict=True))
        print(f"{name}: {curve.recall_at(10):.1%} at 10, {curve.recall_at(50):.1%} at 50")
    same = sum(ours == theirs for ours, theirs in zip(circuit, software, strict=True))
    cycles = np.diff([0, *(packet.cycle for packet in trace.packets)])
    print(f"identical boxes in {same} of {len(pictures)} pictures")
    print(f"most hits {max(map(len, hits)):,}, most boxes {max(map(len, circuit))}")
    print(f"cycles a picture: mean {cycles.mean():,.0f}, most {cycles.max():,}")


if __name__ == "__main__":
    main()
