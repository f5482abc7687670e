"""Passes the results of a program's calls to whoever has asked for them: a gate's round, or the pytest plugin."""

import json
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kgauge import _arrays

# A round's flags, one a line; and the file that it reads the results from.
FLAGS, CALLS = "KGAUGE_ROUND", "KGAUGE_ROUND_CALLS"


@dataclass
class Listener:
    """`name` and `axes` are for the calls that give none."""

    name: str
    axes: Mapping[str, int | float | str]
    timed: bool = True
    documents: list[dict[str, Any]] = field(default_factory=list)


listeners: list[Listener] = []
counts: Counter[str] = Counter()


def axis_value(value: object) -> int | float | str:
    if isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, tuple | list):
        return "x".join(str(axis_value(each)) for each in value)
    if _arrays.library_of(value) is not None or _arrays.is_foreign(value):
        array: Any = value
        return f"{_arrays.dtype_of(array) or array.dtype}[{axis_value(tuple(array.shape))}]"
    name = str(getattr(value, "__name__", value)).removeprefix("torch.")
    # An address would differ from one run to the next.
    return type(value).__name__ if " at 0x" in name else _arrays.DTYPES.get(name, name)


def options_for(given: dict[str, Any]) -> dict[str, Any]:
    """A round's flags serve where the call says nothing."""
    options = dict(given)
    if CALLS in os.environ:
        flags = dict(line.removeprefix("--").partition("=")[::2] for line in os.environ[FLAGS].splitlines())
        options = {"budget": float(flags["budget"]), "seed": int(flags["seed"]), "cache": flags["cache"], **given}
        options["roofline"] = False
    return {**options, "timed": False, "roofline": False} if listeners and not listeners[-1].timed else options


def labelled(case: dict[str, Any], is_named: bool, args: Sequence[Any]) -> dict[str, Any]:
    """With an id of its own, which is the same in every run. The caller's own result keeps the one that it has."""
    benchmark = listeners[-1].name if listeners and not is_named else case["benchmark"]
    params = {**(listeners[-1].axes if listeners else {}), **case["params"]}
    arrays = [leaf for leaf in _arrays.leaves(args) if _arrays.library_of(leaf) or _arrays.is_foreign(leaf)]
    if not params and arrays:
        params["input"] = axis_value(arrays[0])
    counts[key := repr((benchmark, case["kernel"], case["device"], params))] += 1
    params |= {"call": counts[key]} if counts[key] > 1 else {}
    texts = [f"{name}={str(value).lower() if isinstance(value, bool) else value}" for name, value in params.items()]
    id = "/".join(filter(None, (benchmark, case["kernel"], ",".join(texts))))
    axes = [name for name in params if name in case["axes"] or name not in case["params"]]
    return {**case, "id": id, "benchmark": benchmark, "params": params, "axes": axes}


def record(document: dict[str, Any], is_named: bool = True, args: Sequence[Any] = ()) -> None:
    if not listeners and CALLS not in os.environ:
        return
    cases = [labelled(case, is_named, args) for case in document["cases"]]
    for listener in listeners[-1:]:
        listener.documents.append({**document, "cases": cases})
    if CALLS not in os.environ:
        return
    # A script draws its own inputs, which one more call before this one would change. So shapes stand for the problem.
    untimed = {} if document["timed"] else {"check_shape": True}
    cases = [{**case, **untimed, "reference_digest": ""} for case in cases]
    with open(os.environ[CALLS], "a", encoding="utf-8") as calls:
        calls.write(json.dumps({**document, "cases": cases}) + "\n")
