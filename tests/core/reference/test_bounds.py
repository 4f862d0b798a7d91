"""The kernels stay inside their arrays. numba's own checks cannot see vector reads and writes."""

import ctypes
import mmap
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from haarware.model.cascade import Stage, Stump
from haarware.reference import Scanner, pyramid, scanner, shrink, tiles
from support.cascades import accept_all, random_picture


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


def scan_edge_sizes(side, padding):
    rng = np.random.default_rng(0)
    Scanner(accept_all()).hits(random_picture(rng, 20, 20))  # Compiles, while `np` is itself.
    pyramid.PADDING = padding
    pyramid.np = scanner.np = SimpleNamespace(
        **vars(np) | {"empty": lambda *shape: fenced(np.empty(*shape), side)}
    )
    new_workspace, stump_table = tiles.new_workspace, scanner.stump_table
    tiles.new_workspace = lambda s: tiles.Workspace(*(fenced(a, side) for a in new_workspace(s)))
    scanner.stump_table = lambda cascade, eager: fenced(stump_table(cascade, eager=eager), side)
    for width, height in [(4, 4), (4, 128), (128, 4), (128, 128), (16, 9), (17, 5), (33, 24)]:
        corners = [(0, 0, 1, 1, 16), (width - 1, height - 1, 1, 1, -16), (1, 1, 2, 2, 1)]
        stumps = [Stump(rects=corners, threshold=t, votes=(1, 2), floor=0) for t in (0, 2**30)]
        cascade = accept_all((width, height))
        stages = (*cascade.stages, Stage(carry=False, stumps=stumps))
        scan = Scanner(cascade.model_copy(update={"stages": stages}))
        spares = [(n, n % 7) for n in range(-1, 42)] + [(255, 127), (256, 128), (263, 0), (0, 260)]
        for across, down in spares:
            picture = rng.integers(0, 256, (height + down, width + across), np.uint8)
            assert (scan.hits(picture, threads=1)[:, 0] == 0).sum() == (across + 1) * (down + 1)
            assert (scan.depths(picture) == 3).all()
            shrink(picture)


def status(side, padding):
    code = f"import runpy; runpy.run_path({__file__!r})['scan_edge_sizes']({side}, {padding})"
    return subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode


def test_no_kernel_leaves_its_arrays():
    assert status(0, pyramid.PADDING) == status(1, pyramid.PADDING) == 0


def test_the_fence_catches_too_little_padding():
    assert status(1, 1) < 0
