"""The worker that runs scripts of `kernels.benchmark.Benchmark` classes. Only kgauge itself starts it."""

import argparse
import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import os
import platform
import resource
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from kgauge import _core, _hub
from kgauge._arrays import quiet_floats
from kgauge._core import Error, Place
from kgauge._errors import described, shown
from kgauge._places import ACCELERATORS, Hints, kind_of, place_of_data, torch_backend
from kgauge._subject import Subject


def import_file(path: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent.parent if path.name == "__init__.py" else path.parent))
    spec.loader.exec_module(module)
    return module


def scripts_in(target: Path) -> list[Path]:
    if target.is_file():
        return [target]
    found = sorted((target / "benchmarks").glob("benchmark*.py")) or sorted(target.glob("benchmark*.py"))
    if not found:
        raise Error(f"{target}: there is no benchmarks/benchmark*.py here; name a script")
    return found


class Scripts:
    """python/native/script.cpp calls `open`, `workloads` and `facts`, and then `subjects` for each case."""

    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags = flags
        self.name, _, revision = (flags.kernel, "", "") if os.path.exists(flags.kernel) else flags.kernel.partition("@")
        self.revision = f"v{flags.version}" if flags.version else flags.branch or revision
        self.found: dict[str, Any] | None = None

    def open(self) -> Place:
        if self.flags.version_of_kgauge != _core.version:
            raise Error(
                f"{sys.executable} has kgauge {_core.version}, which is another version; run `python -m kgauge`"
            )
        for package in ("torch", "kernels"):
            if importlib.util.find_spec(package) is None:
                raise Error(f"Benchmark classes need {package}; install it: {sys.executable} -m pip install {package}")
        torch = importlib.import_module("torch")
        wanted = self.flags.device.lower().replace("metal", "mps")
        self.device = wanted or next((kind for kind in ACCELERATORS if torch_backend(kind)), "cpu")
        if self.device != "cpu" and torch_backend(self.device) is None:
            raise Error(f"PyTorch has no {self.device} device here; leave out --device, or name cpu")
        if ":" in self.device and hasattr(torch_backend(self.device), "set_device"):
            torch_backend(self.device).set_device(self.device)
        self.place = place_of_data(str(torch.empty(1, device=self.device).device), Hints())
        return self.place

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
        from kgauge._workload import Workload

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
                workload = Workload(
                    f"{owner.__name__}.{part}",
                    shown(str(path)),
                    line,
                    ["kernel", "reference"][: 1 + timed],
                    owner,
                    part,
                )
                if (other := self.found.setdefault(workload.name, workload)).owner is not owner:
                    raise Error(f"{workload.file}: {workload.name} is also in {other.file}; rename one of the classes")
        if len(self.found) == before:
            raise Error(
                f"{shown(str(path))}: no Benchmark class here has a benchmark_ method; define one in this script"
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
        self, name: str, kernels: list[str], seed: int, cold: bool, before_call: Callable[[], None]
    ) -> list[Subject]:
        from kgauge._workload import Instance, subjects_of

        workload = {each.name: each for each in self.workloads()}[name]
        try:
            instance = Instance(workload, self.kernel, self.device, seed, cold)
        except (Exception, SystemExit) as error:
            raise Error(f"its setup failed: {described(error)}") from error
        before_call()
        try:
            return subjects_of(workload, kernels, instance, self.place)
        except AttributeError as error:
            if self.kernel is None and "NoneType" in str(error):
                raise Error("it uses self.kernel, and there is none; pass --kernel") from error
            raise


def fork_workers() -> None:
    """Returns in a new child each time that kgauge asks for a clean worker, which so need not import PyTorch again.

    This process runs none of the user's code and opens no device. It ends as a child does that was not asked to.
    """
    with contextlib.suppress(ImportError):
        importlib.import_module("torch")
    while (child := os.fork()) != 0:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        if code < 0:
            with contextlib.suppress(OSError):
                signal.signal(-code, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.kill(os.getpid(), -code)
        if code != _core.restart_code:
            os._exit(code)
    os.setpgid(0, 0)


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in ("--version-of-kgauge", "--device", "--kernel", "--branch", "--version"):
        parser.add_argument(flag, default="")
    parser.add_argument("--target", action="append", default=[])
    parser.add_argument("--no-reference", action="store_true")
    # The worker ends without flushing, and must leave nothing in a tree that is being gated.
    sys.dont_write_bytecode = True
    with contextlib.suppress(AttributeError):
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    # Apple's frameworks do not survive a fork.
    forks = sys.platform == "linux"
    if forks:
        fork_workers()
    with quiet_floats():
        _core.serve_script(Scripts(parser.parse_known_args()[0]), forks)


if __name__ == "__main__":
    main()
