"""Builds of PyTorch extensions: cached by their content, and kept out of a solution's timeout."""

import contextlib
import fcntl
import functools
import hashlib
import importlib
import importlib.util
import inspect
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from kgauge import _core, _torch_headers

# A build takes about ten megabytes.
MOST_BUILDS = 64

listeners: list[Callable[[str], None]] = []
# Those that this process has built in. Their modules cannot be unloaded, and their names are taken.
used_folders: set[Path] = set()


def announce(phase: str) -> None:
    for listener in listeners[-1:]:
        listener(phase)


@contextlib.contextmanager
def build_folder(content: object) -> Iterator[Path]:
    """One process at a time has it. PyTorch's own lock is a file, which a build that was killed leaves behind."""
    variables = [os.environ.get(name) for name in ("TORCH_CUDA_ARCH_LIST", "CUDA_HOME", "CXX")]
    key = repr((content, sys.modules["torch"].__file__, sys.modules["torch"].__version__, variables))
    root = Path(_core.cache_folder()) / "extensions"
    folder = root / hashlib.sha256(key.encode()).hexdigest()[:24]
    announce("build")
    used_folders.add(folder)
    folder.mkdir(parents=True, exist_ok=True)
    folder.touch()
    for old in sorted(root.iterdir(), key=os.path.getmtime)[:-MOST_BUILDS]:
        shutil.rmtree(old, ignore_errors=True)
    with open(folder / "owner", "w") as owner:
        fcntl.flock(owner, fcntl.LOCK_EX)
        (folder / "lock").unlink(missing_ok=True)
        try:
            yield folder
        finally:
            announce("load")


def without_commands(log: str) -> str:
    """A failed build's message, less the compilers' long command lines and the folders of its sources."""
    log = re.sub(r"\[\d+/\d+\] .* -MF .*", "", log)
    log = re.sub(r"^(FAILED: |ninja: |.* -MF ).*\n?", "", log, flags=re.MULTILINE)
    for folder in used_folders:
        log = log.replace(f"{folder}/sources/", "").replace(f"{folder}/", "")
    return log


def without_old_standard(flags: Iterable[str] | None) -> list[str]:
    """PyTorch then adds the standard that its headers need, which is C++17 or a later one."""
    return [flag for flag in flags or () if not re.fullmatch(r"--?std=c\+\+1\d", flag)]


def built(load_inline: Callable[..., Any], given: dict[str, Any], folder: Path) -> Any:
    def including(key: str, headers: Path) -> dict[str, list[str]]:
        return {key: [*given[key], f"-I{shlex.quote(str(headers))}"]}

    given = given | {key: without_old_standard(given.get(key)) for key in ("extra_cflags", "extra_cuda_cflags")}
    given |= including("extra_cflags", _torch_headers.precompiled_folder())
    needs_all = folder / "needs-all-headers"
    if given.get("cuda_sources") and "pybind" not in str(given["cuda_sources"]).lower() and not needs_all.exists():
        with contextlib.suppress(RuntimeError):
            return load_inline(**given | including("extra_cuda_cflags", _torch_headers.light_folder()))
        needs_all.touch()
        # Or the second build gets another name, which a source that spells its own does not have.
        sys.modules["torch.utils.cpp_extension"].JIT_EXTENSION_VERSIONER.entries.pop(given["name"], None)
    return load_inline(**given)


@functools.cache
def wrap_load_inline() -> None:
    extension: Any = importlib.import_module("torch.utils.cpp_extension")
    original = extension.load_inline

    @functools.wraps(original)
    def load_inline(*args: Any, **kwargs: Any) -> Any:
        given = inspect.signature(original).bind(*args, **kwargs).arguments
        with build_folder(sorted(item for item in given.items() if item[0] != "verbose")) as folder:
            module = built(original, {**given, "build_directory": str(folder)}, folder)
            _torch_headers.precompile_for(folder)
            return module

    extension.load_inline = load_inline


@contextlib.contextmanager
def builds_reported_to(enter: Callable[[str], None], sources: Iterable[Path]) -> Iterator[None]:
    """While these files are imported, and first called."""
    if any(b"load_inline" in source.read_bytes() for source in sources) and importlib.util.find_spec("torch"):
        wrap_load_inline()
    listeners.append(enter)
    try:
        yield
    finally:
        listeners.pop()
