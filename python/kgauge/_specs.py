"""A spec's kernels and references in Python, as Subjects. python/native/specs.cpp is the other side."""

import argparse
import math
import os
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from kgauge import _arrays, _core
from kgauge._arguments import Trial
from kgauge._arrays import NAMES, Array, dtype_of
from kgauge._callable import Slot
from kgauge._catalogue import require_version
from kgauge._core import Error, Place, Region
from kgauge._errors import BrokenReference, Wrong, described, runs_kernel
from kgauge._extensions import builds_reported_to
from kgauge._imports import INTERPRETED_NOTE, interprets_triton, users_modules
from kgauge._reference import Reference, survey
from kgauge._settings import Settings, operator_count
from kgauge._spec_arrays import Declared
from kgauge._spec_calls import Function, Step
from kgauge._subject import Evaluated, Subject, Tensor


def fits(array: Array, tensor: Declared) -> bool:
    return list(array.shape) == tensor.shape or math.prod(array.shape) == math.prod(tensor.shape) == 1


class SpecSubject(Subject):
    def __init__(self, steps: Sequence[Any], tensors: Sequence[Any], writes: bool) -> None:
        super().__init__("", "", "", 0)
        self.declared = [Declared(*tensor) for tensor in tensors]
        self.tensors = [Tensor(t.name, t.dtype, tuple(t.shape), t.input, t.output) for t in self.declared]
        self.settings, self.modules, self.variables = Settings(), users_modules(), dict(os.environ)
        self.threads, operators = threading.active_count(), operator_count()
        modules: dict[str, ModuleType] = {}
        self.functions = [Function(Step(*step), self.declared, modules, writes) for step in steps]
        self.sources = [*modules.values()]
        self.has_operators = operator_count() != operators

    def shared_state(self) -> str:
        """What another side of a gate would meet in this process."""
        modules = sorted(users_modules() - self.modules)
        changes = [
            *(f"imports {name}, of which a process has only one" for name in modules),
            *(f"changes {name}" for name in self.settings.changed()),
            *(["registers operators with PyTorch"] if self.has_operators else []),
            *(["leaves a thread running"] if threading.active_count() > self.threads else []),
            *(["changes the environment"] if dict(os.environ) != self.variables else []),
        ]
        return changes[0] if changes else ""


class SpecReference(SpecSubject):
    """It returns its outputs, or updates in place those that are inputs too."""

    def __init__(self, step: Any, tensors: Sequence[Any]) -> None:
        super().__init__([step], tensors, writes=False)
        self.function = self.functions[0]
        for place in self.outputs():
            tensor = self.declared[place]
            if place in self.function.passed and not tensor.input:
                raise Error(f"a reference in Python returns {tensor.name}; take it out of its parameters")
            if tensor.dtype not in NAMES:
                raise Error(f"a reference in Python cannot give {tensor.dtype}; write it as a formula")
        self.inputs = [i for i, tensor in enumerate(self.declared) if tensor.input]
        longest = max([1, *(size for tensor in self.declared for size in tensor.shape)])
        self.callable_reference = Reference(self.on_memory, self.note, self.on_arrays, longest_sum=longest)
        self.surveyed = False
        self.kernels: list[SpecKernel] = []
        self.own_settings = Settings()

    @runs_kernel
    def on_arrays(self, arrays: Sequence[Array]) -> list[Array]:
        by_place = dict(zip(self.inputs, arrays, strict=True))
        returned, outputs = self.function.bound(by_place)(), self.outputs()
        fresh = [i for i in outputs if i not in by_place]
        results = self.function.results_in(returned, outputs) or self.function.results_in(returned, fresh)
        if results is None:
            names = ", ".join(self.declared[i].name for i in outputs)
            raise BrokenReference(f"it returns {len(_arrays.arrays_in(returned))} arrays; return {names}")
        return [results.get(i, by_place.get(i)) for i in outputs]

    def shaped(self, flats: Sequence[Array]) -> list[Array]:
        return [self.declared[i].shaped(flat) for i, flat in zip(self.inputs, flats, strict=True)]

    def on_memory(self, flats: Sequence[Array], wide: bool = False) -> list[Array]:
        if wide and self.function.library == "jax":
            with sys.modules["jax"].enable_x64(True):
                return self.on_memory(flats)
        results = self.on_arrays(self.shaped(flats))
        for place, result in zip(self.outputs(), results, strict=True):
            tensor = self.declared[place]
            if not fits(result, tensor) or (_arrays.is_float(result) and not tensor.dtype.startswith(("f", "bf"))):
                raise BrokenReference(
                    f"it gives {dtype_of(result)}{list(result.shape)} for {tensor.name}, which is "
                    f"{tensor.dtype}{tensor.shape}; make them agree"
                )
        return [result.reshape(self.declared[i].shape) for i, result in zip(self.outputs(), results, strict=True)]

    def reference_inputs(self, inputs: Sequence[Any]) -> tuple[list[Array], list[Array]]:
        flats = [self.declared[i].flat(inputs[i], self.function.library) for i in self.inputs]
        for kernel in self.kernels:
            kernel.settle_ties_again()
        if not self.surveyed:
            self.survey([_arrays.moved(flat) for flat in flats])
        return flats, self.shaped(flats)

    def survey(self, flats: list[Array]) -> None:
        def attempt() -> Trial:
            fresh = {str(number): result for number, result in enumerate(self.on_memory(flats))}
            return Trial([*fresh], fresh, self.shaped(flats), False)

        assert self.callable_reference is not None
        try:
            trial, self.work = survey(self.callable_reference, attempt, flats)
        except Exception as error:
            why = error if isinstance(error, Error) else described(error)
            raise BrokenReference(f"the reference failed: {why}") from error
        self.meet_results(trial.results())
        self.surveyed = True

    def note_narrowing(self, result: Tensor, theirs: str) -> None:
        """The spec has said what it is."""

    def evaluate(self, *request: Any) -> list[Evaluated]:
        with self.own_settings.in_force():
            return super().evaluate(*request)


class SpecKernel(SpecSubject):
    """It writes the outputs that it is given, and returns the others."""

    def __init__(self, steps: Sequence[Any], tensors: Sequence[Any], reference: SpecReference | None) -> None:
        super().__init__(steps, tensors, writes=True)
        self.reference = reference
        self.slots: weakref.WeakSet[Slot] = weakref.WeakSet()
        self.blanks: list[_arrays.Blank] = []
        passed = {place for function in self.functions for place in function.passed}
        self.returned = [i for i in self.outputs() if i not in passed]
        self.returnable = [i for i in self.outputs() if i not in passed or self.declared[i].input]
        if reference is not None:
            reference.kernels.append(self)

    def bind(self, regions: Sequence[Region]) -> Callable[[], object]:
        calls = []
        for function in self.functions:
            for place in function.passed:
                self.declared[place].require_shared(regions[place], function.library)
            arrays = {i: t.shaped(t.flat(regions[i], function.library)) for i, t in enumerate(self.declared)}
            calls.append(
                _arrays.forcing(function.bound(arrays)) if function.library == "jax" else function.bound(arrays)
            )
        self.blanks = [_arrays.Blank(arrays[i]) for i in self.returned]

        @runs_kernel
        def call_all() -> Any:
            return [call() for call in calls][-1]

        slot = Slot(calls[0] if len(calls) == 1 else call_all, [*arrays.values()], {}, regions)
        self.slots.add(slot)
        return slot

    def before_check(self, poison: int | None) -> None:
        for slot in self.slots:
            slot.result, slot.called = None, False
        for blank in self.blanks if poison is not None else ():
            _arrays.poison_free_memory(blank, poison or 0)

    def ties(self) -> dict[int, Any]:
        reference = self.reference and self.reference.callable_reference
        return {self.outputs()[number]: ties for number, ties in reference.ties.items()} if reference else {}

    def settle_ties_again(self) -> None:
        for slot in self.slots:
            slot.gathered &= not self.ties()

    def results_of(self, returned: Any) -> dict[int, Array]:
        last = self.functions[-1]
        if last.library != "jax" and any(map(_arrays.is_lazy, _arrays.leaves(returned))):
            raise Wrong("it returns an array whose work may be still to do; return a plain one")
        results = last.results_in(returned, self.returnable) or last.results_in(returned, self.returned)
        if results is None and self.returned:
            names = ", ".join(self.declared[i].name for i in self.returned)
            raise Wrong(
                f"it returns {len(_arrays.arrays_in(returned))} arrays; return {names}, or take that as an argument"
            )
        return results or {}

    def gather(self) -> None:
        for slot in [slot for slot in self.slots if slot.called and not slot.gathered]:
            for place, result in self.results_of(slot.result).items():
                tensor, target = self.declared[place], slot.arrays[place]
                if tuple(result.shape) != tuple(target.shape) and not fits(result, tensor):
                    raise Wrong(
                        f"it gives {list(result.shape)} for {tensor.name}, which is {tensor.shape}", "wrong-shape"
                    )
                if dtype_of(result) != dtype_of(target):
                    raise Wrong(
                        f"it gives {result.dtype} for {tensor.name}, which is {tensor.dtype}; cast it", "wrong-dtype"
                    )
                _arrays.assign(target, result.reshape(target.shape))
            for place, ties in self.ties().items():
                _arrays.assign(
                    slot.arrays[place], _arrays.converted(ties.settled(slot.arrays[place]), slot.arrays[place])
                )
            slot.gathered = True
        if INTERPRETED_NOTE not in self.notes and interprets_triton(self.sources):
            self.note(INTERPRETED_NOTE)


class Specs:
    reference = SpecReference

    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags = flags

    def open(self) -> Place:
        require_version(self.flags)
        place = _core.open_place(self.flags.device)
        torch = sys.modules.get("torch")
        if place.id.startswith("cuda") and torch is not None and torch.cuda.is_available():
            torch.cuda.set_device(place.id)
        return place

    def kernel(
        self,
        steps: Sequence[Any],
        tensors: Sequence[Any],
        reference: SpecReference | None,
        enter: Callable[[str], None],
    ) -> SpecKernel:
        with builds_reported_to(enter, [Path(Step(*step).source) for step in steps]):
            return SpecKernel(steps, tensors, reference)
