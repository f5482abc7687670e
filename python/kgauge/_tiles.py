"""Cuts a large reference into calls on a few rows each, where that gives the same results."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from kgauge._arrays import Array, is_float, is_torch
from kgauge._scales import finite, flat_doubles, rms

# A library may choose another algorithm for fewer rows.
SAME_SHARE = 0.02

Call = Callable[[], list[Array]]
# A part of the results, and what copies the arguments' parts for a call. A view would put all of them on the tape.
Cut = tuple[Any, Callable[[], Call]]


def gives(call: Call, wanted: Sequence[Array]) -> bool:
    try:
        results = call()
    except Exception:
        return False
    for ours, theirs in zip(results, wanted, strict=True):
        if not is_torch(ours) or ours.shape != theirs.shape:
            return False
        share = SAME_SHARE if is_float(ours) and ours.element_size() < 4 else SAME_SHARE**3
        right = flat_doubles(theirs)
        if rms(finite(flat_doubles(ours) - right)) > share * rms(finite(right)):
            return False
    return True


def cuts_of(
    run: Callable[[Sequence[Array]], list[Array]], arrays: Sequence[Array], whole: Sequence[Array], count: int
) -> list[Cut]:
    """About `count` calls, each with its part of the `whole` results. None if the rows depend on each other."""

    def on_part(cut: Sequence[bool], where: Any) -> Call:
        parts = [
            (array[where] if wanted else array).detach().clone() for array, wanted in zip(arrays, cut, strict=True)
        ]
        return functools.partial(run, [p.requires_grad_(a.requires_grad) for p, a in zip(parts, arrays, strict=True)])

    if not all(map(is_torch, [*arrays, *whole])):
        return []
    for dims in (2, 1):
        lead = whole[0].shape[:dims]
        if len(lead) < dims or any(result.shape[:dims] != lead for result in whole) or (dims == 2 and lead[0] >= count):
            continue
        step = max(lead.numel() // count, 1)
        outer = [(slice(i, i + 1),) for i in range(lead[0])] if dims == 2 else [()]
        places = [(*first, slice(i, i + step)) for first, i in itertools.product(outer, range(0, lead[-1], step))]
        fitting = [array.shape[:dims] == lead for array in arrays]
        # A weight may have as many rows as the data by chance.
        choices = [
            fitting,
            [fits and array.dim() >= whole[0].dim() for fits, array in zip(fitting, arrays, strict=True)],
            [fits and not any(fitting[:i]) for i, fits in enumerate(fitting)],
        ]
        for cut in dict.fromkeys(map(tuple, choices)):
            calls: list[Cut] = [(where, functools.partial(on_part, cut, where)) for where in places]
            if any(cut) and all(gives(call(), [result[where] for result in whole]) for where, call in reversed(calls)):
                return calls
    return []
