"""Runs a script or a pytest file once for each round of a gate. src/gate/python_rounds.cpp is the other side."""

import atexit
import contextlib
import functools
import gc
import importlib.metadata
import importlib.util
import mmap
import os
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from kgauge import _recording, _sides
from kgauge._errors import LIBRARIES
from kgauge._forks import TRACER, Channel, end_as, import_ahead, next_fork

CHANNEL = 3
# Some are imported by a first launch, and some only if the script asks. Each takes long.
LATE_MODULES = (TRACER, "sympy", "triton.experimental.gluon.nvidia.hopper")
# For each, whether an earlier round came to import it. The forks share this memory.
were_imported = mmap.mmap(-1, len(LATE_MODULES))


@functools.cache
def installed_plugins() -> list[str]:
    """The modules that pytest would load, and their projects' packages, which some import only at the end.

    One that is installed from the working tree is each side's own.
    """

    def is_installed(module: str) -> bool:
        spec = importlib.util.find_spec(module.partition(".")[0])
        return spec is not None and str(spec.origin).startswith(_sides.INSTALLED)

    if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        return []
    points = importlib.metadata.entry_points(group="pytest11")
    projects = [point.dist.name.replace("-", "_") for point in points if point.dist]
    return [module for module in (*(point.module for point in points), *projects) if is_installed(module)]


def prepare(request: dict[str, Any]) -> None:
    text = Path(request["script"]).read_text("utf-8", "replace")
    named = [name for name in ("torch", "triton", "pytest") if re.search(rf"\b{name}\b", text)]
    named += ["triton"] if "torch" in named else []  # the kernels may be in another file
    late = [name for name, was in zip(LATE_MODULES, were_imported[:], strict=True) if was]
    import_ahead(*named, *late, *(installed_plugins() if "pytest" in named else []))
    # Before a process's first launch, Triton hashes all of its own files, which takes most of a second.
    if "triton" in sys.modules:
        with contextlib.suppress(ImportError, AttributeError):
            importlib.import_module("triton.runtime.cache").triton_key()


def restart_if_variables_are_set(script: str) -> None:
    """The libraries that were imported ahead have read theirs already, so such a script gets a new interpreter."""
    putenv, variables, folder, own = os.putenv, dict(os.environ), os.getcwd(), os.getpid()

    def watched(name: Any, value: Any) -> None:
        setter = sys._getframe(1)
        while setter.f_back is not None and setter.f_globals.get("__name__") in ("os", "collections.abc"):
            setter = setter.f_back
        if os.getpid() == own and not setter.f_code.co_filename.startswith(LIBRARIES):
            Path(variables[_recording.CALLS]).unlink(missing_ok=True)
            command = [sys.executable, _sides.__file__, script]
            end_as(subprocess.call(command, cwd=folder, env=variables, stdout=log, stderr=log))
        putenv(name, value)

    log = os.dup(1)  # pytest may have taken the streams by then
    os.putenv = watched


def is_imported_from_installed(name: str) -> bool:
    return str(getattr(sys.modules.get(name), "__file__", "")).startswith(_sides.INSTALLED)


def end_quickly() -> None:
    """As Python would, but for taking PyTorch apart, which is a third of a short run."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    gc.collect()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def main() -> None:
    channel = Channel(socket.socket(fileno=CHANNEL))
    channel.socket.set_inheritable(False)
    request = next_fork(channel, "script", prepare)
    os.environ.update(each.split("=", 1) for each in request["variables"])
    os.chdir(request["folder"] or ".")
    with open(request["log"], "wb") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    restart_if_variables_are_set(request["script"])
    try:
        _sides.run_script(Path(request["script"]))
    except SystemExit as ending:
        if ending.code:
            raise
    were_imported[:] = bytes(map(is_imported_from_installed, LATE_MODULES))
    end_quickly()


if __name__ == "__main__":
    main()
