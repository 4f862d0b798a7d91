"""The kernels stay inside their arrays. numba's own checks cannot see vector reads and writes."""

import ctypes
import mmap
import subprocess
import sys
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from haarware.model.cascade import Stage, Stump
from haarware.reference import Scanner, network, pyramid, scanner, shrink, tiles
from support.cascades import accept_all, random_picture
from support.networks import changed, with_network


def fenced(array, side):
    """A copy whose start (side 0) or end (side 1) touches memory that faults."""
    inside = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, inside + 2 * mmap.PAGESIZE), np.uint8)
    for offset in (0, mmap.PAGESIZE + inside):
        address = ctypes.c_void_p(memory.ctypes.data + offset)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    start = mmap.PAGESIZE + side * (inside - array.nbytes)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def models(rng):
    """Every window is a hit of each, and their features reach the window's corners."""
    for window in [(4, 4), (4, 128), (128, 4), (128, 128), (16, 9), (17, 5), (33, 24), (512, 5)]:
        (width, height), cascade = window, accept_all(window)
        corners = [(0, 0, 1, 1, 16), (width - 1, height - 1, 1, 1, -16), (1, 1, 2, 2, 1)]
        plain = [Stump(rects=corners, threshold=t, votes=(1, 2), floor=0) for t in (0, 2**30)]
        diamonds = [(1, 0, 1, 1, 1), (width - 1, height - 2, 1, 1, -1)]
        cell = [(width - 3, height - 3, 1, 1, 1)]
        leaf = Stump(rects=cell, threshold=0, votes=(1, 2), codes=range(8))
        tree = Stump(rects=diamonds, tilted=True, threshold=0, votes=(0, 1), branches=(leaf, None))
        for stumps, stride in product((plain, [tree, plain[0]]), (1, 2)):
            stages = (*cascade.stages, Stage(carry=False, stumps=stumps))
            yield changed(cascade, stages=stages, stride=stride, border=2 * (width % 2))


def scan_edge_sizes(side, padding):
    rng = np.random.default_rng(0)
    networks = [
        with_network(rng, accept_all(size), keep=1) for size in [(4, 4), (5, 7), (20, 20)] * 4
    ]
    cascades = list(models(rng))
    for model in (*cascades[:4], networks[0]):  # Compiles, while `np` is itself.
        Scanner(model).hits(random_picture(rng, 20, 20))
    pyramid.PADDING = padding
    pyramid.np = scanner.np = network.np = SimpleNamespace(
        **vars(np) | {"empty": lambda *shape: fenced(np.empty(*shape), side)}
    )
    new_workspace, new_extras, stump_table = (
        tiles.new_workspace,
        tiles.new_extras,
        scanner.stump_table,
    )
    tiles.new_workspace = lambda s: tiles.Workspace(*(fenced(a, side) for a in new_workspace(s)))
    tiles.new_extras = lambda s: tiles.Extras(*(fenced(a, side) for a in new_extras(s)))
    scanner.stump_table = lambda cascade: fenced(stump_table(cascade), side)
    network.aligned_empty = lambda size, dtype: fenced(np.empty(size, dtype), side)
    spares = [(n, n % 7) for n in range(-1, 42)] + [(255, 127), (256, 128), (263, 0), (0, 260)]
    for model in cascades:
        scan, (width, height) = Scanner(model), model.window
        for across, down in spares:
            picture = rng.integers(0, 256, (height + down, width + across), np.uint8)
            columns, rows = ((n + 2 * model.border) // model.stride + 1 for n in (across, down))
            assert (scan.hits(picture, threads=1)[:, 0] == 0).sum() == columns * rows
            assert (scan.depths(picture) == 3).all()
            shrink(picture)
    for model, (across, down) in zip(networks, spares[1:], strict=False):
        width, height = model.window
        Scanner(model).hits(random_picture(rng, width + across, height + down))


def status(side, padding):
    code = f"import runpy; runpy.run_path({__file__!r})['scan_edge_sizes']({side}, {padding})"
    return subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode


def test_no_kernel_leaves_its_arrays():
    assert status(0, pyramid.PADDING) == status(1, pyramid.PADDING) == 0


def test_the_fence_catches_too_little_padding():
    assert status(1, 1) < 0
