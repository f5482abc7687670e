"""MLX's arrays. They are lazy, and cannot lie in kgauge's memory, so a callable gets copies of what is there."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from typing import Any

import numpy


def is_mlx(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("mlx.core"), "array", ()))


def on_gpu() -> bool:
    mx = sys.modules.get("mlx.core")
    return mx is not None and bool(mx.default_device().type == mx.gpu)


def synchronize() -> None:
    sys.modules["mlx.core"].synchronize()


def evaluate(arrays: list[Any]) -> None:
    """All at once, or each would be a command buffer of its own."""
    if arrays:
        sys.modules["mlx.core"].eval(*arrays)


def viewed(array: Any) -> Any:
    """In NumPy, or in PyTorch for bf16."""
    mx = sys.modules["mlx.core"]
    if array.dtype != mx.bfloat16:
        return numpy.asarray(array)
    torch = importlib.import_module("torch")
    return torch.from_numpy(numpy.array(array.view(mx.int16))).view(torch.bfloat16)


def copied(view: Any) -> Any:
    mx = sys.modules["mlx.core"]
    if str(view.dtype) == "torch.bfloat16":
        array = mx.array(view.view(sys.modules["torch"].int16).numpy()).view(mx.bfloat16)
    else:
        # MLX would make f32 of f64.
        host = numpy.asarray(view)
        array = mx.array(host, dtype=mx.float64 if host.dtype == "float64" else None)
    mx.eval(array)
    return array


@contextlib.contextmanager
def with_f64() -> Iterator[None]:
    """Only its CPU has that."""
    mx = sys.modules.get("mlx.core")
    with mx.stream(mx.cpu) if mx is not None else contextlib.nullcontext():
        yield
