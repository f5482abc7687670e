"""Spares inline extensions most of the time that compiling <torch/extension.h> takes."""

import hashlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

from kgauge import _core

# Each takes most of a gigabyte.
MOST_PRECOMPILED = 2
# For a file whose bindings are in another. nvcc cannot precompile a header, and parses each three times.
LIGHT_HEADER = "#pragma once\n#include <torch/types.h>\n#include <torch/utils.h>\n"


def include_folder(name: str) -> Path:
    folder = Path(_core.cache_folder()) / "torch-headers" / name
    (folder / "torch").mkdir(parents=True, exist_ok=True)
    return folder


def light_folder() -> Path:
    header = include_folder("light") / "torch/extension.h"
    if not header.exists():
        draft = header.with_suffix(f".{os.getpid()}")
        draft.write_text(LIGHT_HEADER)
        draft.replace(header)
    return include_folder("light")


def precompiled_folder() -> Path:
    """GCC takes the first file in torch/extension.h.gch that fits its flags, and otherwise the header itself."""
    return include_folder("precompiled")


def precompile_for(build: Path) -> None:
    """With the flags of this finished build, if it is the second that has them. One build alone would not repay it."""
    listed = subprocess.run(
        ["ninja", "-t", "commands", "main.o"], cwd=build, capture_output=True, text=True, check=False
    )
    words = shlex.split(listed.stdout)
    if "-c" not in words or not (build / "main.cpp").read_bytes().startswith(b"#include <torch/extension.h>"):
        return
    own = ("-DTORCH_EXTENSION_NAME=", "-MMD", "-MF", "main.o.d", f"-I{precompiled_folder()}")
    command = [word for word in words[: words.index("-c")] if not word.startswith(own)]
    key = hashlib.sha256(repr((command, sys.modules["torch"].__version__)).encode()).hexdigest()[:24]
    folder, seen = precompiled_folder() / "torch/extension.h.gch", precompiled_folder() / key
    if not seen.exists():
        seen.write_text(str(build))
    if (folder / key).exists() or seen.read_text() in (str(build), ""):
        return
    seen.write_text("")  # so that no other process starts on it, and one that fails is not tried again
    (build / "all.h").write_text("#include <torch/extension.h>\n")
    done = subprocess.run(
        [*command, "-x", "c++-header", "all.h", "-o", key], cwd=build, capture_output=True, check=False
    )
    if done.returncode != 0:
        return
    folder.mkdir(exist_ok=True)
    (build / key).replace(folder / key)
    for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-MOST_PRECOMPILED]:
        old.unlink(missing_ok=True)
