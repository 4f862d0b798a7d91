"""Frames per second against area, for routed circuits: `uv run python benchmarks/circuits.py`.

Results are kept in the output folder, so a run can name a few designs and still draw them all.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
from mosaics import crowded_cycles, mosaics, route_and_simulate

from haarware.geometry import Size
from haarware.hdl.detector.generate import generate, propose

QVGA, VGA, FULL_HD = Size(320, 240), Size(640, 480), Size(1920, 1080)
FULL_HD_SHAPE = {"unrolled": 48, "engines": 2, "lanes": 2, "multipliers": 256}


def opencv_alt() -> str:
    import cv2

    return cv2.data.haarcascades + "haarcascade_frontalface_alt.xml"


DESIGNS = {
    "1080p-face": ("face", FULL_HD, {"fps": 30, "device": "LFE5U-85F-8", **FULL_HD_SHAPE}),
    "vga": ("face-cascade", VGA, {"fps": 100, "device": "LFE5U-25F-6"}),
    "vga-face": ("face", VGA, {"unrolled": 20, "device": "LFE5U-25F-6"}),
    "vga-face-60": ("face", VGA, {"fps": 60, "device": "LFE5U-25F-6"}),
    "vga-fast": ("face-fast", VGA, {"fps": 200, "device": "LFE5U-25F-6"}),
    "vga-opencv-alt": (opencv_alt, VGA, {"unrolled": 24, "device": "LFE5U-45F-6"}),
}
IN_CROWDS = "vga-face", "vga-fast"
# As their authors publish them: name, device, frame, frames per second, six-input LUTs.
PUBLISHED = [("Rosetta", "Zynq 7045", QVGA, 30.3, 62_688)]
PUBLISHED_RATES = [("Published: Musil et al. (Zynq)", Size(1280, 720), 60)]
COUNTS = "luts", "flip_flops", "rams"
# A slow circuit is simulated on fewer frames.
MOST_CYCLES = 200_000_000


def measure(name: str, out: Path) -> None:
    model, frame, request = DESIGNS[name]
    model = model() if callable(model) else model
    design = generate(model, frame, out / name, **request)
    frames = mosaics(frame)[: MOST_CYCLES // design.report.cycles_per_frame]
    result = {"name": name, "frame": frame, **route_and_simulate(design, frames)}
    if name in IN_CROWDS:
        result["crowded_frames_per_second"] = result["clock_mhz"] * 1e6 / crowded_cycles(design)
    shape = {key: result[key] or 1 for key in ("unrolled", "engines", "lanes", "pixels_per_clock")}
    shape["multipliers"] = design.report.model_dump()["multipliers"]
    sampled = propose(model, frame, samples=frames, **shape)
    result["sampled_cycles"] = sampled.estimate.typical_cycles
    (out / f"{name}.json").write_text(json.dumps(result, indent=2))


def print_tables(results: list[dict]) -> None:
    print("| Design | Device | Unrolled, engines, lanes, pixels | LUTs | Flip-flops | RAMs", end="")
    print(" | Cycles | MHz | fps | Slowest frame, fps | Latency, cycles |")
    print("|---" * 11 + "|")
    for r in results:
        rates = (r[key] for key in ("clock_mhz", "frames_per_second", "slowest_frames_per_second"))
        speed = [f"{rate:.1f}" if rate else "" for rate in rates]
        cells = [
            r["name"],
            r["device"],
            "{unrolled}, {engines}, {lanes}, {pixels_per_clock}".format(**r),
        ]
        cells += [f"{r[key]:,.0f}" for key in (*COUNTS, "cycles")]
        print("| " + " | ".join([*cells, *speed, f"{r['latency_cycles']:,}"]) + " |")

    for r in results:
        if rate := r.get("crowded_frames_per_second"):
            print(f"\n{r['name']}: {rate:.1f} fps on wider-dev's most crowded pictures")

    print("\n| Estimate's error | LUTs | Flip-flops | RAMs | Cycles | With `--sample` |")
    print("|---" * 6 + "|")
    for r in results:
        ratios = [r["estimated_resources"][key] / r[key] for key in COUNTS]
        ratios += [r[key] / r["cycles"] for key in ("estimated_cycles", "sampled_cycles")]
        print(f"| {r['name']} | " + " | ".join(f"{ratio - 1:+.0%}" for ratio in ratios) + " |")


def plot(results: list[dict], path: Path) -> None:
    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    ours = [
        (r["name"], r["device"], r["frame"], r["frames_per_second"], r["luts"])
        for r in results
        if r["clock_mhz"]
    ]
    for label, marker, rows in (
        ("Haarware: routed and simulated, 4-input LUTs", "o", ours),
        ("Published, 6-input LUTs", "s", PUBLISHED),
    ):
        points = [(luts, width * height * rate / 1e6) for _, _, (width, height), rate, luts in rows]
        axes.scatter(*zip(*points, strict=True), marker=marker, label=label)
        for (name, device, *_), point in zip(rows, points, strict=True):
            side = "right" if point == min(points) else "left"
            axes.annotate(f"  {name} ({device})  ", point, fontsize=7, ha=side, va="center")
    for label, (width, height), rate in PUBLISHED_RATES:
        axes.axhline(width * height * rate / 1e6, color="C1", linestyle=":", label=label)
    axes.set(
        xscale="log", yscale="log", xlim=(1.5e3, 2e5), xlabel="LUTs", ylabel="Megapixels a second"
    )
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="upper left", fontsize=8)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", help=f"any of {', '.join(DESIGNS)}; default all")
    parser.add_argument("--out", type=Path, default=Path("build/circuits"))
    arguments = parser.parse_args()
    names = arguments.designs or list(DESIGNS)
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(measure, out=arguments.out), names))
    paths = [arguments.out / f"{name}.json" for name in DESIGNS]
    results = [json.loads(path.read_text()) for path in paths if path.exists()]
    print_tables(results)
    plot(results, arguments.out / "circuits.png")


if __name__ == "__main__":
    main()
