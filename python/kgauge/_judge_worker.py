"""The worker of a `Judge`, which alone starts it."""

import contextlib
import gc
import json
import os
import socket
import sys
import threading
from pathlib import Path
from typing import Any

from kgauge import _core, _extensions
from kgauge._arrays import quiet_floats
from kgauge._bench import sampling_of
from kgauge._catalogue import require_packages, torch_device
from kgauge._errors import failure_of
from kgauge._forks import TRACER, Channel, import_ahead, interpret_triton_on, next_fork
from kgauge._imports import users_modules
from kgauge._places import torch_backend
from kgauge._problem import REFERENCE, OpenProblem
from kgauge._problem_sets import is_problem_set, problems_in
from kgauge._settings import operator_count

# A candidate may leak.
MOST_CANDIDATES = 200
DAMAGING = ("out-of-bounds", "tampering", "fault", "out-of-memory", "driver", "launch")


class Session:
    def __init__(self, channel: Channel, path: str, options: dict[str, Any]) -> None:
        if not is_problem_set(path):
            raise _core.Error(
                f"{path}: this is no problem; name one with get_init_inputs, or a definition.json's folder"
            )
        self.problems = problems_in([path], "")
        if len({problem.name for problem in self.problems}) > 1:
            raise _core.Error(f"{path}: there are several problems here; make a Judge for each")
        require_packages("Problems", ["torch"])
        self.channel, self.options, self.device = channel, options, torch_device(options.get("device", ""))
        self.sampling = sampling_of({**options, "on_phase": lambda counts: channel.send(counts=counts)})
        self.opened: OpenProblem | None = None
        self.count = 0
        self.has_changed = False

    def enter(self, phase: str) -> None:
        self.channel.send(counts=phase in ("load", "verify"))

    def case_on(self, number: int, solution: Path | None) -> dict[str, Any]:
        """Only the last workload stays open: together they may not fit."""
        self.channel.send(workload=number)
        if self.opened is None or self.opened.problem is not self.problems[number]:
            self.opened = None
            self.opened = OpenProblem(self.problems[number], self.device, self.sampling.seed, self.enter)
        modules, path, variables = users_modules(), [*sys.path], dict(os.environ)
        operators, threads = operator_count(), threading.active_count()
        subject = self.opened.subject("candidate" if solution else REFERENCE, solution, self.options)
        # Ties among indices are settled by the subject that evaluated the reference.
        if not subject.failure and all(subject.tensors[i].dtype.startswith(("f", "bf")) for i in subject.outputs()):
            subject.problem_key = repr(
                (number, [(t.dtype, t.shape, t.input, t.output, t.start) for t in subject.tensors])
            )
        case = json.loads(_core.report_on([subject], self.sampling, "")[0])["cases"][0]
        if solution is not None:
            self.opened.settings.restore()
            sys.path[:] = path
            os.environ.clear()
            os.environ.update(variables)
            for name in (users_modules() - modules) | {
                name for name in sys.modules.keys() - subject.modules if name.startswith("kgauge_source_")
            }:
                del sys.modules[name]
            self.has_changed |= operator_count() != operators or threading.active_count() > threads
            self.has_changed |= bool(_extensions.used_folders)
        return dict(case)

    def device_has_failed(self) -> bool:
        """A fault on a GPU shows as an exception, and lasts as long as the process."""
        try:
            torch_backend(self.device).synchronize()
        except RuntimeError:
            return True
        return False

    def judge(self, solution: str | None) -> None:
        cases: list[dict[str, Any]] = []
        for number in range(len(self.problems)):
            cases.append(self.case_on(number, Path(solution) if solution else None))
            if cases[-1]["status"] != "ok" and (solution or cases[-1]["status"] != "unverified"):
                break
        self.count += 1
        is_damaged = cases[-1]["cause"] in DAMAGING or self.device_has_failed()
        self.channel.send(cases=cases, spoilt=is_damaged or self.has_changed or self.count > MOST_CANDIDATES)


def main() -> None:
    channel = Channel(socket.socket(fileno=int(sys.argv[1])))
    channel.socket.set_inheritable(False)
    sys.dont_write_bytecode = True
    interpret_triton_on(sys.argv[2])
    start = next_fork(channel, "problem", lambda _: import_ahead("torch", "triton", TRACER))
    try:
        session = Session(channel, start["problem"], start["options"])
    except Exception as error:
        channel.send(pid=os.getpid(), failure=failure_of(error)[1])
        os._exit(1)
    channel.send(pid=os.getpid(), failure="")
    with quiet_floats(), contextlib.suppress(EOFError, ConnectionError):
        while True:
            solution = channel.receive()["solution"]
            try:
                session.judge(solution)
            except _core.Error as error:
                channel.send(failure=str(error))
            gc.collect()
    os._exit(0)


if __name__ == "__main__":
    main()
