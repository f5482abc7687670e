"""The problems of FlashInfer Trace and of SOL-ExecBench: a definition at one of its workloads."""

import importlib
import inspect
import json
import math
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kgauge import _trace_files
from kgauge._arguments import Named
from kgauge._arrays import DTYPES, is_torch
from kgauge._catalogue import require_packages
from kgauge._core import Error
from kgauge._errors import Wrong, runs_kernel, shown
from kgauge._imports import attribute_of, import_source
from kgauge._problem import REFERENCE, Loaded, Posed, Problem
from kgauge._trace_inputs import random_input, torch_dtype
from kgauge._trace_solutions import function_of


def by_names(function: Callable[..., Any], names: Sequence[str]) -> Callable[..., Named]:
    @runs_kernel
    def call(*args: Any) -> Named:
        returned = function(*args)
        if isinstance(returned, Mapping):
            returned = [returned[name] for name in names if name in returned]
        results = returned if isinstance(returned, list | tuple) else [returned]
        if len(results) != len(names):
            raise Wrong(f"it returns {len(results)} results; return {', '.join(names)}", "wrong-shape")
        return Named(zip(names, results, strict=True))

    return call


def returning_nothing(function: Callable[..., Any]) -> Callable[..., None]:
    @runs_kernel
    def call(*args: Any) -> None:
        function(*args)

    return call


@dataclass(kw_only=True)
class TraceProblem(Problem):
    """Its `file` and `line` are the workload's."""

    definition: dict[str, Any]
    workload: dict[str, Any]

    def sizes(self) -> dict[str, int]:
        sizes = dict(self.workload["axes"])
        for name, axis in sorted(self.definition["axes"].items(), key=lambda item: "expression" in item[1]):
            if "value" in axis:
                sizes[name] = axis["value"]
            elif "expression" in axis:
                sizes[name] = int(eval(axis["expression"], {"__builtins__": {}}, sizes))
            elif name not in sizes:
                raise Error(f"{self.file}:{self.line}: the axis {name} has no value; give it under `axes`")
        return sizes

    def shape_of(self, tensor: Mapping[str, Any]) -> list[int]:
        sizes = self.sizes()
        return [int(sizes.get(size, size)) for size in tensor.get("shape") or ()]

    def input_named(self, name: str, custom: Mapping[str, Any], device: str) -> Any:
        tensor, given = self.definition["inputs"][name], self.workload["inputs"].get(name, {"type": "random"})
        if given["type"] == "scalar":
            return given["value"]
        if given["type"] == "custom":
            return custom[name].to(device) if is_torch(custom[name]) else custom[name]
        if given["type"] == "safetensors":
            require_packages("Inputs in files", ["safetensors"])
            path = _trace_files.blob_of(given["path"], Path(self.file))
            with importlib.import_module("safetensors").safe_open(path, "pt") as file:
                return file.get_tensor(given["tensor_key"]).to(device)
        if given["type"] != "random":
            raise Error(
                f"{self.file}:{self.line}: {name} is '{given['type']}'; use random, scalar, safetensors or custom"
            )
        value = random_input(name, tensor.get("description") or "", self.shape_of(tensor), tensor["dtype"], device)
        return value.item() if tensor.get("shape") is None else value

    def pose(self, device: str, seed: int) -> Posed:
        torch = sys.modules["torch"]
        # Triton reads a kernel's source from its file.
        file = Path(tempfile.mkdtemp(prefix="definition-")) / "reference.py"
        file.write_text(self.definition["reference"], "utf-8")
        module = import_source(file)
        torch.manual_seed(seed)
        custom: Mapping[str, Any] = {}
        if maker := self.definition.get("custom_inputs_entrypoint"):
            scalars = {name: given["value"] for name, given in self.workload["inputs"].items() if "value" in given}
            make: Any = attribute_of(module, maker, "correct `custom_inputs_entrypoint`")
            custom = make({**self.sizes(), **scalars}, torch.device(device))
        names = [*self.definition["inputs"]]
        run: Any = attribute_of(module, "run", "give that name to the reference")
        args = [self.input_named(name, custom, device) for name in names]
        return Posed(by_names(run, [*self.definition["outputs"]]), names, args, module)

    def load(self, solution: Path, posed: Posed, device: str) -> Loaded:
        outputs = self.definition["outputs"]
        function: Any
        if solution.suffix == ".py":
            function = attribute_of(import_source(solution), "run", "give that name to the solution's function")
            parameters = inspect.signature(function).parameters.values()
            writes = sum(p.default is p.empty for p in parameters) == len(posed.args) + len(outputs)
        else:
            given = _trace_files.read_solution(solution)
            function, writes = function_of(given, solution), given["spec"].get("destination_passing_style", True)
        if not writes:
            return Loaded(by_names(function, [*outputs]))
        ones = sys.modules["torch"].ones
        # Zeros would be taken for values that it may add to.
        made = {
            f"{name}_out" if name in posed.names else name: ones(
                self.shape_of(t), dtype=torch_dtype(t["dtype"]), device=device
            )
            for name, t in outputs.items()
        }
        return Loaded(returning_nothing(function), made)

    def declared_dtypes(self) -> list[str | None]:
        tensors = self.definition["outputs"].values()
        return [DTYPES.get(tensor["dtype"]) for tensor in tensors if math.prod(self.shape_of(tensor))]


def solutions_in(place: Path) -> list[tuple[Path, str, str | None]]:
    """Each one's file, its name, and the definition that it is for."""
    if place.suffix == ".py":
        return [(place, place.stem, None)]
    paths = _trace_files.solution_files(place) if place.is_dir() else [place]
    return [
        (path, given["name"], given.get("definition")) for path in paths for given in [_trace_files.read_solution(path)]
    ]


def problems_of(definition_file: Path, workloads: Path, solutions: Mapping[str, Path]) -> list[Problem]:
    definition = _trace_files.read_definition(definition_file)
    problems: list[Problem] = []
    seen: Counter[str] = Counter()
    for line, workload in _trace_files.read_workloads(workloads):
        axes = dict(workload["axes"])
        if not all(type(size) is int and size >= 0 for size in axes.values()):
            raise Error(f"{shown(str(workloads))}:{line}: an axis is no size; give each a whole number of 0 or more")
        seen[key := repr(sorted(axes.items()))] += 1
        names = {"definition": definition["name"], "workload": workload}
        problem = TraceProblem(
            definition["name"],
            shown(str(workloads.absolute())),
            line,
            [REFERENCE, *solutions],
            axes | ({"workload": seen[key]} if seen[key] > 1 else {}),
            {name: json.dumps({**names, "solution": name}) for name in solutions},
            {name: path.absolute() for name, path in solutions.items()},
            definition=definition,
            workload=workload,
        )
        problems.append(problem)
    if not problems:
        raise Error(f"{shown(str(workloads))}: there is no workload here; write one a line")
    return problems


def problems_in(targets: Sequence[Path], kernel: Path | None) -> list[Problem]:
    """With no `kernel`, each definition has the solutions that lie with it."""
    definitions = [(target, *files) for target in targets for files in _trace_files.definitions_in(target)]
    found: dict[Path, list[tuple[Path, str, str | None]]] = {}
    problems = []
    for target, file, workloads in definitions:
        place = kernel or (target if _trace_files.is_data_set(target) else file.parent)
        found[place] = found.get(place) or solutions_in(place)
        name = _trace_files.read_definition(file)["name"]
        is_named = len(definitions) == 1 and not place.is_dir()
        own: dict[str, Path] = {}
        for path, solution, solved in found[place]:
            if solved == name or is_named or (kernel is None and path.parent == file.parent):
                own[solution if solution not in (*own, REFERENCE) else f"{solution}.{path.stem}"] = path
        if own or kernel is None:
            problems += problems_of(file, workloads, own)
    if not problems:
        raise Error(f"--kernel {kernel}: no solution here names one of these definitions; correct its `definition`")
    return problems
