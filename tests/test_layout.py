"""Packages import only those below them."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "core": set(),
    "train": set(),
    "hdl": set(),
    "sim": {"hdl"},
    "firmware": {"hdl", "sim"},
    "cli": {"train", "hdl", "sim", "firmware"},
}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, package, *_ = f"{prefix}{alias.name}.".split(".")
                if top == "haarware":
                    yield package if package in MAY_IMPORT else "core"


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_import_rules(package):
    # The top level exports the other packages' names, but imports them only on first use.
    paths = set((ROOT / package).rglob("*.py")) - {ROOT / "core/__init__.py"}
    used = {name for path in paths for name in imported_packages(path)}
    assert "core" in used
    assert used <= {"core", package, *MAY_IMPORT[package]}
