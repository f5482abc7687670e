"""A Python callable and its arguments as a Subject."""

import copy
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from kgauge import _arrays, _core
from kgauge._arguments import Arguments, Trial, gradients_of, held_arrays, try_out
from kgauge._arrays import Array, arrays_in, device_of, is_contiguous, is_float, library_of, moved
from kgauge._backward import WithBackward
from kgauge._core import Error, Region
from kgauge._errors import Wrong, described
from kgauge._places import Hints, choose_place
from kgauge._subject import Subject, Tensor, tensor_like

# Less than this, held between calls, does not change a cold time.
LEAST_HELD_BYTES = 64 << 10


class Slot:
    """The callable on one copy of its arguments. It keeps its result, so that the allocator goes round copies too."""

    def __init__(self, call: Callable[[], Any], arrays: list[Array], regions: Sequence[Region]) -> None:
        self.call, self.arrays, self.regions = call, arrays, regions
        self.leaves = [array for array in arrays if getattr(array, "requires_grad", False)]
        self.result: Any = None
        self.called = False

    def __call__(self) -> None:
        self.result = None
        for leaf in self.leaves:
            leaf.grad = None
        self.result = self.call()
        self.called = True


def results_of(returned: Any, arrays: Sequence[Array], order: Sequence[int | None]) -> list[Array]:
    written = [arrays[i] for i in order if i is not None]
    fresh = iter([r for r in arrays_in(returned) if not any(_arrays.is_same(r, array) for array in written)])
    found = [next(fresh, None) if i is None else arrays[i] for i in order]
    return [array for array in found if array is not None] + gradients_of(arrays)


def has_many_values(array: Array) -> bool:
    sample = moved(array[:: max(len(array) // 256, 1) | 1], "cpu", "f64")
    return len(set(sample.tolist())) > min(8, len(sample) // 2)


def with_wide_weights(reference: Any) -> Any:
    if isinstance(reference, WithBackward):
        return WithBackward(with_wide_weights(reference.fn))
    return copy.deepcopy(reference).double() if hasattr(reference, "named_parameters") else reference


class CallableSubject(Subject):
    """`plan` calls it once, to see what it returns and what it writes."""

    def plan(
        self,
        fn: Callable[..., Any],
        arguments: Arguments,
        reference: Any,
        hints: Hints,
        named: tuple[Sequence[str], Sequence[str]],
        in_f64: bool = True,
    ) -> None:
        self.fn, self.arguments, self.reference, self.in_f64 = fn, arguments, reference, in_f64
        self.slots: weakref.WeakSet[Slot] = weakref.WeakSet()
        self.sources: dict[int, Array] = {}  # of the given tensors, by their places
        self.homes: list[int] = []  # for each argument, the place of the tensor that holds its memory
        self.output_places: list[int] = []
        self.without: list[int] = []
        trial = try_out(arguments, fn)
        devices = arguments.devices or [device_of(result) for result in trial.returned]
        self.place = choose_place(devices, hints, arguments.bound(fn, trial.arrays))
        self.look_for_held_data()

        outputs, scratch = ([self.number_of(name) for name in names] for names in named)
        if not trial.order and not trial.gradients and not outputs and reference is not None:
            trial = try_out(arguments, fn, skewed=True)
        trial.order = [i for i in trial.order if i not in scratch] + [i for i in outputs if i not in trial.order]
        self.blanks = [_arrays.Blank(result) for result in trial.returned + trial.gradients]
        if reference is not None and not trial.order and not trial.gradients:
            raise Wrong(
                "it returns no array and changes no argument, so it does nothing that can be checked; return the "
                "result, or name the argument that it writes in `outputs`"
            )
        names = [argument.name for argument in arguments.arrays]
        if isinstance(reference, str):
            result_names = self.match_formula(trial, names)
        else:
            self.match_reference(trial)
            many = len(trial.returned) + len(trial.gradients) > 1
            result_names = [f"result{i if many else ''}" for i in range(len(trial.returned) + len(trial.gradients))]
        self.order = trial.order
        self.declare_tensors(trial, names, result_names, scratch)

    def number_of(self, name: str) -> int:
        names = [argument.name for argument in self.arguments.arrays]
        if name not in names:
            raise Error(f"no array argument is named '{name}'; there are: {', '.join(names)}")
        return names.index(name)

    def look_for_held_data(self) -> None:
        held = [array for owner in (self.fn, *self.arguments.others()) for array in held_arrays(owner)]
        self.longest_sum = max([1, *(size for array in held for size in array.shape)])
        if not self.arguments.arrays:
            self.rotate = self.counted = False
        elif sum(_arrays.size_bytes(array) for array in held) >= LEAST_HELD_BYTES:
            self.rotate = self.counted = False
            self.note("it holds arrays that are not arguments, so the cache is flushed and its bytes are not counted")

    def match_formula(self, trial: Trial, names: list[str]) -> list[str]:
        """Gives the arguments the formula's names, and returns those of the other results."""
        self.formula = self.reference
        inputs, targets, finals = _core.formula_names(self.reference, self.file, self.line)
        count = len(trial.order) + len(trial.gradients)
        results = finals if len(finals) == count else targets[-count:] if len(finals) < count else finals[:count]
        if len(results) < count:
            trial.order = trial.order[: len(results)]
            self.note(f"only the first {len(results)} of its {count} results are checked")
        if len(finals) > count:
            raise Error(f"the formula gives {', '.join(finals)}, and the callable only {count}; return each of them")
        written = trial.written
        by_name = set(inputs) <= set(names)
        if not by_name:
            read = [i for i in range(len(names)) if i not in written or len(names) == len(inputs)]
            if len(read) != len(inputs):
                raise Error(
                    f"the formula reads {', '.join(inputs)}, and the array arguments are {', '.join(names) or 'none'}; "
                    "use their names, or one tensor for each in their order"
                )
            for i, name in zip(read, inputs, strict=True):
                names[i] = name
        self.without = [i for i in written if names[i] not in inputs]
        # A written argument that has a result's name keeps it, and the others go by their order.
        spare = [name for name in results if name not in (names[i] for i in written)]
        fresh: list[str] = []
        for number in [*trial.order, *[None] * len(trial.gradients)]:
            if number is None:
                fresh += spare[:1]
            elif names[number] in results:
                continue
            elif number in self.without:
                names[number] = spare[0]
            else:
                raise Error(f"it updates {names[number]} in place; write that on the left of the formula too")
            spare = spare[1:]
        self.scope = {key: value for key, value in self.arguments.named.items() if isinstance(value, int | float)}
        self.scope.update(self.axes)
        return fresh

    def match_reference(self, trial: Trial) -> None:
        """Finds how the reference is called, and drops the results that it does not give."""
        if self.reference is None:
            return
        self.twofold = True
        if callable(self.reference):
            try:
                try:
                    theirs = try_out(self.arguments, self.reference)
                except TypeError:
                    if not trial.written:
                        raise
                    self.without = trial.written
                    theirs = try_out(self.arguments, self.reference, self.without)
                if not theirs.order and not theirs.gradients:
                    theirs = try_out(self.arguments, self.reference, self.without, skewed=True)
            except Exception as error:
                raise Error(f"the reference failed: {described(error)}") from error
            self.reference_order, count = theirs.order, len(theirs.order) + len(theirs.gradients)
        else:
            self.new_values, count = False, len(arrays_in(self.reference))
        ours = len(trial.order) + len(trial.gradients)
        if count == 0 or count > ours or (count < ours and trial.gradients):
            raise Error(f"the reference gives {count} results, and the callable {ours}; make them give the same")
        if None in trial.order[count:]:
            self.note(f"only the first {count} of its results are checked")
        trial.order = trial.order[:count]

    def declare_tensors(self, trial: Trial, names: list[str], result_names: list[str], scratch: list[int]) -> None:
        def add(tensor: Tensor, source: Array = None) -> int:
            self.sources[len(self.tensors)] = source
            self.tensors.append(tensor)
            return len(self.tensors) - 1

        logical = []
        for i, (argument, name) in enumerate(zip(self.arguments.arrays, names, strict=True)):
            output, pure = i in trial.written, i in self.without and i in trial.written
            start = self.start_of_output(i) if pure else "given"
            read, varied = not pure and i not in scratch, has_many_values(argument.flat)
            whole = tensor_like(name, argument.array, input=read, output=output, start=start, varied=varied)
            if is_contiguous(argument.array):
                self.homes.append(add(whole, argument.array))
                logical.append(self.homes[-1])
                continue
            # The callable gets the same strides over a copy of all that they span. Only a formula reads the other form.
            memory = tensor_like(f"{name}_memory", argument.flat, input=read and not output, start=start, varied=varied)
            self.homes.append(add(memory, argument.flat))
            logical.append(add(whole, argument.array) if output or self.formula else -1)
            self.counted &= math.prod(argument.array.shape) == len(argument.flat) and not output
        fresh = zip(result_names, trial.returned[: trial.order.count(None)] + trial.gradients, strict=False)
        for number in [*trial.order, *[None] * len(trial.gradients)]:
            if number is not None:
                self.output_places.append(logical[number])
            elif self.reference is not None or all(_arrays.dtype_of(result) for result in trial.returned):
                self.output_places.append(add(tensor_like(*next(fresh), output=True)))

    def start_of_output(self, number: int) -> str:
        """An argument that is only written is poisoned, unless it came as zeros and the callable adds to it."""
        flat = self.arguments.arrays[number].flat
        if bool(_arrays.bytes_in(flat).any()):
            return ""
        if not is_float(flat):
            return "zeros"
        flats = [moved(argument.flat) for argument in self.arguments.arrays]
        _arrays.bytes_in(flats[number])[...] = 0xFF
        arrays = [argument.over(each) for argument, each in zip(self.arguments.arrays, flats, strict=True)]
        self.arguments.bound(self.fn, arrays)()
        return "zeros" if bool((arrays[number] != arrays[number]).any()) else ""

    def outputs(self) -> list[int]:
        return self.output_places

    def views(self, regions: Sequence[Any]) -> list[Array]:
        return [
            argument.over(_arrays.flat_view(regions[home], self.tensors[home].dtype, library_of(argument.array)))
            if regions[home] is not None
            else argument.array
            for argument, home in zip(self.arguments.arrays, self.homes, strict=True)
        ]

    def bind(self, regions: Sequence[Region]) -> Slot:
        arrays = self.views(regions)
        slot = Slot(self.arguments.bound(self.fn, arrays), arrays, regions)
        self.slots.add(slot)
        return slot

    def before_check(self, poison: int | None) -> None:
        for slot in self.slots:
            slot.result, slot.called = None, False
        for blank in self.blanks if poison is not None else ():
            _arrays.poison_free_memory(blank, poison or 0)

    def gather(self) -> None:
        for slot in [slot for slot in self.slots if slot.called]:
            self.store_results(results_of(slot.result, slot.arrays, self.order), slot.regions)
            slot.called = False

    def load_input(self, tensor: int, region: Region) -> None:
        _arrays.store(self.sources[tensor], region, self.tensors[tensor].dtype)

    def expected(self, inputs: Sequence[Region | None]) -> tuple[list[Array], list[Array] | None]:
        if not callable(self.reference):
            return arrays_in(self.reference), None
        views = self.views(inputs)

        def widened(value: Any) -> Any:
            wide = library_of(value) is not None and is_float(value)
            return moved(value, dtype="f64") if wide else value

        def call(reference: Any, wide: bool) -> list[Array]:
            arrays = []
            for argument, view in zip(self.arguments.arrays, views, strict=True):
                array = (
                    widened(view)
                    if wide and is_float(view)
                    else moved(view, None if wide else device_of(argument.array))
                )
                arrays.append(array.requires_grad_(argument.array.requires_grad) if _arrays.is_torch(array) else array)
            other = widened if wide else lambda leaf: leaf
            return results_of(
                self.arguments.bound(reference, arrays, self.without, other)(), arrays, self.reference_order
            )

        try:
            working = call(self.reference, False)
        except Exception as error:
            raise Error(f"the reference failed: {described(error)}") from error
        if not self.in_f64:
            return working, None
        try:
            return working, call(with_wide_weights(self.reference), True)
        except Exception as error:
            self.note(
                f"the reference does not run in fp64, so the bound follows from the dtype alone: {described(error)}"
            )
            return working, None
