"""Scripts of `kernels.benchmark.Benchmark` classes, as a worker's catalogue."""

import argparse
import hashlib
import importlib
import inspect
import os
import platform
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kgauge import _core, _hub
from kgauge._catalogue import Catalogue
from kgauge._core import Error
from kgauge._errors import described, shown
from kgauge._imports import import_file
from kgauge._places import kind_of
from kgauge._subject import Subject


def scripts_in(target: Path) -> list[Path]:
    if target.is_file():
        return [target]
    found = sorted((target / "benchmarks").glob("benchmark*.py")) or sorted(target.glob("benchmark*.py"))
    if not found:
        raise Error(f"{target}: there is no benchmarks/benchmark*.py here; name a script")
    return found


class Scripts(Catalogue):
    in_turn = True
    needs = ("torch", "kernels")
    holds = "Benchmark classes"

    def __init__(self, flags: argparse.Namespace) -> None:
        super().__init__(flags)
        self.name, _, revision = (flags.kernel, "", "") if os.path.exists(flags.kernel) else flags.kernel.partition("@")
        self.revision = f"v{flags.version}" if flags.version else flags.branch or revision
        self.found: dict[str, Any] | None = None

    def is_repository(self) -> bool:
        return not os.path.exists(self.name) and self.name.count("/") == 1 and not self.name.startswith((".", "/"))

    def revision_on_hub(self) -> str:
        self.revision = self.revision or _hub.newest_version(self.name)
        return self.revision

    def scripts(self) -> list[Path]:
        targets = [Path(target) for target in self.flags.target]
        if not targets and self.is_repository():
            return scripts_in(_hub.benchmarks_of(self.name, self.revision_on_hub()))
        return [script for target in targets or [Path(self.name)] for script in scripts_in(target)]

    def load_kernel(self) -> Any:
        kernels = importlib.import_module("kernels")
        built = [target for target in self.flags.target if (Path(target) / "build").is_dir()]
        if not self.name and not built:
            return None
        path = Path(self.name or built[0]).absolute()
        if path.is_file() or ((path / "__init__.py").is_file() and not (path / "metadata.json").is_file()):
            return import_file(path if path.is_file() else path / "__init__.py", path.stem)
        if path.is_dir() and "package_name" in inspect.signature(kernels.get_local_kernel).parameters:
            return kernels.get_local_kernel(path, path.resolve().name.replace("-", "_"))
        if path.is_dir():
            return kernels.get_local_kernel(path)
        if self.is_repository() and not self.name.endswith(".py"):
            # Left to itself it takes the build for PyTorch's accelerator.
            wants_cpu = self.device == "cpu" and "backend" in inspect.signature(kernels.get_kernel).parameters
            options = {"backend": "cpu"} if wants_cpu else {}
            return kernels.get_kernel(self.name, revision=self.revision_on_hub(), **options)
        if "/" in self.name or self.name.endswith(".py"):
            raise FileNotFoundError("there is no such file or folder")
        return importlib.import_module(self.name)

    def load_workloads(self, script: Path) -> None:
        from kgauge._workload import ClassWorkload

        assert self.found is not None
        base = importlib.import_module("kernels.benchmark").Benchmark
        path, folder = script.absolute(), os.getcwd()
        try:
            # `kernels benchmark` imports a script from its repository's root.
            os.chdir(path.parent.parent if path.parent.name == "benchmarks" else folder)
            module = import_file(path, f"benchmark_module{len(self.found) or ''}")
        except (Exception, SystemExit) as error:
            os.chdir(folder)
            raise Error(f"{described(error)}; correct the script") from error
        os.chdir(folder)
        before = len(self.found)
        for _, owner in inspect.getmembers(module, inspect.isclass):
            if not issubclass(owner, base) or owner.__module__ != module.__name__:
                continue
            for name, method in inspect.getmembers(owner, callable):
                part = name.removeprefix("benchmark_")
                if part == name:
                    continue
                code = getattr(inspect.unwrap(method), "__code__", None)
                line = code.co_firstlineno if code is not None and code.co_filename == str(path) else 0
                timed = hasattr(owner, f"verify_{part}") and not self.flags.no_reference
                workload = ClassWorkload(
                    f"{owner.__name__}.{part}",
                    shown(str(path)),
                    line,
                    ["kernel", "reference"][: 1 + timed],
                    owner=owner,
                    part=part,
                )
                if (other := self.found.setdefault(workload.name, workload)).owner is not owner:
                    raise Error(f"{workload.file}: {workload.name} is also in {other.file}; rename one of the classes")
        if len(self.found) == before:
            raise Error(
                f"{shown(str(path))}: no Benchmark class here has a benchmark_ method; define one in this script. "
                "A script of kgauge's calls is run by Python itself"
            )

    def workloads(self) -> list[Any]:
        if self.found is None:
            try:
                self.kernel = self.load_kernel()
                self.paths = self.scripts()
            except Error:
                raise
            except (Exception, SystemExit) as error:
                raise Error(
                    f"--kernel {self.name}: {described(error)}; name a repository, a folder, a .py file or a module"
                ) from error
            self.found = {}
            for script in self.paths:
                self.load_workloads(script)
        return list(self.found.values())

    def facts(self) -> dict[str, str]:
        torch, kind = sys.modules["torch"], kind_of(self.device)
        cuda = f"ROCm {torch.version.hip}" if torch.version.hip else f"CUDA {torch.version.cuda}"
        return {
            "gpu": "N/A" if kind == "cpu" else self.place.name,
            "backend": cuda if kind == "cuda" else kind.upper(),
            "pytorchVersion": str(torch.__version__),
            "os": f"{platform.system()} {platform.release()}",
            "cpu": _core.open_place("cpu").name,
            "kernelCommitSha": getattr(self.kernel, "__name__", "").rsplit("_", 1)[-1],
            "benchmarkScriptPath": shown(os.path.commonpath([path.absolute() for path in self.paths])),
            "benchmarkScriptSha": hashlib.sha256(b"".join(path.read_bytes() for path in self.paths)).hexdigest(),
        }

    def subjects(
        self, name: str, axes: dict[str, str], kernels: list[str], seed: int, cold: bool, enter: Callable[[str], None]
    ) -> list[Subject]:
        from kgauge._workload import Instance, subjects_of

        workload = {each.name: each for each in self.workloads()}[name]
        try:
            instance = Instance(workload, self.kernel, self.device, seed, cold)
        except (Exception, SystemExit) as error:
            raise Error(f"its setup failed: {described(error)}") from error
        enter("verify")
        try:
            return subjects_of(workload, kernels, instance, self.place)
        except AttributeError as error:
            if self.kernel is None and "NoneType" in str(error):
                raise Error("it uses self.kernel, and there is none; pass --kernel") from error
            raise
