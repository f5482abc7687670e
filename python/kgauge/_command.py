"""The `kgauge` program that comes with the package."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from kgauge import _core
from kgauge._results import Report

# An editable install keeps what was built apart from the source.
PROGRAM = str(Path(_core.__file__).parent / "bin" / "kgauge")


def environment() -> dict[str, str]:
    return {"KGAUGE_PYTHON": sys.executable, **os.environ}


def main() -> NoReturn:
    os.execve(PROGRAM, [PROGRAM, *sys.argv[1:]], environment())


def listed(values: object) -> list[object]:
    return list(values) if isinstance(values, Sequence) and not isinstance(values, str) else [values]


def joined(values: object) -> str:
    return ",".join(joined(value) if isinstance(value, list | tuple) else str(value) for value in listed(values))


def run(*targets: str | os.PathLike[str], axes: Mapping[str, object] | None = None, **flags: object) -> Report:
    """Does what `kgauge run` does, in a process of its own.

    Each keyword is a flag: `device=["cpu", "cuda"]`, `samples=50`, `no_roofline=True`. `axes={"n": [512, 1024]}` stands
    for `--axis`. Bad input raises `kgauge.Error`. A case that fails is a result like any other.
    """
    words = [f"--axis={name}={joined(values)}" for name, values in (axes or {}).items()]
    for name, values in flags.items():
        flag = "--" + name.replace("_", "-")
        words += [flag if v is True else f"{flag}={v}" for v in listed(values) if v is not None and v is not False]
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "results.json"
        command = [PROGRAM, "run", f"--json={saved}", *words, "--", *(os.fspath(target) for target in targets)]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, env=environment(), stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
        ) as process:
            try:
                out, err = process.communicate()
            except KeyboardInterrupt:
                # A notebook's interrupt reaches only this process.
                process.send_signal(signal.SIGINT)
                process.communicate()
                raise
        if not saved.exists():
            raise _core.Error(err.strip())
        return Report(json.loads(saved.read_text("utf-8")), err + out)
