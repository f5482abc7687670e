"""The `kgauge` program that comes with the package."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from kgauge import _core, _recording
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
        document = json.loads(saved.read_text("utf-8"))
    _recording.record(document)
    return Report(document, err + out)


def merged(documents: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The results of several calls as those of one run."""
    document = {**documents[0], "cases": [], "timed": any(each["timed"] for each in documents)}
    for each in documents:
        document["cases"] += [
            case if each["timed"] else {**case, "check_shape": document["timed"]} for case in each["cases"]
        ]
    devices = {device["id"]: device for each in documents for device in each["machine"]["devices"]}
    document["machine"] = {**document["machine"], "devices": [*devices.values()]}
    document["ceilings"] = [*{found["device"]: found for each in documents for found in each["ceilings"]}.values()]
    document["baseline"] = next((each["baseline"] for each in documents if each["baseline"]), None)
    return document


def reported(document: Mapping[str, Any], flags: Sequence[str] = ()) -> str:
    """What `kgauge report` shows of it. The flags may name files to write."""
    command = [PROGRAM, "report", *flags, "-"]
    done = subprocess.run(command, input=json.dumps(document), capture_output=True, encoding="utf-8", check=False)
    return done.stderr + done.stdout
