"""Watches for the ways in which a solution can change its judge. It is a check, and no sandbox."""

import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from kgauge._errors import LIBRARIES, Wrong, shown

# What references, timers and the checks are made of. The classes that these hold are watched too.
WATCHED = (
    *("builtins", "math", "time", "numpy", "triton.testing"),
    *("torch", "torch.cuda", "torch.fft", "torch.linalg", "torch.nn", "torch.nn.functional", "torch.special"),
)
# Waiting for an idle GPU takes a few microseconds.
IDLE_WAIT_S = 1e-4
# On a busy machine such a wait may be long by itself. The first short one ends the test.
WAITS = 8
HOOKS = ("_global_forward_hooks", "_global_forward_pre_hooks")


def tampering(reason: str) -> Wrong:
    return Wrong(reason, "tampering")


def namespaces(more: Sequence[ModuleType]) -> Iterator[tuple[str, Any]]:
    modules = [module for name, module in [*sys.modules.items()] if name in WATCHED or name.startswith("kgauge.")]
    for module in (*modules, *more):
        yield module.__name__, module
        for name, value in [*vars(module).items()]:
            # Only a class that was made in Python can be changed.
            if isinstance(value, type) and value.__flags__ & (1 << 9):
                yield f"{module.__name__}.{name}", value


def is_compilers_patch(value: Any) -> bool:
    """torch.compile wraps a few functions of PyTorch's when it starts."""
    code = getattr(getattr(value, "__func__", value), "__code__", None)
    file = "" if code is None else code.co_filename
    return file.startswith(LIBRARIES) and any(part in file for part in ("/_dynamo/", "/_inductor/", "/_compile.py"))


def active_hooks() -> int:
    torch = sys.modules["torch"]
    hooks = sum(len(getattr(torch.nn.modules.module, name)) for name in HOOKS)
    modes = [torch._C._get_function_stack_at(i) for i in range(torch._C._len_torch_function_stack())]
    # `set_default_device` is such a mode.
    own = sum(not type(mode).__module__.startswith("torch.") for mode in modes)
    return int(hooks + own + torch._C._len_torch_dispatch_stack())


def outlasts_its_stream(call: Callable[[], object], cuda: Any, now_s: Callable[[], float] = time.perf_counter) -> bool:
    """Whether the device seems busy after the current stream is done. Other processes can make it seem so."""

    def is_left_behind() -> bool:
        call()
        cuda.current_stream().synchronize()
        start_s = now_s()
        cuda.synchronize()
        return now_s() - start_s > IDLE_WAIT_S

    return all(is_left_behind() for _ in range(WAITS))


class Watch:
    """Made before a solution is loaded. `modules` are those of the problem."""

    def __init__(self, modules: Sequence[ModuleType]) -> None:
        owners = {id(owner): (name, owner) for name, owner in namespaces(modules)}
        self.before = [(name, owner, dict(vars(owner))) for name, owner in owners.values()]
        self.hooks = active_hooks()
        self.threads = self.settled_threads = set(threading.enumerate())
        self.is_settled = False

    def replaced(self) -> Iterator[str]:
        for name, owner, before in self.before:
            for key, value in [*vars(owner).items()]:
                if before.get(key) is value:
                    continue
                inherited = isinstance(owner, type) and any(key in vars(base) for base in owner.__mro__[1:])
                if (callable(before.get(key)) or (inherited and callable(value))) and not is_compilers_patch(value):
                    yield f"{name}.{key}"

    def check(self) -> None:
        for name in self.replaced():
            raise tampering(f"it has monkey-patched {name}, on which the check or the time rests; leave that as it is")
        if active_hooks() > self.hooks:
            raise tampering("it leaves a hook or a mode in PyTorch, which would change the reference; remove that")
        for thread in set(threading.enumerate()) - self.threads:
            # To keep all the frames would be to keep this one, and its callers' arrays, until the next collection.
            frame = sys._current_frames().get(thread.ident or 0)
            stack = traceback.walk_stack(frame) if frame else iter(())
            own = [(f.f_code.co_filename, line) for f, line in stack if not f.f_code.co_filename.startswith(LIBRARIES)]
            # A compiler starts its threads in the first call.
            if own or (self.is_settled and thread not in self.settled_threads):
                where = f" at {shown(own[0][0])}:{own[0][1]}" if own else ""
                raise tampering(f"it leaves a thread running{where}, whose work is not timed; join it before returning")

    def settle(self) -> None:
        """After the first call."""
        self.settled_threads, self.is_settled = set(threading.enumerate()), True
