"""Pairs a callable's results with those of its reference."""

import numpy

from kgauge import _core
from kgauge._arguments import Source, Trial
from kgauge._core import Error
from kgauge._errors import Wrong
from kgauge._subject import Subject


def without_numbers(trial: Trial) -> list[Source]:
    """Less the Python numbers that it returned beside arrays."""

    def is_number(source: Source) -> bool:
        result = trial.fresh.get(str(source))
        return isinstance(result, numpy.ndarray) and result.shape == () and result.dtype.itemsize in (1, 8)

    return [source for source in trial.order if not is_number(source)] or trial.order


def match_results(subject: Subject, ours: Trial, theirs: Trial) -> None:
    """Leaves in both orders the results that are compared, each beside its fellow."""
    names = {str(theirs.returned_as.get(source, source)) for source in theirs.order}
    own = {str(ours.returned_as.get(source, source)): source for source in ours.order}
    unchecked = [str(source) for source in ours.order if isinstance(source, str)]
    if ours.keyed and theirs.keyed and not set(theirs.fresh) <= set(ours.fresh):
        raise Wrong(f"it gives {', '.join(ours.fresh)}, and the reference {', '.join(theirs.fresh)}; use the same keys")
    is_named = any(not name.startswith("result") and not name.isdigit() for name in names)
    if is_named and names <= set(own):
        ours.order = [own[str(theirs.returned_as.get(source, source))] for source in theirs.order]
    else:
        if len(ours.order) != len(theirs.order) and len(without_numbers(ours)) >= len(without_numbers(theirs)):
            ours.order, theirs.order = without_numbers(ours), without_numbers(theirs)
        # Two modules may hold their weights in other shapes, or a function none at all.
        while theirs.order and str(theirs.order[-1]).endswith(".grad") and theirs.order[-1] not in own:
            last = len(theirs.order) - 1
            if last < len(ours.order) and ours.results()[last].shape == theirs.results()[last].shape:
                break
            theirs.order.pop()
        if not 0 < len(theirs.order) <= len(ours.order):
            raise Error(
                f"the reference gives {len(theirs.order)} results, and the callable {len(ours.order)}; make them give "
                "the same"
            )
        ours.order = ours.order[: len(theirs.order)]
    if unchecked := [name for name in unchecked if name not in ours.order]:
        subject.note(f"the reference does not give {', '.join(unchecked)}, so only its other results are checked")


def match_formula(
    subject: Subject, trial: Trial, names: list[str], behind: list[int]
) -> tuple[dict[str, str], list[int]]:
    """Gives the arguments the formula's names. Returns those of the other results, and the arguments that it only sets.

    The arguments `behind` a result are not results themselves, unless the formula has enough for them too.
    """
    inputs, targets, finals = _core.formula_names(subject.formula or "", subject.file, subject.line)
    if len(trial.order) > len(finals):
        trial.order = [
            source for source in without_numbers(trial) if source not in behind or source in trial.returned_as
        ]
    count = len(trial.order)
    results = finals if len(finals) == count else targets[-count:] if len(finals) < count else finals[:count]
    if len(results) < count:
        trial.order = trial.order[: len(results)]
        subject.note(f"only the first {len(results)} of its {count} results are checked")
    if len(finals) > count:
        raise Error(f"the formula gives {', '.join(finals)}, and the callable only {count}; return each of them")
    if trial.keyed and set(results) == set(trial.order):
        trial.order = [*results]
    written = trial.written
    if not set(inputs) <= set(names):
        read = [i for i in range(len(names)) if i not in written + behind or len(names) == len(inputs)]
        if len(read) != len(inputs):
            raise Error(
                f"the formula reads {', '.join(inputs)}, and the array arguments are {', '.join(names) or 'none'}; "
                "use their names, or one tensor for each in their order"
            )
        for i, name in zip(read, inputs, strict=True):
            names[i] = name
    without = [i for i in written if names[i] not in inputs]
    # A written argument that has a result's name keeps it, and the others go by their order.
    spare = [name for name in results if name not in (names[i] for i in written)]
    fresh: dict[str, str] = {}
    for source in trial.order:
        if isinstance(source, str):
            fresh[source] = spare[0]
        elif names[source] in results:
            continue
        elif source in without:
            names[source] = spare[0]
        else:
            raise Error(f"it updates {names[source]} in place; write that on the left of the formula too")
        spare = spare[1:]
    return fresh, without
