"""The problems of KernelBench, FlashInfer Trace and SOL-ExecBench, as a worker's catalogue."""

import functools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from kgauge import _kernelbench, _trace_files, _trace_problems
from kgauge._catalogue import Catalogue
from kgauge._core import Error
from kgauge._problem import REFERENCE, OpenProblem, Problem
from kgauge._subject import Subject


def format_of(target: str) -> str | None:
    path = Path(target)
    return "trace" if _trace_files.definitions_in(path) else "kernelbench" if _kernelbench.problem_files(path) else None


def is_problem_set(target: str) -> bool:
    return format_of(target) is not None


def problems_in(targets: Sequence[str], kernel: str) -> list[Problem]:
    for target in targets:
        if format_of(target) != format_of(targets[0]):
            raise Error(f"{target}: this is not of a kind with {targets[0]}; run them apart")
    paths = [Path(target) for target in targets]
    places = [place for folder in (Path(), *paths) if (place := folder / kernel).exists()]
    if not places:
        raise Error(f"--kernel {kernel}: there is no such file or folder; name a solution, or a folder of them")
    solutions = places[0] if kernel else None
    if format_of(targets[0]) == "trace":
        return _trace_problems.problems_in(paths, solutions)
    return _kernelbench.problems_in([file for path in paths for file in _kernelbench.problem_files(path)], solutions)


class ProblemSets(Catalogue):
    """Each solution has a process of its own, so that none can slow the reference or meet another."""

    holds = "Problems"

    @functools.cached_property
    def problems(self) -> list[Problem]:
        problems = problems_in(self.flags.target, self.flags.kernel)
        for problem in problems if self.flags.no_reference else ():
            problem.kernels = [*problem.solutions] or [REFERENCE]
        return problems

    def workloads(self) -> list[Problem]:
        return self.problems

    def facts(self) -> dict[str, str]:
        return {"format": format_of(self.flags.target[0]) or "", "torch": str(sys.modules["torch"].__version__)}

    def subjects(
        self, name: str, axes: dict[str, str], kernels: list[str], seed: int, cold: bool, enter: Callable[[str], None]
    ) -> list[Subject]:
        for problem in self.problems:
            if problem.name == name and {axis: str(size) for axis, size in problem.axes.items()} == axes:
                opened = OpenProblem(problem, self.device, seed, enter)
                return [opened.subject(kernel, problem.solutions.get(kernel), {}) for kernel in kernels]
        raise Error("this workload is no longer in its file; run again")
