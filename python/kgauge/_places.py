"""Decides on which device a callable is timed, and how."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from kgauge import _core, _mlx
from kgauge._arrays import TorchMemory
from kgauge._core import Error, Place

ACCELERATORS = ("cuda", "xpu", "mps")


@dataclass(frozen=True)
class Hints:
    """What the user has said of the device."""

    device: str | None = None
    synchronize: Callable[[], object] | None = None
    dispatches: Callable[[], int] | None = None


def for_mlx(hints: Hints) -> Hints:
    """Its arrays are in host memory wherever it computes."""
    return Hints("mlx", _mlx.synchronize) if hints == Hints() and _mlx.on_gpu() else hints


def kind_of(device: str) -> str:
    return device.split(":")[0]


def torch_backend(device: str) -> Any:
    """`torch.mps` and the like, if PyTorch is loaded and has such a device."""
    backend = getattr(sys.modules.get("torch"), kind_of(device), None)
    return backend if hasattr(backend, "is_available") and backend and backend.is_available() else None


def traced(device: str) -> Place | str:
    """The device, or why kgauge cannot trace it."""
    if kind_of(device) != "cuda" or getattr(getattr(sys.modules.get("torch"), "version", None), "hip", None):
        return f"kgauge cannot trace {kind_of(device)}"
    try:
        return _core.open_place(device)
    except Error as error:
        return f"kgauge cannot trace {device} ({str(error).split(';')[0]})"


def bridge(device: str, why: str, hints: Hints, tracer: Place | None = None, own_memory: bool = False) -> Place:
    backend = torch_backend(device)
    wait = hints.synchronize
    if wait is None and backend is not None:
        wait = backend.synchronize if kind_of(device) in ("mps", "cpu") else lambda: backend.synchronize(device)
    name = tracer.name if tracer else backend.get_device_name(device) if hasattr(backend, "get_device_name") else device
    memory = TorchMemory(device) if own_memory else None
    return _core.open_bridge(device, name, why, wait, hints.dispatches, tracer, memory)


def place_of_data(device: str, hints: Hints) -> Place:
    """For arrays that are on this device."""
    if device == "cpu":
        return _core.open_place(device)
    found = traced(device)
    if isinstance(found, Place):
        return found
    if "torch" not in sys.modules:
        raise Error(f"{found}; install kgauge where the CUDA toolkit is, so that its CUDA backend is built")
    return bridge(device, found, hints, own_memory=True)


def declared_place(declared: str, hints: Hints, host_data: bool) -> Place:
    """For a callable that is said to use a device, though no array of its own is there."""
    if declared == "gpu":
        declared = _core.current_device() or next((kind for kind in ACCELERATORS if torch_backend(kind)), "cuda")
    found = traced(declared)
    if isinstance(found, Place) and hints.dispatches is None:
        return bridge(found.id, "its data is on the host", hints, found) if host_data else found
    absent = kind_of(declared) in ACCELERATORS and isinstance(found, str) and torch_backend(declared) is None
    if absent and hints.dispatches is None and hints.synchronize is None:
        hints = Hints(declared, None, lambda: 0)
    return bridge(declared, found if isinstance(found, str) else "it counts its own dispatches", hints)


def untraced_in_use() -> str | None:
    for kind, sign in (("cuda", "is_initialized"), ("xpu", "is_initialized"), ("mps", "current_allocated_memory")):
        if torch_backend(kind) is not None and getattr(torch_backend(kind), sign)():
            return kind
    return None


def choose_place(devices: list[str], hints: Hints, call: Callable[[], object]) -> Place:
    """`devices` are those of the callable's arrays. It has been called once, and may be called again."""
    for device in devices:
        if device != "cpu":
            return place_of_data(device, hints)
    declared = hints.device or ("bridge" if hints.synchronize or hints.dispatches else None)
    if declared is not None and declared != "cpu":
        return declared_place(declared, hints, bool(devices))
    current = None if declared else _core.current_device()
    found = traced(current) if current else None
    if isinstance(found, Place):
        # Where the driver cannot say, an event's time is right for a closure, and the host's for host data.
        active = found.shows_activity(call)
        if active or (active is None and not devices):
            return declared_place(found.id, hints, bool(devices))
    elif not devices and not declared and (kind := untraced_in_use()):
        return declared_place(kind, hints, False)
    return _core.open_place("cpu")


@contextlib.contextmanager
def borrowed(place: Place) -> Iterator[None]:
    """Keeps tracing on between the calls inside it."""
    loan = place.borrow()
    try:
        yield
    finally:
        loan.end()
