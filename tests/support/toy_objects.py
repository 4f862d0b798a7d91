"""A small training set that takes seconds to learn: a ring with a bar, among other shapes."""

from types import SimpleNamespace

import numpy as np
from PIL import Image, ImageDraw


def clutter(rng, size=(96, 72)):
    image = Image.new("L", size, int(rng.integers(60, 200)))
    draw = ImageDraw.Draw(image)
    for _ in range(25):
        x, y = rng.integers(size) - 8
        width, height = rng.integers(3, 30, 2)
        shape = draw.ellipse if rng.random() < 0.5 else draw.rectangle
        shape((x, y, x + width, y + height), fill=int(rng.integers(256)))
    for x, y in rng.integers(size, size=(3, 2)) - 12:  # Rings without a bar are the near misses.
        draw.ellipse((x, y, x + 26, y + 26), int(rng.integers(140, 256)), int(rng.integers(90)), 4)
    return image


def draw_object(image, x, y, size, dark=30, bright=220):
    draw = ImageDraw.Draw(image)
    draw.ellipse((x, y, x + size - 1, y + size - 1), bright, dark, size // 7)
    draw.rectangle((x + size * 0.25, y + size * 0.42, x + size * 0.75, y + size * 0.58), dark)


def write_scenes(folder, count, rng):
    """Pictures with one object each; returns their label file."""
    folder.mkdir()
    rows = ["image,x,y,width,height"]
    for number in range(count):
        image, size = clutter(rng), int(rng.integers(22, 44))
        x, y = rng.integers(np.array(image.size) - size)
        draw_object(image, x, y, size, int(rng.integers(90)), int(rng.integers(140, 256)))
        image.save(folder / f"scene {number}.png")
        rows.append(f"scene {number}.png,{x},{y},{size},{size}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def write_toy_set(folder):
    rng = np.random.default_rng(0)
    (folder / "backgrounds").mkdir()
    for number in range(20):
        clutter(rng).save(folder / "backgrounds" / f"{number}.png")
    return SimpleNamespace(
        labels=write_scenes(folder / "train", 100, rng),
        truth=write_scenes(folder / "test", 30, rng),
        backgrounds=folder / "backgrounds",
    )


def write_coloured_scenes(folder, count, rng):
    """Red rings and tall red ladders, laid over grey clutter without changing its brightness."""
    folder.mkdir()
    rows = ["image,x,y,width,height,class"]
    for number in range(count):
        grey, redness = np.asarray(clutter(rng, (128, 96))) // 2 + 64, Image.new("L", (128, 96))
        size, (x, y) = int(rng.integers(24, 36)), rng.integers(4, 24, 2)
        draw_object(redness, x, y, size, dark=100, bright=10)
        rows.append(f"{number}.png,{x},{y},{size},{size},Ring")
        x, width, height = x + 64, size * 2 // 3, size * 3 // 2
        for top in np.linspace(y, y + height - 4, 5):
            ImageDraw.Draw(redness).rectangle((x, top, x + width, top + 3), 100)
        rows.append(f"{number}.png,{x},{y},{width},{height},{'ladder' if number else 'LADDER'}")
        tint = np.asarray(redness)[..., None] * np.array([0.6, -0.305, 0])
        rgb = grey[..., None] + tint + rng.normal(0, 5, tint.shape)
        Image.fromarray(rgb.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.png")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"
