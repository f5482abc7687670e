"""How a spec's Python function is called: which of its parameters get tensors, and which get axes and params."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from kgauge import _arrays
from kgauge._core import Error
from kgauge._imports import attribute_of, import_source, is_tritons
from kgauge._spec_arrays import Declared, dtype_in, library_for

TRITON_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")


class Step(NamedTuple):
    """As python/native/specs.cpp gives it."""

    source: str
    include: list[str]
    entry: str
    grid: list[int]
    arguments: list[Any]
    scope: dict[str, Any]
    arrays: str


class TensorArgument(NamedTuple):
    place: int
    offset_bytes: int = 0


def parameters_of(function: Any) -> list[inspect.Parameter] | None:
    """None for a built-in function that does not tell."""
    while is_tritons(function) and hasattr(function, "fn"):
        function = function.fn
    try:
        return [*inspect.signature(getattr(function, "forward", function)).parameters.values()]
    except (TypeError, ValueError):
        return None


class Function:
    """A step's entry, with all that it is passed."""

    def __init__(self, step: Step, tensors: Sequence[Declared], modules: dict[str, ModuleType], writes: bool) -> None:
        """One that `writes` may be given its outputs. `modules` are those that earlier steps have imported."""
        self.step, self.tensors = step, tensors
        if step.source not in modules:
            sys.path[:0] = step.include
            modules[step.source] = import_source(Path(step.source))
        self.function: Any = attribute_of(modules[step.source], step.entry, "correct `entry`")
        self.is_triton = is_tritons(self.function)
        if self.is_triton and not step.grid:
            raise Error(f'{step.entry} is a Triton kernel, so it needs a grid; add grid = ["cdiv(n, BLOCK)"]')
        if step.grid and not self.is_triton:
            raise Error(f"{step.entry} is no Triton kernel, so it is called as it is; remove `grid`")
        if not callable(self.function) and not self.is_triton:
            raise Error(f"{step.entry} is a {type(self.function).__name__}, which cannot be called; correct `entry`")
        self.library = step.arrays or library_for(modules[step.source])
        self.args = [TensorArgument(*a) if isinstance(a, list) else self.value_of(a) for a in step.arguments]
        self.kwargs: dict[str, Any] = {}
        self.fill_parameters(writes)
        self.passed = {a.place for a in (*self.args, *self.kwargs.values()) if isinstance(a, TensorArgument)}

    def value_of(self, value: Any) -> Any:
        return dtype_in("triton" if self.is_triton else self.library, value[0]) if isinstance(value, tuple) else value

    def fill_parameters(self, writes: bool) -> None:
        """Those beyond `args` get what has their name. With no `args`, the others get the other tensors in order."""
        scope, parameters = self.step.scope, parameters_of(self.function)
        places = {t.name: i for i, t in enumerate(self.tensors)}
        if parameters is None or any(p.kind is p.VAR_POSITIONAL for p in parameters):
            self.args = self.args or [TensorArgument(i) for i, tensor in enumerate(self.tensors) if tensor.input]
            parameters = [p for p in parameters or () if p.kind is p.KEYWORD_ONLY]
        else:
            parameters = [p for p in parameters[len(self.args) :] if p.kind is not p.VAR_KEYWORD]
        named = {p.name for p in parameters}
        unnamed = [i for i, t in enumerate(self.tensors) if t.name not in named and (writes or t.input)]
        spare = [] if self.args else sorted(unnamed, key=lambda i: not self.tensors[i].input)
        for parameter in parameters:
            name = parameter.name
            value: Any
            if name in places:
                value = TensorArgument(places[name])
            elif name in scope:
                value = self.value_of(scope[name])
            elif parameter.default is not parameter.empty:
                continue
            elif spare and "constexpr" not in str(parameter.annotation):
                value = TensorArgument(spare.pop(0))
            elif self.is_triton and type(self.function).__name__ in ("Autotuner", "Heuristics"):
                continue
            else:
                raise Error(
                    f"{self.step.entry} takes '{name}', which is no tensor, axis or param; give it under `params` or "
                    "`let`, or list the arguments in `args`"
                )
            if parameter.kind is parameter.POSITIONAL_ONLY:
                self.args.append(value)
            else:
                self.kwargs[name] = value
        self.kwargs.update({name: scope[name] for name in TRITON_OPTIONS if self.is_triton and name in scope})

    def bound(self, arrays: Mapping[int, Any]) -> Callable[[], Any]:
        """`arrays` are by their tensors' places, as `Declared.shaped` gives them."""

        def given(argument: Any) -> Any:
            if not isinstance(argument, TensorArgument):
                return argument
            array = arrays[argument.place]
            if argument.offset_bytes:
                flat = _arrays.extent_of(array)[0]
                array = flat[argument.offset_bytes * len(flat) // _arrays.size_bytes(flat) :]
                array = array.reshape(-1, 2) if self.tensors[argument.place].complex else array
            return self.tensors[argument.place].given(array, self.library)

        function = self.function[tuple(self.step.grid)] if self.is_triton else self.function
        return functools.partial(function, *map(given, self.args), **{k: given(v) for k, v in self.kwargs.items()})

    def results_in(self, returned: Any, places: Sequence[int]) -> dict[int, Any] | None:
        """The arrays that it returned, as these outputs: by their keys, or in order. None if they are not as many."""
        names = [self.tensors[i].name for i in places]
        if isinstance(returned, Mapping) and set(names) <= set(returned):
            returned = [returned[name] for name in names]
        arrays = _arrays.arrays_in(returned)
        return dict(zip(places, arrays, strict=True)) if len(arrays) == len(places) else None
