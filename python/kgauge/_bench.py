"""`bench`, `check` and `compare`: Python callables through the core's verifier, timer and roofline."""

import contextlib
import dataclasses
import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from kgauge import _core, _recording
from kgauge._arguments import Arguments, Named, call_with, parameter_names
from kgauge._arrays import converted, leaves, native, quiet_floats
from kgauge._backward import WithBackward, cotangents_for, differentiable
from kgauge._callable import CallableSubject, results_of
from kgauge._errors import caller
from kgauge._per_tensor import apply_options
from kgauge._places import ACCELERATORS, Hints
from kgauge._results import Report, Result
from kgauge._state import State
from kgauge._subject import Standard
from kgauge._timing import TimeOptions, time_values

if TYPE_CHECKING:
    from typing_extensions import Unpack


class CandidateOptions(TypedDict, total=False):
    """What may differ between the callables of a comparison. docs/python.md explains each."""

    kwargs: Mapping[str, Any]
    outputs: Sequence[str]
    scratch: Sequence[str]
    backward: bool
    precision: str
    accumulate: str
    rounding: str
    math: str
    rtol: float
    atol: float
    tolerance: Mapping[str, Mapping[str, float] | tuple[float, float]]
    check: Callable[..., Any] | Mapping[str, Callable[..., Any]]
    fills: str | Sequence[str] | Mapping[str, str | Sequence[str]]
    flops: float
    bytes: float
    rotate: bool
    new_values: bool
    device: str
    synchronize: Callable[[], object]
    dispatches: Callable[[], int]


class Options(CandidateOptions, TimeOptions, total=False):
    name: str
    axes: Mapping[str, int | float | str]
    cache: Literal["cold", "warm"]
    seed: int
    roofline: bool
    dump: str | os.PathLike[str]


@dataclass(frozen=True)
class Sampling:
    cache: str = "cold"
    timing: Mapping[str, float] = dataclasses.field(default_factory=dict)
    seed: int = 0
    roofline: bool = True
    dump: str = ""
    explain: bool = False
    counters: bool = True
    timed: bool = True
    on_phase: Callable[[bool], object] = bool  # told whether the time from now on is the user's code's


# The least of each number, and whether it must be whole.
LIMITS = {
    **dict.fromkeys(("rtol", "atol", "flops", "bytes"), (0.0, False)),
    **{name: (least, whole) for name, (least, _, whole) in _core.time_options.items()},
    "seed": (0, True),
}


def checked(given: Mapping[str, Any], known: Any) -> dict[str, Any]:
    options = {key: value for key, value in given.items() if value is not None}
    for key, value in options.items():
        if key not in known.__annotations__:
            raise TypeError(f"there is no option '{key}'; pass the callable's own keywords as kwargs={{'{key}': ..}}")
        least, whole = LIMITS.get(key, (None, False))
        if least is not None and not (isinstance(value, int if whole else int | float) and least <= value < math.inf):
            raise ValueError(f"{key}={value!r} will not do; give a {'whole ' * whole}number of {least:g} or more")
        if key in ("outputs", "scratch") and isinstance(value, str):
            options[key] = [value]
    if options.get("cache", "cold") not in ("cold", "warm"):
        raise ValueError(f"cache={options['cache']!r} will not do; give 'cold' or 'warm'")
    return options


def picked(kind: Any, options: Mapping[str, Any]) -> Any:
    return kind(**{field.name: options[field.name] for field in dataclasses.fields(kind) if field.name in options})


class Candidate:
    """One side of a comparison, with arguments or options of its own."""

    def __init__(self, fn: Callable[..., Any], *args: Any, **options: "Unpack[CandidateOptions]") -> None:
        if not callable(fn):
            raise TypeError(f"a {type(fn).__name__} cannot be called; pass the function itself, and then its arguments")
        self.fn, self.args, self.options = fn, args, checked(options, CandidateOptions)


class Baseline:
    """The baseline as the others' reference: it gets their values, on its own device and in its own dtypes."""

    def __init__(self, subject: CallableSubject) -> None:
        self.subject = subject

    def for_arguments(self, other: Arguments) -> Any:
        """A callable if they are of the baseline's shapes, and otherwise its results on its own."""
        ours, theirs = ([a.array for a in each.arrays] for each in (self.subject.arguments, other))
        if not ours or [tuple(a.shape) for a in ours] != [tuple(a.shape) for a in theirs]:
            return self.results_on(ours)
        paths = [id(leaf) for leaf in leaves([other.args, other.kwargs])]
        wanted = [id(argument.given) for argument in other.arrays]

        def reference(*args: Any, **kwargs: Any) -> Named:
            given = dict(zip(paths, leaves([args, kwargs]), strict=True))
            return self.results_on([native(given[each]) for each in wanted])

        return reference

    def results_on(self, values: list[Any]) -> Named:
        own, order = self.subject.arguments, self.subject.order
        arrays = [converted(value, argument.array) for value, argument in zip(values, own.arrays, strict=True)]
        for array, argument in zip(arrays, own.arrays, strict=True):
            if getattr(argument.array, "requires_grad", False):
                array.requires_grad_()
        results = results_of(*call_with(own, self.subject.fn, arrays), arrays, order)
        names = [source if isinstance(source, str) else f"result_{source}" for source in order]
        return Named(zip(names, results, strict=True))


def prepared(candidate: Candidate, options: Mapping[str, Any]) -> tuple[Callable[..., Any], Arguments]:
    fn, args, kwargs = candidate.fn, candidate.args, dict(options.get("kwargs", {}))
    names = parameter_names(fn, len(args))
    if options.get("backward"):
        args, kwargs = differentiable([args, kwargs])
        kwargs["cotangent"] = cotangents_for(lambda: candidate.fn(*args, **kwargs), options.get("seed", 0))
        fn = WithBackward(fn, names)
    return fn, Arguments(names, args, kwargs)


def plan(
    subject: CallableSubject,
    candidate: Candidate,
    reference: Any,
    baseline: Baseline | None,
    options: dict[str, Any],
    state: State,
) -> None:
    fn, arguments = prepared(candidate, options)
    if options.get("backward") and isinstance(reference, str):
        raise _core.Error("a formula has no backward pass; give a callable as the reference")
    if options.get("backward") and callable(reference):
        reference = WithBackward(reference, parameter_names(candidate.fn, len(candidate.args)))
    if baseline is not None:
        reference = baseline.for_arguments(arguments)
    named = subject.kernel.lower() if subject.kernel.lower() in ("gpu", *ACCELERATORS) else None
    hints = picked(Hints, {"device": named, **options})
    roles = options.get("outputs", ()), options.get("scratch", ())
    subject.plan(fn, arguments, reference, hints, roles, state, not baseline)
    apply_options(subject, options)
    subject.release_cached()


def sampling_of(options: Mapping[str, Any]) -> Sampling:
    given = {**options, "dump": os.fspath(options.get("dump", "")), "timing": time_values(options)}
    sampling: Sampling = picked(Sampling, given)
    return sampling


def run_candidates(
    candidates: dict[str, Candidate], reference: Any, baseline: str, shared: dict[str, Any], differing: dict[str, str]
) -> Report:
    """`differing` says why each is not verified that is known to differ from the baseline or a random reference."""
    sampling = sampling_of(shared)
    subjects: dict[str, CallableSubject] = {}
    stand_in = None
    held_to_baseline = []
    owners = [reference, *(owner for c in candidates.values() for owner in (c.fn, *leaves(c.args)) if callable(owner))]
    with quiet_floats(), contextlib.closing(State(owners)) as state:
        for name in sorted(candidates, key=lambda name: name != baseline):
            options = {**shared, **candidates[name].options}
            subject = subjects[name] = CallableSubject(
                shared["name"],
                name,
                *caller(),
                standard=picked(Standard, options),
                axes=dict(shared.get("axes", {})),
                rotate=options.get("rotate", True),
                new_values=options.get("new_values", True),
                unverified=differing.get(name, ""),
                differs=name in differing and reference is None,
            )
            if stand_in is not None and name not in differing:
                held_to_baseline.append(name)
                subject.note(f"checked against {baseline}, as no reference was given")
            try:
                own = None if name in differing else reference
                plan(subject, candidates[name], own, stand_in if name in held_to_baseline else None, options, state)
            except Exception as error:
                subject.failure = error
                continue
            if reference is None and name == baseline and subject.outputs():
                stand_in = Baseline(subject)
        document, text, *texts = _core.report_on([subjects[name] for name in candidates], sampling, baseline)
    text, *texts = (each.replace("--budget or --samples", "`budget` or `samples`") for each in (text, *texts))
    report = Report({**json.loads(document), "pairing": "interleaved"}, text, texts)
    # Of two that differ, either may be the wrong one, or they may be meant to.
    found = {
        name: f"it does not match {baseline} ({result.reason.splitlines()[0]}); pass `reference` to see which is right"
        for name, result in zip(candidates, report, strict=True)
        if name in held_to_baseline and result.status in ("wrong", "error") and result.cause != "no-device-work"
    }
    for name, result in zip(candidates, report, strict=True):
        if reference is not None and subjects[name].is_random and result.cause == "mismatch":
            found[name] = (
                "the reference is random, and from the same generator state they differ "
                f"({result.reason.splitlines()[0]}); pass the random values as an argument"
            )
    return run_candidates(candidates, reference, baseline, shared, differing | found) if found else report


def run_call(
    candidates: dict[str, Candidate], reference: Any, baseline: str, name: str, options: dict[str, Any]
) -> Report:
    """One of the user's calls, which a gate or pytest may be recording. `name` is for one that is given none."""
    report = run_candidates(candidates, reference, baseline, {"name": name, **_recording.options_for(options)}, {})
    _recording.record(report.to_dict(), "name" in options, next(iter(candidates.values())).args)
    return report


def run_one(fn: Callable[..., Any], args: Sequence[Any], reference: Any, options: dict[str, Any]) -> Result:
    return run_call({name_of(fn): Candidate(fn, *args)}, reference, "", name_of(fn), options)[0]


def name_of(fn: object) -> str:
    return str(getattr(fn, "__name__", type(fn).__name__)).strip("<>")


def bench(fn: Callable[..., Any], *args: Any, reference: Any = None, **options: "Unpack[Options]") -> Result:
    """Verifies `fn(*args)` and times it, going round copies of the arguments, which are never changed.

    The reference is a formula, a callable that takes the same arguments, or the expected array. A callable that is
    wrong or raises gets a Result that says so, and no time.
    """
    return run_one(fn, args, reference, checked(options, Options))


def check(fn: Callable[..., Any], *args: Any, reference: Any, **options: "Unpack[Options]") -> Result:
    """Verifies `fn(*args)` as `bench` does, and does not time it. Raises AssertionError unless it is verified."""
    __tracebackhide__ = True
    result = run_one(fn, args, reference, {**checked(options, Options), "timed": False, "roofline": False})
    if not result.ok:
        raise AssertionError(complaint_about(result))
    return result


def complaint_about(result: Result) -> str:
    notes = "".join(f"\nnote: {note}" for note in result.notes)
    return f"{result.id} on {result.device}: {result.status}: {result.reason}{notes}"


def explain(
    fn: Callable[..., Any], *args: Any, reference: Any = None, counters: bool = True, **options: "Unpack[Options]"
) -> Result:
    """As `bench`, and the Result's `findings` say why it is slow, the costliest first."""
    return run_one(fn, args, reference, {**checked(options, Options), "explain": True, "counters": counters})


def compare(
    callables: Mapping[str, Callable[..., Any] | Candidate | tuple[Any, ...]],
    *args: Any,
    reference: Any = None,
    baseline: str | None = None,
    **options: "Unpack[Options]",
) -> Report:
    """Verifies several callables and times them in turn, with each one's speed-up over the baseline.

    Each gets `args`, unless it comes as a tuple or a Candidate with its own. The baseline is the first unless it is
    named. With no `reference` the others are checked against it: one that differs is `unverified`, and says how.
    """
    candidates = {}
    for name, given in callables.items():
        one = (
            given
            if isinstance(given, Candidate)
            else Candidate(*given)
            if isinstance(given, tuple)
            else Candidate(given)
        )
        candidates[str(name)] = Candidate(one.fn, *(one.args or args), **one.options)
    if not candidates or (baseline is not None and baseline not in candidates):
        raise ValueError(f"no callable is named {baseline!r}; name one of: {', '.join(candidates)}")
    return run_call(candidates, reference, baseline or next(iter(candidates)), "compare", checked(options, Options))
