"""KernelBench's problems, which define `Model`, and their solutions, which define `ModelNew`."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kgauge._arguments import parameter_names
from kgauge._arrays import is_torch, mapped
from kgauge._core import Error
from kgauge._errors import shown
from kgauge._imports import attribute_of, import_source
from kgauge._problem import REFERENCE, Loaded, Posed, Problem

# It is set before each constructor, which alone makes the two models' weights agree.
SEED = 42
IN_A_RUN = re.compile(r"level_(?P<level>\d+)_problem_(?P<problem>\d+)_sample_(?P<sample>\d+)_kernel")


def on_device(values: Any, device: str) -> list[Any]:
    return list(mapped(list(values), lambda value: value.to(device) if is_torch(value) else value))


class ModelProblem(Problem):
    def constructed(self, model: Any, module: Any, device: str) -> Any:
        torch = sys.modules["torch"]
        torch.manual_seed(SEED)
        arguments = on_device(module.get_init_inputs(), device)
        torch.manual_seed(SEED)
        return model(*arguments).to(device)

    def pose(self, device: str, seed: int) -> Posed:
        torch = sys.modules["torch"]
        module: Any = import_source(Path(self.file))
        for name in ("Model", "get_init_inputs", "get_inputs"):
            attribute_of(module, name, "a KernelBench problem has Model, get_init_inputs and get_inputs")
        model = self.constructed(module.Model, module, device)
        torch.manual_seed(SEED + seed)
        # The host takes seconds to draw gigabytes.
        with torch.device(device):
            args = on_device(module.get_inputs(), device)
        return Posed(model, parameter_names(model, len(args)), args, module)

    def load(self, solution: Path, posed: Posed, device: str) -> Loaded:
        # KernelBench runs a solution among its problem's names, so some leave out their imports.
        model = attribute_of(
            import_source(solution, given=posed.module), "ModelNew", "give that name to the solution's model"
        )
        return Loaded(self.constructed(model, posed.module, device))


def is_problem(path: Path) -> bool:
    return path.suffix.lower() == ".py" and path.is_file() and b"def get_init_inputs" in path.read_bytes()


def number_of(path: Path) -> str:
    """A problem's id: the number that its file starts with, or else its name."""
    number = re.match(r"\d+(?=_|$)", path.stem)
    return str(int(number[0])) if number else path.stem


def in_order(paths: Sequence[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name))


def problem_files(target: Path) -> list[Path]:
    return [path for path in (in_order([*target.iterdir()]) if target.is_dir() else [target]) if is_problem(path)]


def solves(solution: Path, problem: Path) -> bool:
    """By KernelBench's name for a sample, or else by the number or the name that the two files share."""
    if not (named := IN_A_RUN.fullmatch(solution.stem)):
        return number_of(solution) == number_of(problem)
    level = re.fullmatch(r"level_?(\d+)", problem.absolute().parent.name)
    return str(int(named["problem"])) == number_of(problem) and (not level or int(level[1]) == int(named["level"]))


def problems_in(files: Sequence[Path], kernel: Path | None) -> list[Problem]:
    """`kernel` is a solution or a folder of them. A problem that has none there is left out."""
    solutions = [] if kernel is None else in_order([*kernel.glob("*.py")]) if kernel.is_dir() else [kernel]
    alone = len(files) == 1
    problems: list[Problem] = []
    for file in files:
        own = [path for path in solutions if solves(path, file)]
        if alone and kernel is not None and not kernel.is_dir():
            own = solutions
        elif alone and not own:
            own = [path for path in solutions if not IN_A_RUN.fullmatch(path.stem) and b"ModelNew" in path.read_bytes()]
        problem = ModelProblem(file.stem, shown(str(file.absolute())), 0, [REFERENCE])
        for number, path in enumerate(own):
            sample = IN_A_RUN.fullmatch(path.stem)
            name = f"sample_{int(sample['sample'])}" if sample else "solution" if path.stem == REFERENCE else path.stem
            record = {"problem_id": number_of(file), "sample_id": int(sample["sample"]) if sample else number}
            problem.kernels.append(name)
            problem.solutions[name], problem.records[name] = path.absolute(), json.dumps(record)
        if own or kernel is None:
            problems.append(problem)
    if not problems:
        raise Error(
            f"--kernel {kernel}: no file here is named for one of these problems; name a solution of problem 19 "
            "19_anything.py, or level_1_problem_19_sample_0_kernel.py"
        )
    return problems
