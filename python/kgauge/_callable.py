"""A Python callable and its arguments as a Subject."""

import contextlib
import copy
import math
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kgauge import _arrays, _mlx
from kgauge._arguments import (
    Arguments,
    Source,
    Trial,
    call_with,
    fresh_results,
    gradient_holders,
    held_arrays,
    try_out,
    weights_of,
)
from kgauge._arrays import Array, device_of, is_float, library_of, moved
from kgauge._backward import WithBackward
from kgauge._core import Error, Region
from kgauge._errors import Wrong, described, runs_kernel
from kgauge._matching import match_formula, match_results
from kgauge._places import Hints, choose_place, for_mlx
from kgauge._reference import Reference, survey
from kgauge._state import State
from kgauge._subject import Subject, Tensor, tensor_like

# Less than this, held between calls, does not change a cold time.
LEAST_HELD_BYTES = 64 << 10


class Slot:
    """The callable on one copy of its arguments. It keeps its result, so that the allocator goes round copies too."""

    def __init__(
        self, call: Callable[[], Any], arrays: list[Array], holders: Mapping[str, Array], regions: Sequence[Region]
    ) -> None:
        self.call, self.arrays, self.holders, self.regions = call, arrays, holders, regions
        self.leaves = [*holders.values()]
        self.result: Any = None
        self.called = self.gathered = False

    @runs_kernel
    def __call__(self) -> None:
        self.result = None
        for leaf in self.leaves:
            leaf.grad = None
        self.result = self.call()
        self.called, self.gathered = True, False


def results_of(
    returned: Any, holders: Mapping[str, Array], arrays: Sequence[Array], order: Sequence[Source]
) -> list[Array]:
    fresh = fresh_results(returned, holders)
    return [arrays[i] if isinstance(i, int) else fresh[i] for i in order if isinstance(i, int) or i in fresh]


def sample_of(flat: Array) -> list[float]:
    return list(moved(flat[:: max(len(flat) // 256, 1) | 1], "cpu", "f64").tolist())


def with_wide_weights(reference: Any) -> Any:
    if isinstance(reference, WithBackward):
        return WithBackward(with_wide_weights(reference.fn), reference.names)
    return copy.deepcopy(reference).double() if hasattr(reference, "named_parameters") else reference


def lies_in(view: Array, flat: Array) -> bool:
    start = _arrays.address_of(flat)
    return device_of(view) == device_of(flat) and start <= _arrays.address_of(view) < start + _arrays.size_bytes(flat)


class CallableSubject(Subject):
    """`plan` calls it once, to see what it returns and what it writes."""

    is_random = False  # its reference draws random numbers

    def plan(
        self,
        fn: Callable[..., Any],
        arguments: Arguments,
        reference: Any,
        hints: Hints,
        named: tuple[Sequence[str], Sequence[str]],
        state: State,
        in_f64: bool = True,
    ) -> None:
        self.fn, self.arguments, self.reference, self.state = fn, arguments, reference, state
        self.weights = weights_of(fn)
        self.slots: weakref.WeakSet[Slot] = weakref.WeakSet()
        self.sources: dict[int, Array] = {}  # of the given tensors, by their places
        self.homes: dict[int, int] = {}  # for each piece of the arguments' memory, the place of its tensor
        self.output_places: list[int] = []
        self.without: list[int] = []
        state.restore()
        trial = try_out(arguments, fn)
        drew = state.has_drawn()
        self.stateful = state.restore() and reference is not None
        self.lazy = trial.lazy
        if self.lazy and not any(_arrays.is_foreign(argument.given) for argument in arguments.arrays):
            self.note("its result may be lazy, so the time includes reading it")
        devices = arguments.devices or [device_of(result) for result in trial.fresh.values()]
        hints = for_mlx(hints) if trial.in_mlx else hints
        self.place = choose_place(devices, hints, arguments.bound(fn, trial.arrays))
        longest_sum = self.look_for_held_data()

        outputs, scratch = ([self.number_of(name) for name in names] for names in named)
        if not trial.order and not outputs and reference is not None:
            trial = try_out(arguments, fn, skewed=True)
        # An argument that is returned in part, or as a gradient, is the memory of that result.
        behind = [
            i
            for i in trial.written
            if any(lies_in(r, _arrays.extent_of(trial.arrays[i])[0]) for r in trial.fresh.values())
        ]
        trial.order = [trial.returned_as.get(i, i) if i in scratch else i for i in trial.order]
        trial.order = [i for i in trial.order if i not in scratch] + [i for i in outputs if i not in trial.order]
        self.blanks = [_arrays.Blank(trial.fresh[name]) for name in trial.order if isinstance(name, str)]
        if reference is not None and not trial.order:
            raise Wrong(
                "it returns no array and changes no argument, so it does nothing that can be checked; return the "
                "result, or name the argument that it writes in `outputs`"
            )
        names = [argument.name for argument in arguments.arrays]
        result_names = {name: name for name in trial.fresh}
        theirs: list[Array] = []
        if isinstance(reference, str):
            self.formula = reference
            self.scope = {key: value for key, value in arguments.named.items() if isinstance(value, int | float)}
            self.scope.update(self.axes)
            result_names, self.without = match_formula(self, trial, names, behind)
        elif reference is not None:
            self.callable_reference = Reference(self.on_memory, self.note, self.on_arrays, False, in_f64, longest_sum)
            self.callable_reference.prepare = self.before_sample
            theirs = self.match_reference(trial)
        self.stateful |= (drew or self.is_random) and reference is not None
        self.order = trial.order
        self.declare_tensors(trial, names, result_names, scratch + [i for i in behind if i not in trial.order])
        if theirs:
            self.meet_results(theirs)

    def number_of(self, name: str) -> int:
        names = [argument.name for argument in self.arguments.arrays]
        if name not in names:
            raise Error(f"no array argument is named '{name}'; there are: {', '.join(names)}")
        return names.index(name)

    def look_for_held_data(self) -> int:
        """Returns the length of the longest sum that the arrays allow."""
        held = [array for owner in (self.fn, *self.arguments.others()) for array in held_arrays(owner)]
        if not self.arguments.arrays:
            self.rotate = self.counted = False
        elif sum(_arrays.size_bytes(array) for array in held) >= LEAST_HELD_BYTES:
            self.rotate = self.counted = False
            self.note("it holds arrays that are not arguments, so the cache is flushed and its bytes are not counted")
        arrays = held + [argument.array for argument in self.arguments.arrays]
        return max([1, *(size for array in arrays for size in array.shape)])

    def match_reference(self, trial: Trial) -> list[Array]:
        """Finds how the reference is called, and keeps the results that it gives too. Returns its own."""
        reference = self.callable_reference
        assert reference is not None
        if not callable(self.reference):
            self.new_values = reference.has_f64 = False
            fresh = dict(_arrays.named_arrays(self.reference))
            self.known = theirs = Trial([*fresh], fresh, [], isinstance(self.reference, Mapping))
        else:
            self.state.restore()

            def attempt() -> Trial:
                found = try_out(self.arguments, self.reference, self.without)
                return found if found.order else try_out(self.arguments, self.reference, self.without, skewed=True)

            try:
                try:
                    theirs, self.work = survey(reference, attempt, self.arguments.flats)
                except TypeError:
                    if not trial.written:
                        raise
                    self.without = trial.written
                    theirs, self.work = survey(reference, attempt, self.arguments.flats)
            except Exception as error:
                raise Error(f"the reference failed: {described(error)}") from error
            self.is_random = self.state.has_drawn()
            self.stateful |= self.state.restore()
        match_results(self, trial, theirs)
        self.reference_order = theirs.order
        return theirs.results()

    def declare_tensors(self, trial: Trial, names: list[str], results: dict[str, str], scratch: list[int]) -> None:
        def add(tensor: Tensor, source: Array = None) -> int:
            self.sources[len(self.tensors)] = source
            self.tensors.append(tensor)
            return len(self.tensors) - 1

        arguments = self.arguments
        logical = []
        for i, (argument, name) in enumerate(zip(arguments.arrays, names, strict=True)):
            flat = arguments.flats[argument.memory]
            fellows = [n for n, other in enumerate(arguments.arrays) if other.memory == argument.memory]
            output, pure = i in trial.written, i in self.without and i in trial.written
            start = self.start_of_output(i) if pure and fellows == [i] else "given"
            sample = sample_of(flat)
            # Values that are never positive are often logarithms, which must stay so.
            facts = {
                "start": start,
                "varied": len(set(sample)) > min(8, len(sample) // 2),
                "negatable": max(sample) > 0,
            }
            whole = tensor_like(name, argument.array, input=not pure and i not in scratch, output=output, **facts)
            if arguments.is_all_of_its_memory(argument):
                self.homes[argument.memory] = add(whole, argument.array)
                logical.append(self.homes[argument.memory])
                continue
            # The callable gets the same strides over a copy of all that they span. Only a formula reads the other form.
            if argument.memory not in self.homes:
                read = not any(n in trial.written or n in scratch for n in fellows)
                self.homes[argument.memory] = add(tensor_like(f"{name}_memory", flat, input=read, **facts), flat)
                used = sum(math.prod(arguments.arrays[n].array.shape) for n in fellows)
                self.counted &= read and used == len(flat) - min(arguments.arrays[n].offset for n in fellows)
            logical.append(add(whole, argument.array) if output or self.formula else -1)
        for source in trial.order:
            if isinstance(source, int):
                self.output_places.append(logical[source])
            elif self.reference is not None or all(map(_arrays.dtype_of, trial.fresh.values())):
                self.output_places.append(add(tensor_like(results[source], trial.fresh[source], output=True)))

    def start_of_output(self, number: int) -> str:
        """An argument that is only written is poisoned, unless it came as zeros and the callable adds to it."""
        memory = self.arguments.arrays[number].memory
        flat = self.arguments.flats[memory]
        if bool(_arrays.bytes_in(flat).any()):
            return ""
        if not is_float(flat):
            return "zeros"
        flats = [moved(each) for each in self.arguments.flats]
        _arrays.bytes_in(flats[memory])[...] = 0xFF
        arrays = self.arguments.over(flats)
        call_with(self.arguments, self.fn, arrays)
        return "zeros" if bool((arrays[number] != arrays[number]).any()) else ""

    def outputs(self) -> list[int]:
        return self.output_places

    def flats_in(self, regions: Sequence[Any]) -> list[Array]:
        return [
            _arrays.flat_view(regions[self.homes[i]], self.tensors[self.homes[i]].dtype, library_of(flat))
            if regions[self.homes[i]] is not None
            else flat
            for i, flat in enumerate(self.arguments.flats)
        ]

    def bind(self, regions: Sequence[Region]) -> Slot:
        arrays = self.arguments.over(self.flats_in(regions))
        slot = Slot(self.call_on(arrays), arrays, gradient_holders(self.arguments, arrays, self.weights), regions)
        self.slots.add(slot)
        return slot

    def call_on(self, arrays: Sequence[Array]) -> Callable[[], Any]:
        call = self.arguments.bound(self.fn, arrays)
        return _arrays.forcing(call) if self.lazy else call

    def before_check(self, poison: int | None) -> None:
        self.before_sample()
        for slot in self.slots:
            slot.result, slot.called = None, False
            if any(_mlx.is_mlx(argument.given) for argument in self.arguments.arrays):
                slot.call = self.call_on(slot.arrays)
        for blank in self.blanks if poison is not None else ():
            _arrays.poison_free_memory(blank, poison or 0)

    def before_sample(self) -> None:
        if self.stateful:
            self.state.restore()

    def gather(self) -> None:
        for slot in [slot for slot in self.slots if slot.called and not slot.gathered]:
            if not self.lazy and any(map(_arrays.is_lazy, _arrays.leaves(slot.result))):
                raise Wrong("its result was a plain array at first, and later a lazy one; give the same on every call")
            self.store_results(results_of(slot.result, slot.holders, slot.arrays, self.order), slot.regions)
            slot.gathered = True
        self.release_cached()

    def release_cached(self) -> None:
        _arrays.release_cached(self.arguments.flats)

    def load_input(self, tensor: int, region: Region) -> None:
        _arrays.store(self.sources[tensor], region, self.tensors[tensor].dtype)

    def drop_results(self) -> None:
        """Those that the core has, since the reference may need the room."""
        for slot in self.slots:
            # Which ties are settled may change, and such a result is then gathered again.
            slot.gathered &= not (self.own_checks or (self.callable_reference and self.callable_reference.ties))
            slot.result = None if slot.gathered else slot.result

    def reference_inputs(self, inputs: Sequence[Region | None]) -> tuple[list[Array], list[Array]]:
        self.drop_results()
        flats = [
            flat if device_of(flat) == device_of(own) else moved(flat, device_of(own))
            for flat, own in zip(self.flats_in(inputs), self.arguments.flats, strict=True)
        ]
        return flats, self.arguments.over(flats)

    def on_arrays(self, arrays: Sequence[Array], wide: bool = False) -> list[Array]:
        if not callable(self.reference):
            return self.known.results()

        def other(leaf: Any) -> Any:
            return moved(leaf, dtype="f64") if wide and library_of(leaf) is not None and is_float(leaf) else leaf

        with contextlib.ExitStack() as stack:
            if wide and "jax" in sys.modules:
                stack.enter_context(sys.modules["jax"].enable_x64(True))
            if wide:
                stack.enter_context(_mlx.with_f64())
            reference = with_wide_weights(self.reference) if wide else self.reference
            returned, holders = call_with(self.arguments, reference, arrays, self.without, other)
        return results_of(returned, holders, arrays, self.reference_order)

    def on_memory(self, flats: Sequence[Array], wide: bool) -> list[Array]:
        return self.on_arrays(self.arguments.over(flats), wide)
