"""What the core asks of a callable that it verifies and times. python/native/subject.cpp is the other side."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from kgauge import _arrays, _core, _scales
from kgauge._arrays import Array, dtype_of, store
from kgauge._core import Error, Place, Region
from kgauge._errors import Wrong
from kgauge._own_checks import OwnCheck
from kgauge._reference import Reference

# The core's advice names the keys of a spec and the flags of a command.
WORDING = {
    "under [outputs] too": "in `outputs`, or in `scratch`",
    " under [reference]": "",
    "`rotate = false`": "`rotate=False`",
    "; --sanitize finds the line": "; restart Python, and run it under compute-sanitizer to find the line",
    ', or give the tensor `init = "zeros"`': "",
    ", or declare a `layout` for": " of",
    "use a fill that gives": "use inputs that give",
    "use a fill": "use inputs",
    "use other fills": "use other inputs",
    "remove `tolerance`": "remove `rtol`, `atol` or `tolerance`,",
    "; add a [check] shape where it is short": "; check a shape where it is short too",
    "name `fills`": "name `fills`, or pass new_values=False",
    "declare that as `precision`": "pass that as `precision`",
}
FLOAT_BITS = {"f64": 64, "f32": 32, "f16": 16, "bf16": 16, "f8e4m3": 8, "f8e5m2": 8}
LARGEST_EXACT = 2**53
# As ProblemHost::Evaluated.
Evaluated = tuple[bool, float, float, bool]


@dataclass
class Tensor:
    name: str
    dtype: str
    shape: tuple[int, ...]
    input: bool = False
    output: bool = False
    start: str = ""  # "given", "zeros", or poison
    varied: bool = True  # false for data with few distinct values
    negatable: bool = True
    fills: list[str] = field(default_factory=list)  # beyond its start
    tolerance: tuple[float, float] | None = None


@dataclass(frozen=True)
class Standard:
    """What a callable is held to, and the work that it is credited with."""

    precision: str | None = None
    accumulate: str | None = None
    rounding: str | None = None
    math: str | None = None
    rtol: float | None = None
    atol: float | None = None
    flops: float | None = None
    bytes: float | None = None


def tensor_like(name: str, array: Array, **roles: Any) -> Tensor:
    dtype = dtype_of(array)
    if dtype is None:
        raise Error(f"{name} is {array.dtype}, which kgauge cannot check; return a view of it in another dtype")
    return Tensor(name, dtype, tuple(array.shape), **roles)


@dataclass
class Subject:
    benchmark: str
    kernel: str
    file: str
    line: int
    place: Place = field(default_factory=lambda: _core.open_place("cpu"))
    standard: Standard = Standard()
    axes: dict[str, Any] = field(default_factory=dict)
    tensors: list[Tensor] = field(default_factory=list)
    formula: str | None = None
    scope: dict[str, Any] = field(default_factory=dict)
    callable_reference: Reference | None = None
    work: Any = None  # of that, if it could be traced: a _traffic.Work
    own_checks: dict[int, OwnCheck] = field(default_factory=dict)  # by the result's number
    exact_integers: set[int] = field(default_factory=set)  # the results that a double cannot hold
    rotate: bool = True
    new_values: bool = True
    stateful: bool = False
    counted: bool = True  # the tensors are all that it moves
    problem: int = 0  # if set, it stands for the reference's values when two runs are compared
    problem_key: str = ""  # if set, the inputs and expected values are kept for the next subject that has the same
    notes: list[str] = field(default_factory=list)
    unverified: str = ""  # why it has no reference, if there is more to say than that
    differs: bool = False  # from a baseline
    weakness: str = ""  # of a check of the user's
    failure: BaseException | None = None

    @property
    def has_reference(self) -> bool:
        return self.callable_reference is not None

    @property
    def has_own_check(self) -> bool:
        return bool(self.own_checks)

    def raise_failure(self) -> None:
        if self.failure is not None:
            raise self.failure

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def reworded(self, text: str) -> str:
        if text == "no reference was given":
            return self.unverified or text
        for theirs, ours in WORDING.items():
            text = text.replace(theirs, ours)
        text = re.sub(r'\b(precision|accumulate|rounding|math) = "', r'\1="', text)
        text = re.sub(r"declare (?=\w+=)", "pass ", text)
        for check in self.own_checks.values():
            text = check.explained(text)
        if self.formula is not None and "unknown name" in text:
            text += "; or give its value in `axes`"
        if text.startswith("on new values"):
            text += "\nthe floats were scaled for this; if they must keep some relation, pass new_values=False"
        return text

    def conclude(self, kernels: Sequence[str]) -> dict[str, float]:
        """Once it has run and launched these. It may still fail, and returns counts for the result's metrics."""
        return {}

    def instead(self, cause: str, reason: str) -> "Subject | None":
        """Once it has failed: another, whose result is to stand for its own."""
        return None

    def bind(self, regions: Sequence[Region]) -> Callable[[], object]:
        raise NotImplementedError

    def before_check(self, poison: int | None) -> None:
        pass

    def after_side_stream(self) -> None:
        pass

    def before_sample(self) -> None:
        pass

    def machine_code(self, replay: Callable[[], object]) -> list[bytes]:
        from kgauge._machine_code import launched_cubins  # whose imports are slow

        return launched_cubins(replay)

    def gather(self) -> None:
        pass

    def release_cached(self) -> None:
        pass

    def load_input(self, tensor: int, region: Region) -> None:
        raise NotImplementedError

    def reference_inputs(self, inputs: Sequence[Region | None]) -> tuple[list[Array], list[Array]]:
        """The arguments' memory, and the arguments over it."""
        return [], []

    def outputs(self) -> list[int]:
        """The places of the outputs among the tensors, in the order in which results come."""
        return [i for i, tensor in enumerate(self.tensors) if tensor.output]

    def store_results(self, results: Sequence[Array], regions: Sequence[Region]) -> None:
        places = self.outputs()
        if len(results) < len(places):
            raise Wrong(f"it gave {len(results)} results, and {len(places)} at first; give the same on every call")
        ties = self.callable_reference.ties if self.callable_reference else {}
        for number, (i, array) in enumerate(zip(places, results, strict=False)):
            tensor = self.tensors[i]
            if (dtype_of(array), tuple(array.shape)) != (tensor.dtype, tensor.shape):
                raise Wrong(
                    f"{tensor.name} is {dtype_of(array)}{list(array.shape)}, and was {tensor.dtype}"
                    f"{list(tensor.shape)} at first; if that follows from the values, pass new_values=False"
                )
            if number in ties:
                array = _arrays.converted(ties[number].settled(array), array)
            if number in self.own_checks:
                array = self.own_checks[number].settled(array)
            store(array, regions[i], tensor.dtype)

    def note_narrowing(self, result: Tensor, theirs: str) -> None:
        """A result is held to its own dtype, which would otherwise excuse a cast that was not meant."""
        others = [theirs, *(tensor.dtype for tensor in self.tensors if tensor.input and tensor.dtype in FLOAT_BITS)]
        if result.dtype in FLOAT_BITS and all(FLOAT_BITS.get(other, 0) > FLOAT_BITS[result.dtype] for other in others):
            self.note(f"{result.name} is {result.dtype} and is held to that, though the reference gives {theirs}")

    def evaluate(
        self, inputs: Sequence[Region | None], expected: Sequence[Region], level: tuple[Any, ...]
    ) -> list[Evaluated]:
        """Writes what is expected of each output. Returns more about each tensor."""
        reference, places = self.callable_reference, self.outputs()
        assert reference is not None
        outputs = [self.tensors[i] for i in places]
        flats, arrays = self.reference_inputs(inputs)
        reference.keeps_results = bool(self.own_checks) or bool(self.exact_integers)
        slopes: list[list[float]] = [[] for _ in self.tensors]
        middles: list[list[float]] = [[] for _ in self.tensors]
        vanishing = set(places if len(places) > 1 and not level[-1] else [])
        try:
            for where, expectations in reference.parts(flats, arrays, outputs, _scales.Level(*level)):
                for i, expectation in zip(places, expectations, strict=True):
                    _scales.write(expectation, expected[i], self.tensors[i].dtype, where, self.tensors[i].shape)
                    slopes[i].append(expectation.slope)
                    middles[i].append(expectation.middle_slope)
                    vanishing -= {i} if i in vanishing and not expectation.vanishes() else set()
        except _scales.Unsound:
            return []
        finally:
            self.release_cached()
        for number, own in enumerate(reference.own_results):
            i = places[number]
            if number in self.own_checks:
                own, weakness = self.own_checks[number].expect(own, self.tensors[i].dtype, arrays)
                self.weakness = self.weakness or ("" if level[-1] else weakness)
                _scales.write(_scales.exactly(own), expected[i], self.tensors[i].dtype)
            elif number in self.exact_integers:
                _arrays.assign(_arrays.flat_view(expected[i], "i64", _arrays.library_of(own))[::2], own.reshape(-1))
        exact = {places[number] for number in self.exact_integers if number not in self.own_checks}
        vanishing = vanishing if len(vanishing) < len(places) else set()
        return [
            (i in exact, fmean(slopes[i] or [0]), fmean(middles[i] or [0]), i in vanishing)
            for i in range(len(self.tensors))
        ]

    def meet_results(self, theirs: Sequence[Array]) -> None:
        """Takes note of the reference's first results."""
        for number, (i, result) in enumerate(zip(self.outputs(), theirs, strict=True)):
            self.note_narrowing(self.tensors[i], dtype_of(result) or "")
            if dtype_of(result) == "i64" and max(int(result.max()), -int(result.min())) > LARGEST_EXACT:
                self.exact_integers.add(number)
