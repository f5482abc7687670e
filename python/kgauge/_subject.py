"""What the core asks of a callable that it verifies and times. python/native/subject.cpp is the other side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from kgauge import _core
from kgauge._arrays import Array, dtype_of, is_float, library_of, moved, store
from kgauge._core import Error, Place, Region
from kgauge._errors import Wrong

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
}
FLOAT_BITS = {"f64": 64, "f32": 32, "f16": 16, "bf16": 16, "f8e4m3": 8, "f8e5m2": 8}
# A reference that is further than this from its own fp64 result is not the same function there.
FARTHEST_SHARE = 0.25


@dataclass
class Tensor:
    name: str
    dtype: str
    shape: tuple[int, ...]
    input: bool = False
    output: bool = False
    start: str = ""  # "given", "zeros", or poison
    varied: bool = True  # false for data with few distinct values


@dataclass(frozen=True)
class Standard:
    """What a callable is held to, and the work that it is credited with."""

    precision: str | None = None
    accumulate: str | None = None
    rounding: str | None = None
    rtol: float | None = None
    atol: float | None = None
    flops: float | None = None
    bytes: float | None = None


def tensor_like(name: str, array: Array, **roles: Any) -> Tensor:
    dtype = dtype_of(array)
    if dtype is None:
        raise Error(f"{name} is {array.dtype}, which kgauge cannot check; return a view of it in another dtype")
    return Tensor(name, dtype, tuple(array.shape), **roles)


def agrees(truth: Array, working: Array) -> bool:
    if tuple(truth.shape) != tuple(working.shape) or library_of(truth) is not library_of(working):
        return False
    if not is_float(working):
        return True
    library = library_of(truth)
    wide = moved(working, str(getattr(truth, "device", "cpu")), "f64")
    both = library.isfinite(truth) & library.isfinite(wide)
    sizes, errors = (library.where(both, abs(values), 0) for values in (truth, truth - wide))
    return bool(errors.max() <= FARTHEST_SHARE * sizes.max())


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
    twofold: bool = False  # `evaluate` gives the reference
    longest_sum: float = 1
    rotate: bool = True
    new_values: bool = True
    stateful: bool = False
    counted: bool = True  # the tensors are all that it moves
    problem: int = 0  # if set, it stands for the reference's values when two runs are compared
    notes: list[str] = field(default_factory=list)
    unverified: str = ""  # why it has no reference, if there is more to say than that
    failure: BaseException | None = None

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
        if self.formula is not None and "unknown name" in text:
            text += "; or give its value in `axes`"
        if text.startswith("on new values"):
            text += "\nthe floats were scaled for this; if they must keep some relation, pass new_values=False"
        return text

    def bind(self, regions: Sequence[Region]) -> Callable[[], object]:
        raise NotImplementedError

    def before_check(self, poison: int | None) -> None:
        pass

    def before_sample(self) -> None:
        pass

    def gather(self) -> None:
        pass

    def load_input(self, tensor: int, region: Region) -> None:
        raise NotImplementedError

    def expected(self, inputs: Sequence[Region | None]) -> tuple[list[Array], list[Array] | None]:
        """The reference's value of each output, at working precision and, if it can be had, in fp64."""
        raise NotImplementedError

    def outputs(self) -> list[int]:
        """The places of the outputs among the tensors, in the order in which results come."""
        return [i for i, tensor in enumerate(self.tensors) if tensor.output]

    def store_results(self, results: Sequence[Array], regions: Sequence[Region]) -> None:
        places = self.outputs()
        if len(results) < len(places):
            raise Wrong(f"it gave {len(results)} results, and {len(places)} at first; give the same on every call")
        for i, array in zip(places, results, strict=False):
            tensor = self.tensors[i]
            if (dtype_of(array), tuple(array.shape)) != (tensor.dtype, tensor.shape):
                raise Wrong(
                    f"{tensor.name} is {dtype_of(array)}{list(array.shape)}, and was {tensor.dtype}"
                    f"{list(tensor.shape)} at first; if that follows from the values, pass new_values=False"
                )
            store(array, regions[i], tensor.dtype)

    def note_narrowing(self, result: Tensor, theirs: str) -> None:
        """A result is held to its own dtype, which would otherwise excuse a cast that was not meant."""
        others = [theirs, *(tensor.dtype for tensor in self.tensors if tensor.input and tensor.dtype in FLOAT_BITS)]
        if result.dtype in FLOAT_BITS and all(FLOAT_BITS.get(other, 0) > FLOAT_BITS[result.dtype] for other in others):
            self.note(f"{result.name} is {result.dtype} and is held to that, though the reference gives {theirs}")

    def evaluate(
        self, inputs: Sequence[Region | None], truths: Sequence[Region], workings: Sequence[Region]
    ) -> list[str]:
        at_work, wide = self.expected(inputs)
        if wide is not None and not (len(wide) == len(at_work) and all(map(agrees, wide, at_work))):
            self.note("in fp64 the reference gives another answer, so the bound follows from the dtype alone")
            wide = None
        computed_in = [""] * len(self.tensors)
        for i, working, truth in zip(self.outputs(), at_work, wide or at_work, strict=True):
            tensor = self.tensors[i]
            if tuple(working.shape) != tensor.shape:
                raise Wrong(
                    f"{tensor.name} has the shape {list(tensor.shape)}, and the reference {list(working.shape)}"
                )
            if is_float(working) and not tensor.dtype.startswith(("f", "bf")):
                raise Wrong(f"{tensor.name} is {tensor.dtype}, and the reference gives {dtype_of(working)}; cast one")
            self.note_narrowing(tensor, dtype_of(working) or "")
            store(working, workings[i], tensor.dtype)
            store(truth, truths[i], "f64")
            computed_in[i] = dtype_of(truth) or ""
        return computed_in
