import os
import subprocess
import sys

import pytest

PROGRAM = """
from haarware.runtime.kernel import bare_kernel, kernel

@kernel
def double(x):
    return 2 * x

@bare_kernel
def triple(x):
    return 3 * x

print(double(2), triple(2), len(double.stats.cache_hits) + len(triple.stats.cache_hits))
"""


@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbc", 99)])
def test_a_damaged_cache_is_rebuilt(tmp_path, suffix, kept):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, tmp_path / "program.py"]
        return subprocess.check_output(command, env=environment, text=True).split()

    (tmp_path / "program.py").write_text(PROGRAM)
    assert run() == ["4", "6", "0"]
    for file in tmp_path.rglob(f"*.{suffix}"):
        file.write_bytes(file.read_bytes()[:kept] + b"garbled")
    assert run() == ["4", "6", "0"]
    assert run() == ["4", "6", "2"]
