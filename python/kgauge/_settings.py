"""The switches of a process that one kernel's code may set, and another's would then meet."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

# Under `torch.backends`.
BACKEND_FLAGS = (
    "cuda.matmul.allow_tf32",
    "cuda.matmul.allow_fp16_reduced_precision_reduction",
    "cuda.matmul.allow_bf16_reduced_precision_reduction",
    "cuda.matmul.allow_fp16_accumulation",
    "cudnn.allow_tf32",
    "cudnn.benchmark",
    "cudnn.deterministic",
    "cudnn.enabled",
    "mkldnn.enabled",
)
# Under `torch`, each with its setter.
SWITCHES = {
    "get_float32_matmul_precision": "set_float32_matmul_precision",
    "get_default_dtype": "set_default_dtype",
    "get_num_threads": "set_num_threads",
    "is_grad_enabled": "set_grad_enabled",
    "is_autocast_enabled": "set_autocast_enabled",
    "are_deterministic_algorithms_enabled": "use_deterministic_algorithms",
}


def accessors() -> dict[str, tuple[Callable[[], Any], Callable[[Any], object]]]:
    found: dict[str, tuple[Callable[[], Any], Callable[[Any], object]]] = {"the working folder": (os.getcwd, os.chdir)}
    if (torch := sys.modules.get("torch")) is None:
        return found
    for getter, setter in SWITCHES.items():
        found[f"torch.{setter}"] = getattr(torch, getter), getattr(torch, setter)
    for path in BACKEND_FLAGS:
        *owners, name = path.split(".")
        owner = functools.reduce(getattr, owners, torch.backends)
        found[f"torch.backends.{path}"] = (
            functools.partial(getattr, owner, name),
            functools.partial(setattr, owner, name),
        )
    return found


def value_of(getter: Callable[[], Any]) -> Any:
    """None where this PyTorch lacks the switch, or will not tell it since it was set by another name."""
    with contextlib.suppress(AttributeError, AssertionError, RuntimeError):
        return getter()
    return None


def operator_count() -> int:
    """Operators cannot be unregistered, and a second one of the same name replaces the first or is refused."""
    return len(sys.modules["torch"]._C._dispatch_get_all_op_names()) if "torch" in sys.modules else 0


class Settings:
    """As they are now."""

    def __init__(self) -> None:
        self.accessors = accessors()
        self.values = {name: value_of(getter) for name, (getter, _) in self.accessors.items()}

    def changed(self) -> list[str]:
        return [name for name, (getter, _) in self.accessors.items() if value_of(getter) != self.values[name]]

    def restore(self) -> None:
        for name, (getter, setter) in self.accessors.items():
            if self.values[name] is not None and value_of(getter) != self.values[name]:
                setter(self.values[name])

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        """A kernel that turns TF32 on must not widen its reference's bound with that."""
        others = Settings()
        self.restore()
        try:
            yield
        finally:
            others.restore()
