"""`Judge`: one problem, kept open in a worker for any number of candidates."""

import contextlib
import json
import math
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgauge._bench import Options, checked
from kgauge._core import Error
from kgauge._forks import Channel
from kgauge._results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

# For one compile or one run of the reference, as on the command line.
PATIENCE_S = 900.0
NO_OPTIONS = {
    "kwargs",
    "outputs",
    "scratch",
    "backward",
    "check",
    "rotate",
    "synchronize",
    "dispatches",
    "name",
    "axes",
}

Source = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Judgement:
    """Of one candidate. Its times are means over the problem's workloads, geometric ones, and None unless `correct`."""

    status: str
    cause: str | None
    reason: str
    time_us: float | None = None
    reference_us: float | None = None
    library_only: bool | None = None  # None where kernels have no names, as on a CPU
    results: tuple[Result, ...] = ()  # for each workload as far as the first that failed

    @property
    def correct(self) -> bool:
        """Whether it was verified."""
        return self.status == "ok"

    @property
    def compiled(self) -> bool:
        return self.cause != "build"

    @property
    def speedup(self) -> float | None:
        return self.reference_us / self.time_us if self.time_us and self.reference_us else None


def mean_time_us(results: list[Result]) -> float | None:
    times = [result.median_us for result in results]
    return math.exp(sum(math.log(time or 1) for time in times) / len(times)) if all(times) else None


def judgement_of(results: list[Result], references: list[Result]) -> Judgement:
    last = results[-1]
    counts = [metric["value"] for r in results for metric in r["metrics"] if metric["name"] == "own_kernels"]
    times = (mean_time_us(results), mean_time_us(references)) if last.ok else (None, None)
    return Judgement(last.status, last.cause, last.reason, *times, not any(counts) if counts else None, tuple(results))


def loss_of(status: int, in_build: bool) -> Judgement:
    code = os.waitstatus_to_exitcode(status)
    ending = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
    cause = "exit" if code >= 0 else "killed" if -code == signal.SIGKILL else "fault"
    doing = "while its code was built or the reference ran" if in_build else "while the candidate ran"
    return Judgement("crashed", cause, f"the process {ending} {doing}")


def shut_down(connection: socket.socket, server: "subprocess.Popen[bytes]", folder: Any) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)  # which ends the worker too
    connection.close()
    server.kill()
    server.wait()
    folder.cleanup()


class Judge:
    """Judges candidates for a problem of KernelBench, FlashInfer Trace or SOL-ExecBench, one at a time.

    `problem` is a path, or a KernelBench problem's source. `timeout` is in seconds, for each workload of a candidate,
    and leaves out compiling with `load_inline`. The options are those of `bench`; `timed=False` only verifies.
    """

    def __init__(
        self, problem: str | os.PathLike[str], *, timeout: float = 60, timed: bool = True, **options: "Unpack[Options]"
    ) -> None:
        given = {"roofline": False, **checked(options, Options), "timed": timed}
        for name in given.keys() & NO_OPTIONS:
            raise TypeError(f"a Judge has no option '{name}', because the problem says that; leave it out")
        if not 0 < timeout < math.inf:
            raise ValueError(f"timeout={timeout!r} will not do; give a number of seconds above 0")
        self._timeout_s, self._count, self._pid = timeout, 0, 0
        self._folder = tempfile.TemporaryDirectory(prefix="kgauge-")
        self._start = json.loads(json.dumps({"options": given}, default=os.fspath))
        self.references: list[Result] = []
        """The reference's own result on each workload."""
        ours, theirs = socket.socketpair()
        with theirs:
            server = subprocess.Popen(
                [sys.executable, "-m", "kgauge._judge_worker", str(theirs.fileno()), str(given.get("device", ""))],
                env={**os.environ, "TMPDIR": self._folder.name},
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._channel = Channel(ours)
        self._close = weakref.finalize(self, shut_down, ours, server, self._folder)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._receive(PATIENCE_S)
            self.open(problem)
            on_failure.pop_all()

    def open(self, problem: str | os.PathLike[str]) -> None:
        """Turns to another problem, in a new worker. It saves the seconds that a new Judge takes to import PyTorch."""
        self._require_alive()
        if self._pid:
            self._stop_worker()
        self.references, self._start["problem"] = [], self._file_of(problem, "problem")
        answer = self._ask(None, PATIENCE_S)
        if isinstance(answer, Judgement):
            raise Error(answer.reason)
        if answer[-1].status not in ("ok", "unverified"):
            raise Error(answer[-1].reason)
        self.references = answer

    def _require_alive(self) -> None:
        if not self._close.alive:
            raise Error("this Judge is closed; make another")

    def _file_of(self, source: Source, name: str) -> str:
        if isinstance(source, os.PathLike) or (
            isinstance(source, str) and "\n" not in source and os.path.exists(source)
        ):
            return os.path.abspath(source)
        text = json.dumps(source) if isinstance(source, Mapping) else source
        path = Path(self._folder.name) / f"{name}.{'json' if text.lstrip().startswith('{') else 'py'}"
        path.write_text(text, "utf-8", "backslashreplace")
        return str(path)

    def _receive(self, timeout_s: float) -> dict[str, Any]:
        try:
            return self._channel.receive(max(timeout_s, 1e-3))
        except (EOFError, ConnectionError) as error:
            self.close()
            raise Error("the judge's own process has ended; see what it printed, and make another Judge") from error

    def _stop_worker(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)
        while "ended" not in self._receive(PATIENCE_S):
            pass
        self._pid = 0

    def _start_worker(self) -> None:
        self._channel.send(**self._start)
        answer = self._receive(PATIENCE_S)
        if "ended" in answer:
            raise Error(f"{loss_of(answer['ended'], True).reason}; check the problem and the driver")
        self._pid = answer["pid"]
        if answer["failure"]:
            self._stop_worker()
            raise Error(answer["failure"])

    def _ask(self, solution: str | None, timeout_s: float) -> list[Result] | Judgement:
        is_new = not self._pid
        if is_new:
            self._start_worker()
        self._channel.send(solution=solution)
        message: dict[str, Any] = {}
        left_s = timeout_s
        while "cases" not in message:
            last, start_s = message, time.monotonic()
            try:
                message = self._receive(left_s if last.get("counts") else PATIENCE_S)
            except TimeoutError:
                self._stop_worker()
                limit_s = timeout_s if last.get("counts") else PATIENCE_S
                return Judgement("crashed", "timeout", f"it hung, or ran past the timeout of {limit_s:g} s")
            except KeyboardInterrupt:
                self._stop_worker()
                raise
            left_s -= time.monotonic() - start_s if last.get("counts") else 0
            left_s = timeout_s if "workload" in message else left_s
            if "failure" in message:
                raise Error(message["failure"])
            if "ended" in message:
                self._pid = 0
                # It may have ended of what the candidate before had left.
                return (
                    loss_of(message["ended"], not last.get("counts"))
                    if last or is_new
                    else self._ask(solution, timeout_s)
                )
        if message["spoilt"]:
            self._stop_worker()
        tidy = json.dumps(message["cases"]).replace(json.dumps(self._folder.name + os.sep)[1:-1], "")
        return [Result(case) for case in json.loads(tidy)]

    def __call__(self, source: Source) -> Judgement:
        """`source` is a candidate's text or its path, or a solution.json as text or as a dict."""
        self._require_alive()
        if not self.references:
            raise Error("this Judge's last problem did not open; open another")
        self._count += 1
        file = self._file_of(source, f"candidate_{self._count}")
        answer = self._ask(file, self._timeout_s)
        return answer if isinstance(answer, Judgement) else judgement_of(answer, self.references)

    def close(self) -> None:
        self._close()

    def __enter__(self) -> "Judge":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
