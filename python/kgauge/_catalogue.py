"""What a worker that holds its own benchmarks tells kgauge. python/native/script.cpp is the other side."""

import argparse
import importlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from kgauge import _core
from kgauge._core import Error, Place
from kgauge._places import ACCELERATORS, Hints, place_of_data, torch_backend
from kgauge._subject import Subject


@dataclass
class Workload:
    """A benchmark at one point of its axes."""

    name: str
    file: str
    line: int
    kernels: list[str]
    axes: dict[str, int] = field(default_factory=dict)
    records: dict[str, str] = field(default_factory=dict)  # for each kernel, JSON that names it in its own format


def require_version(flags: argparse.Namespace) -> None:
    if flags.version_of_kgauge != _core.version:
        raise Error(f"{sys.executable} has kgauge {_core.version}, which is another version; run `python -m kgauge`")


def require_packages(what: str, packages: Sequence[str]) -> None:
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise Error(f"{what} need {package}; install it: {sys.executable} -m pip install {package}")


def torch_device(wanted: str) -> str:
    """Makes it the current one. With none wanted, it is the first accelerator that PyTorch has, or the CPU."""
    importlib.import_module("torch")
    device = wanted.lower().replace("metal", "mps") or next((k for k in ACCELERATORS if torch_backend(k)), "cpu")
    if device != "cpu" and torch_backend(device) is None:
        raise Error(f"PyTorch has no {device} device here; leave out --device, or name cpu")
    if ":" in device and hasattr(torch_backend(device), "set_device"):
        torch_backend(device).set_device(device)
    return device


class Catalogue:
    """kgauge calls `open`, `workloads` and `facts`, and then `subjects` for each task."""

    in_turn = False  # a workload's kernels share a process
    needs: Sequence[str] = ("torch",)
    holds = ""

    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags = flags

    def open(self) -> Place:
        require_version(self.flags)
        require_packages(self.holds, self.needs)
        self.device = torch_device(self.flags.device)
        self.place = place_of_data(str(sys.modules["torch"].empty(1, device=self.device).device), Hints())
        return self.place

    def workloads(self) -> Sequence[Workload]:
        raise NotImplementedError

    def facts(self) -> dict[str, str]:
        raise NotImplementedError

    def subjects(
        self, name: str, axes: dict[str, str], kernels: list[str], seed: int, cold: bool, enter: Callable[[str], None]
    ) -> list[Subject]:
        """`enter` is told of each phase: "reference" and "build" do not count against the timeout, as do "load" and
        "verify"."""
        raise NotImplementedError
