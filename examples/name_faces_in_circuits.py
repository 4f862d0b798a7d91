"""Run a photograph through both simulated circuits, with the host cropping between them.

uv run python examples/name_faces_in_circuits.py GALLERY PHOTOGRAPH OUT

Both circuits' Verilog and the drawn result go into the folder OUT.
"""

import sys
from pathlib import Path

import haarware
from haarware.grouping import group_hits
from haarware.recognition.faces import cut_face

FRAME = (320, 240)


def main(gallery_file: str, photograph: str, out: Path) -> None:
    model, gallery = haarware.load_model("face-cascade"), haarware.load_gallery(gallery_file)

    print("Generating and simulating the detector", file=sys.stderr)
    detected = haarware.verify(haarware.generate(model, FRAME, out / "detector"), [photograph])
    if detected.mismatches:
        sys.exit(detected.mismatches[0])
    (result,) = detected.frames

    # The host's share: group the hits, and cut out a 32x32 face for each box.
    boxes = group_hits(result.hits, model.window, min_score=model.min_score)
    if not boxes:
        sys.exit("The detector found no face.")
    faces = [cut_face(result.frame, box, gallery.framing) for box in boxes]

    print("Generating and simulating the recogniser", file=sys.stderr)
    named = haarware.verify(haarware.generate(gallery, out / "recogniser"), faces)
    if named.mismatches:
        sys.exit(named.mismatches[0])
    names = ["unknown" if a.person is None else gallery.names[a.person] for a in named.answers]
    for box, name, answer in zip(boxes, names, named.answers, strict=True):
        print(f"{name} at ({box.x}, {box.y}), score {answer.score}")
    haarware.draw_boxes(result.frame, boxes, names).save(out / "names.png")
    print(f"Wrote {out / 'names.png'}", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except haarware.InputError as error:
        sys.exit(str(error))
