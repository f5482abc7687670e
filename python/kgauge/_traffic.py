"""How much of its arguments a traced reference touches: a gather reads little of its table, and a slice only itself."""

import math
from collections import defaultdict
from dataclasses import dataclass

from kgauge._arguments import Trial
from kgauge._arrays import is_torch
from kgauge._operations import flops_of
from kgauge._tape import Step, Tape, View

# These read, of their first argument, what their indices name.
GATHERS = {"_unsafe_index", "embedding", "gather", "index", "index_select", "take"}
BAGS = {"_embedding_bag", "_embedding_bag_forward_only"}
# In place, these touch as much of their first argument as their last has.
SCATTERS = {"index_add", "index_copy", "index_put", "scatter", "scatter_add"}
ORDERINGS = {"ge", "gt", "le", "lt"}
# Between these shares of its table, random indices name many rows twice and still miss many.
FEW_LOOKUPS, MANY_LOOKUPS = 0.1, 4


@dataclass
class Work:
    flops: float | None
    untouched_bytes: float = 0
    may_touch_less: bool = False
    masked: bool = False  # by lengths or a mask among the arguments, so a kernel may skip any part of the work


def distinct_elements(view: View) -> int:
    return math.prod(size for size, stride in zip(view.shape, view.strides, strict=True) if stride != 0)


def lookups_of(step: Step) -> int | None:
    """The elements of its first argument that it touches by index, repeats included."""
    if step.name in GATHERS:
        return step.results[0].size
    if step.name in BAGS:
        return step.reads[1].size * step.reads[0].shape[1]
    if step.name in SCATTERS and step.written:
        return max(view.size for view in step.reads[1:])
    return None


def is_masked(tape: Tape, small: set[int]) -> bool:
    """`small` are the storages of the arguments that could be lengths or masks."""
    derived = set(small)
    for step in tape.steps:
        reads = [view for view in step.reads if view.storage in derived]
        if reads and (
            step.name in ORDERINGS or any(str(v.dtype) == "torch.bool" and v.storage in small for v in reads)
        ):
            return True
        derived |= {view.storage for view in step.results if reads and not view.is_real}
    return False


def work_of(tape: Tape, trial: Trial) -> Work:
    work = Work(flops_of(tape))
    arrays = [array for array in trial.arrays if is_torch(array)]
    views = [tape.view_of(array) for array in arrays]
    largest = max((view.size for view in views), default=0)
    work.masked = is_masked(tape, {view.storage for view in views if not view.is_real and view.size < largest})
    read: dict[int, set[View]] = defaultdict(set)
    looked_up: dict[int, int] = defaultdict(int)
    given = {*tape.leaves, *(view.storage for view in views)}
    written = {view.storage for step in tape.steps for view in step.written}
    for step in tape.steps:
        lookups = lookups_of(step)
        if lookups is not None:
            looked_up[step.reads[0].storage] += lookups
            # The table may be a converted copy of an argument, all of which then counts as read.
            work.may_touch_less |= step.reads[0].storage not in given and lookups < step.reads[0].size
        for view in step.reads[lookups is not None :]:
            read[view.storage].add(view)
    for result in filter(is_torch, trial.fresh.values()):
        view = tape.view_of(result)
        read[view.storage].add(view)
    for storage, array in {view.storage: array for view, array in zip(views, arrays, strict=True)}.items():
        size = array.untyped_storage().nbytes() // array.element_size()
        plain = sum(map(distinct_elements, read[storage]))
        if plain >= size or plain + looked_up[storage] == 0 or any(v.dtype != array.dtype for v in read[storage]):
            continue
        untouched = max(size - plain - looked_up[storage], 0) * array.element_size()
        work.untouched_bytes += untouched * (2 if storage in written else 1)
        work.may_touch_less |= FEW_LOOKUPS < looked_up[storage] / size < MANY_LOOKUPS
    return work
