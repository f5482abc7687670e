"""The options of `bench` that name arguments or results: `fills`, `tolerance` and `check`."""

import math
from collections.abc import Mapping
from typing import Any

from kgauge._core import Error
from kgauge._own_checks import OwnCheck
from kgauge._subject import Subject, Tensor


def find(option: str, name: str, tensors: list[Tensor]) -> int:
    names = [tensor.name.removesuffix("_memory") for tensor in tensors]
    if name not in names:
        raise Error(f"`{option}` names '{name}'; there are: {', '.join(names)}")
    return names.index(name)


def apply_fills(subject: Subject, fills: Any) -> None:
    given = [tensor for tensor in subject.tensors if tensor.start == "given"]
    if not isinstance(fills, Mapping):
        fills = {t.name.removesuffix("_memory"): fills for t in given if t.dtype.startswith(("f", "bf"))}
    for name, texts in fills.items():
        tensor = given[find("fills", name, given)]
        if tensor.name.endswith("_memory") and subject.formula:
            raise Error(f"{name} is not contiguous, so a formula cannot have fills for it; pass a contiguous copy")
        tensor.fills = [str(text) for text in (texts if isinstance(texts, list | tuple) else [texts])]


def tolerance_of(name: str, given: Any) -> tuple[float, float]:
    if isinstance(given, Mapping) and set(given) <= {"rtol", "atol"}:
        given = given.get("rtol", 0), given.get("atol", 0)
    if not (
        isinstance(given, tuple | list)
        and len(given) == 2
        and all(isinstance(part, int | float) and 0 <= part < math.inf for part in given)
    ):
        raise Error(f"the tolerance of {name} is {given!r}; give {{'rtol': .., 'atol': ..}}, each 0 or more")
    return given[0], given[1]


def apply_options(subject: Subject, options: Mapping[str, Any]) -> None:
    apply_fills(subject, options.get("fills", {}))
    if not subject.has_reference and not subject.formula:
        return
    outputs = [subject.tensors[i] for i in subject.outputs()]
    tolerances = options.get("tolerance", {})
    if not isinstance(tolerances, Mapping) or (tolerances and set(tolerances) <= {"rtol", "atol"}):
        tolerances = {output.name: tolerances for output in outputs}
    for name, given in tolerances.items():
        rtol, atol = outputs[find("tolerance", name, outputs)].tolerance = tolerance_of(name, given)
        subject.note(f"user-set tolerance for {name}: rtol {rtol:g}, atol {atol:g}")
    checks = options.get("check", {})
    for name, function in (checks if isinstance(checks, Mapping) else {t.name: checks for t in outputs}).items():
        if not callable(function) or subject.formula:
            raise Error("`check` takes a function of (got, expected), beside a callable or an array as the reference")
        number = find("check", name, outputs)
        subject.own_checks[number] = OwnCheck(name, function)
        outputs[number].tolerance = 0, 0
        subject.note(f"{name} is judged by `check`")
