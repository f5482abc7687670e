"""An interpreter that has imported the slow libraries and opened no device, and forks a clean process when asked."""

import contextlib
import gc
import importlib
import json
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from kgauge import _core

# Apple's frameworks do not survive a fork.
CAN_FORK = sys.platform == "linux"
# Behind `torch.compile`, custom operators and optimisers. It takes seconds to import.
TRACER = "torch._dynamo"
COLD_FLAG = "--start-cold="


def import_ahead(*names: str) -> None:
    # Without this, a library that asks whether there is a GPU starts the driver, which no fork can then use.
    variable = "PYTORCH_NVML_BASED_CUDA_CHECK"
    was_set = variable in os.environ
    os.environ.setdefault(variable, "1")
    for name in names if CAN_FORK else ():
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    if not was_set:
        del os.environ[variable]
    # Or each fork's collections go through all of PyTorch, and copy its pages.
    gc.freeze()


def interpret_triton_on(device: str) -> None:
    """Triton reads this when it is imported."""
    if device.lower() == "cpu":
        os.environ.setdefault("TRITON_INTERPRET", "1")


def end_as(code: int) -> NoReturn:
    """As a child did, whose code is negative for a signal."""
    if code < 0:
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), -code)
    os._exit(code)


class Channel:
    """A JSON object a line, both ways. Neither side sends until it has been answered, so forks can share it."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket, self.pending = connection, b""

    def send(self, **message: Any) -> None:
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self, timeout_s: float | None = None) -> dict[str, Any]:
        """Raises TimeoutError, or EOFError if the other side has gone."""
        self.socket.settimeout(timeout_s)
        while b"\n" not in self.pending:
            piece = self.socket.recv(1 << 20)
            if not piece:
                raise EOFError
            self.pending += piece
        line, _, self.pending = self.pending.partition(b"\n")
        # A process that was killed as it wrote leaves a piece of a line before the news of its end.
        start = line.rfind(b'{"ended": ') if line.endswith(b', "forked": true}') else 0
        return dict(json.loads(line[start:]))


def start_cold(channel: Channel, request: dict[str, Any]) -> NoReturn:
    """Replaces this fork by a new interpreter, in which `next_fork` returns the same request."""
    channel.socket.set_inheritable(True)
    os.execv(sys.executable, [*sys.orig_argv, COLD_FLAG + json.dumps(request)])


def next_fork(channel: Channel, key: str, prepare: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    """Returns in a new child for each request that has this key. The child's wait status is the answer to it."""
    if sys.argv[-1].startswith(COLD_FLAG):
        _core.die_with_peer(channel.socket.fileno())
        return dict(json.loads(sys.argv[-1].removeprefix(COLD_FLAG)))
    with contextlib.suppress(EOFError, ConnectionError):
        channel.send(ready=True)
        while True:
            request = channel.receive()
            if key not in request:  # it was for a child that has ended
                continue
            prepare(request)
            if (child := os.fork()) == 0:
                os.setpgid(0, 0)
                if not CAN_FORK:
                    start_cold(channel, request)
                _core.die_with_peer(channel.socket.fileno())
                return request
            status = os.waitpid(child, 0)[1]
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child, signal.SIGKILL)
            channel.send(ended=status, forked=True)
    os._exit(0)
