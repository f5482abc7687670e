"""Runs Python code as one side of a gate, with the packages of its own tree.

This file is also run as a program, before any library has read the environment, so it imports only Python's own.
"""

import importlib
import importlib.util
import os
import random
import re
import runpy
import sys
import sysconfig
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

# The working tree, and the folder that holds the gate's copies of it.
TREES = "KGAUGE_GATE_TREES"
# A virtual environment may lie in the working tree.
INSTALLED = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))


class IntoCopy:
    """Finds in a copy of the working tree what an editable install or PYTHONPATH would find in the tree itself."""

    def __init__(self, tree: Path, copy: Path) -> None:
        self.tree, self.copy = tree, copy

    def moved(self, path: str) -> str:
        real = Path(path).resolve()
        if path.startswith(INSTALLED) or not real.is_relative_to(self.tree) or real.is_relative_to(self.copy):
            return path
        own = self.copy / real.relative_to(self.tree)
        return str(own) if own.exists() else path

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if not isinstance(finder, IntoCopy))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.origin is None or not spec.has_location or self.moved(spec.origin) == spec.origin:
            return spec
        folders = spec.submodule_search_locations
        return importlib.util.spec_from_file_location(
            name, self.moved(spec.origin), submodule_search_locations=folders and [*map(self.moved, folders)]
        )


def keep_to_tree_of(file: Path) -> None:
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, IntoCopy)]
    if TREES not in os.environ:
        return
    tree, copies = (Path(line).resolve() for line in os.environ[TREES].split("\n"))
    folder = file.parent.resolve()
    if folder.is_relative_to(copies):
        sys.meta_path.insert(0, IntoCopy(tree, copies / folder.relative_to(copies).parts[0]))


def run_script(script: Path) -> None:
    """As `python` or `pytest` would. The generators are seeded, so that the sides draw the same inputs."""
    random.seed(0)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(0)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(0)
    sys.argv, sys.dont_write_bytecode = [str(script)], True
    keep_to_tree_of(script)
    if re.fullmatch(r"test_.*|.*_test", script.stem) and b"def test" in script.read_bytes():
        sys.path[0] = os.getcwd()
        flags = ["-q", "-p", "no:cacheprovider", "-W", "ignore::pytest.PytestAssertRewriteWarning"]
        sys.exit(importlib.import_module("pytest").main([*flags, str(script)]))
    sys.path[0] = str(script.parent)
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    run_script(Path(sys.argv[1]))
