"""A problem of a problem set, and a solution of it as a Subject."""

import contextlib
import random
import re
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy

from kgauge._arguments import Arguments, Trial, try_out
from kgauge._arrays import Array, dtype_of
from kgauge._bench import picked
from kgauge._callable import CallableSubject
from kgauge._catalogue import Workload
from kgauge._core import Error
from kgauge._errors import BrokenReference, Wrong, described, shown
from kgauge._extensions import builds_reported_to, without_commands
from kgauge._imports import INTERPRETED_NOTE, interprets_triton
from kgauge._library_kernels import is_librarys
from kgauge._per_tensor import apply_options
from kgauge._places import Hints
from kgauge._settings import Settings
from kgauge._state import State
from kgauge._subject import Evaluated, Standard, Subject
from kgauge._tampering import Watch, outlasts_its_stream, tampering

REFERENCE = "reference"
LIBRARY_NOTE = "by their names, all of its kernels are PyTorch's or a vendor library's"
# Of a random reference. A solution is wrong if it lies this many times their range outside it, and this share too.
DRAWS, BEYOND_RANGE, BEYOND_ROUNDING = 16, 4, 0.01
# One that a solution is unlikely to set itself.
FIRST_SEED = 7919


@dataclass
class Posed:
    """A problem's reference and its inputs, on a device."""

    reference: Callable[..., Any]
    names: list[str]
    args: list[Any]
    module: ModuleType


@dataclass
class Loaded:
    """A solution that takes the inputs, and then `outputs` if it writes to its arguments."""

    function: Callable[..., Any]
    outputs: dict[str, Array] = field(default_factory=dict)


@dataclass
class Problem(Workload):
    """One workload. Each of its `kernels` but the reference has a file among its `solutions`."""

    solutions: dict[str, Path] = field(default_factory=dict)

    def pose(self, device: str, seed: int) -> Posed:
        raise NotImplementedError

    def load(self, solution: Path, posed: Posed, device: str) -> Loaded:
        raise NotImplementedError

    def declared_dtypes(self) -> list[str | None]:
        """Those that its results may have in place of the reference's own."""
        return []


def type_of(array: Array) -> str:
    return f"{dtype_of(array) or array.dtype}{list(array.shape)}"


class OpenProblem:
    """It keeps what is made before any solution is loaded. `enter` is as for `Catalogue.subjects`."""

    def __init__(self, problem: Problem, device: str, seed: int, enter: Callable[[str], None]) -> None:
        self.problem, self.device, self.seed, self.enter = problem, device, seed, enter
        sys.modules["torch"].set_grad_enabled(False)
        enter("reference")
        try:
            self.posed = posed = problem.pose(device, seed)
            with contextlib.closing(State([posed.reference])):
                trial = try_out(Arguments(posed.names, posed.args, {}), posed.reference)
        except (Exception, SystemExit) as error:
            why = error if isinstance(error, Error) else described(error)
            raise BrokenReference(f"the problem itself failed: {why}") from error
        self.written = trial.written
        self.types = [(dtype_of(array), tuple(array.shape)) for array in trial.fresh.values()]
        self.settings = Settings()
        self.subjects: weakref.WeakValueDictionary[int, SolutionSubject] = weakref.WeakValueDictionary()

    def subject(
        self, name: str, solution: Path | None, options: Mapping[str, Any], unverified: str = ""
    ) -> "SolutionSubject":
        """With no solution, it is the reference. One that is `unverified` for a reason is only timed."""
        file = self.problem.file if solution is None else shown(str(solution.absolute()))
        subject = SolutionSubject(self.problem.name, name, file, 0, axes=dict(self.problem.axes), unverified=unverified)
        subject.standard, subject.new_values = picked(Standard, options), options.get("new_values", True)
        subject.opened, subject.solution, subject.options = self, solution, options
        subject.watch, subject.modules = Watch([self.posed.module]), set(sys.modules)
        try:
            self.enter("load")
            with builds_reported_to(self.enter, [solution] if solution else []):
                loaded = (
                    Loaded(self.posed.reference)
                    if solution is None
                    else self.problem.load(solution, self.posed, self.device)
                )
                subject.watch.check()
                self.enter("verify")
                subject.prepare(loaded)
            self.subjects[id(subject)] = subject
        except (Exception, SystemExit) as error:
            subject.failure = error
        return subject


class SolutionSubject(CallableSubject):
    """It must give what the reference does, in plain tensors of the same types, and change nothing else."""

    opened: OpenProblem
    solution: Path | None
    options: Mapping[str, Any]
    watch: Watch
    modules: set[str]  # those that were imported before it
    outlasts_stream = False

    def prepare(self, loaded: Loaded) -> None:
        opened, posed = self.opened, self.opened.posed
        sys.modules["torch"].manual_seed(opened.seed)
        arguments = Arguments([*posed.names, *loaded.outputs], [*posed.args, *loaded.outputs.values()], {})
        self.destinations = [i for i, argument in enumerate(arguments.arrays) if argument.name in loaded.outputs]
        reference = None if self.unverified else posed.reference
        self.plan(
            loaded.function,
            arguments,
            reference,
            Hints(device="cpu" if opened.device == "cpu" else None),
            ([arguments.arrays[i].name for i in self.destinations], ()),
            State([posed.reference, loaded.function]),
        )
        apply_options(self, self.options)
        self.release_cached()

    def check_results(self, trial: Trial) -> None:
        if trial.lazy:
            self.notes.clear()
            raise tampering("it returns a subclass of Tensor, whose work may be still to do; return a plain tensor")
        for i in trial.written:
            if i not in self.opened.written and i not in self.destinations:
                name = self.arguments.arrays[i].name
                raise Wrong(f"it writes to its input {name}, which the reference does not; use a copy", "input-changed")
        if self.destinations:
            trial.order = [*self.destinations, *self.opened.written]
            return
        types, declared = self.opened.types, self.opened.problem.declared_dtypes()
        if len(trial.fresh) != len(types):
            raise Wrong(f"it returns {len(trial.fresh)} tensors, and the reference {len(types)}", "wrong-shape")
        for number, ((name, array), (dtype, shape)) in enumerate(zip(trial.fresh.items(), types, strict=True)):
            reason = f"{name} is {type_of(array)}, and the reference gives {dtype}{list(shape)}"
            if tuple(array.shape) != shape:
                raise Wrong(reason, "wrong-shape")
            if dtype_of(array) not in (dtype, *declared[number : number + 1]):
                raise Wrong(reason, "wrong-dtype")

    def match_reference(self, trial: Trial) -> list[Array]:
        self.watch.check()
        self.check_results(trial)
        if self.opened.device.startswith("cuda"):
            cuda = sys.modules["torch"].cuda
            self.outlasts_stream = outlasts_its_stream(self.arguments.bound(self.fn, trial.arrays), cuda)
        self.without = self.destinations
        self.opened.enter("reference")
        with self.opened.settings.in_force():
            results = super().match_reference(trial)
        self.opened.enter("verify")
        self.watch.settle()
        return results

    def evaluate(self, *request: Any) -> list[Evaluated]:
        # The first subject evaluates for all later ones.
        for other in self.opened.subjects.values():
            other.drop_results()
        with self.opened.settings.in_force():
            return super().evaluate(*request)

    def after_side_stream(self) -> None:
        # That work is in the time anyway, but its result is not ready for whoever called.
        if self.outlasts_stream:
            raise tampering(
                "it leaves work on a stream that the current one does not wait for; join it before returning"
            )

    def gather(self) -> None:
        self.watch.check()
        super().gather()

    def conclude(self, kernels: Sequence[str]) -> dict[str, float]:
        self.watch.check()
        if interprets_triton([module for name, module in sys.modules.items() if name not in self.modules]):
            self.note(INTERPRETED_NOTE)
        if self.solution is None or not kernels:
            return {}
        own = sum(not is_librarys(name) for name in kernels)
        if own == 0:
            self.note(LIBRARY_NOTE)
        return {"own_kernels": own}

    def reworded(self, text: str) -> str:
        """Without the advice to pass options, which are no solution's to choose."""
        text = re.sub(
            r" \(to keep it from [^)]*\)|; if that is meant, list .*|\nthe floats were scaled.*",
            "",
            super().reworded(text),
        )
        text = re.sub(rf"{re.escape(tempfile.gettempdir())}/(solution|definition)-\w+/", "", text)
        text = without_commands(text)
        return text.removeprefix(f"{self.file}: ") if text.startswith(f"{self.file}: {self.file}") else text

    def is_beyond_chance(self) -> bool:
        """Whether it stands to one draw of a random reference quite otherwise than the other draws do."""
        torch = sys.modules["torch"]

        def drawn(fn: Callable[..., Any], without: Sequence[int], seed: int) -> Array:
            self.state.restore()
            for set_seed in (torch.manual_seed, numpy.random.seed, random.seed):
                set_seed(FIRST_SEED + seed)
            return torch.cat([r.double().flatten() for r in try_out(self.arguments, fn, without).results()])

        def distance_and_slope(other: Array) -> Array:
            return torch.stack([(other - first).norm() / size, other @ first / size**2])

        with contextlib.suppress(Exception), contextlib.closing(self.state):
            first = drawn(self.reference, self.without, 0)
            size = float(first.norm()) or 1.0
            others = [distance_and_slope(drawn(self.reference, self.without, seed)) for seed in range(1, DRAWS)]
            least, most = torch.stack(others).aminmax(dim=0)
            got, reach = distance_and_slope(drawn(self.fn, (), DRAWS)), BEYOND_RANGE * (most - least)
            return bool((torch.maximum(least - got, got - most) > reach.clamp(min=BEYOND_ROUNDING)).any())
        return False

    def instead(self, cause: str, reason: str) -> Subject | None:
        if self.unverified or cause != "mismatch" or not (self.is_random or self.solution is None):
            return None
        if self.is_random and self.solution is not None and self.is_beyond_chance():
            return None
        why = "is random, and from the same generator state they differ" if self.is_random else "fails its own check"
        reason = f"the reference {why} ({reason.splitlines()[0]})"
        return self.opened.subject(self.kernel, self.solution, self.options, reason)
