"""The arrays among a callable's arguments, and how to call it on other copies of them."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kgauge import _arrays
from kgauge._arrays import Array, arrays_in, is_plain, is_same, is_torch, leaves, library_of, mapped, moved


@dataclass
class Argument:
    name: str
    array: Array
    flat: Array  # all memory that it spans
    offset: int

    def over(self, flat: Array) -> Array:
        """The same shape and strides on other memory."""
        array = self.array
        if _arrays.is_contiguous(array):
            view = flat.reshape(array.shape)
        else:
            view = _arrays.strided(flat, array.shape, _arrays.strides_of(array), self.offset)
        return view.detach().requires_grad_(array.requires_grad) if is_torch(view) else view


def parameter_names(fn: Callable[..., object], count: int) -> list[str]:
    try:
        parameters = inspect.signature(getattr(fn, "forward", fn)).parameters.values()
        names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    except (TypeError, ValueError):
        names = []
    return [names[i] if i < len(names) else f"arg{i}" for i in range(count)]


class Arguments:
    def __init__(self, names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self.args, self.kwargs = tuple(args), dict(kwargs)
        self.named = {**dict(zip(names, args, strict=True)), **kwargs}
        self.devices = [_arrays.device_of(leaf) for leaf in leaves(self.named) if library_of(leaf)]
        home = next((device for device in self.devices if device != "cpu"), "cpu")
        self.arrays: list[Argument] = []
        self.places: dict[int, int] = {}  # by the identity of a leaf
        for name, value in self.named.items():
            found = [leaf for leaf in leaves(value) if is_plain(leaf) and _arrays.device_of(leaf) == home]
            for i, leaf in enumerate(found):
                if self.places.setdefault(id(leaf), len(self.arrays)) == len(self.arrays):
                    self.arrays.append(
                        Argument(name if leaf is value else f"{name}_{i}", leaf, *_arrays.extent_of(leaf))
                    )

    def others(self) -> list[Any]:
        """The leaves of which no copies are made."""
        return [leaf for leaf in leaves(self.named) if id(leaf) not in self.places]

    def bound(
        self,
        fn: Callable[..., Any],
        arrays: Sequence[Array],
        without: Sequence[int] = (),
        other: Callable[[Any], Any] = lambda leaf: leaf,
    ) -> Callable[[], Any]:
        """`fn` on these arrays in place of its own, less those that are numbered in `without`."""

        def swapped(value: Any) -> Any:
            return mapped(value, lambda leaf: arrays[self.places[id(leaf)]] if id(leaf) in self.places else other(leaf))

        args = [swapped(value) for value in self.args if self.places.get(id(value)) not in without]
        kwargs = {
            key: swapped(value) for key, value in self.kwargs.items() if self.places.get(id(value)) not in without
        }
        return functools.partial(fn, *args, **kwargs)


@dataclass
class Trial:
    """What one call did."""

    returned: list[Array]  # less the arguments that it wrote and then returned
    order: list[int | None]  # of all results: an argument's number, or None for the next one returned
    arrays: list[Array]

    @property
    def written(self) -> list[int]:
        return [i for i in self.order if i is not None]

    @property
    def gradients(self) -> list[Array]:
        return gradients_of(self.arrays)


def gradients_of(arrays: Sequence[Array]) -> list[Array]:
    return [a.grad for a in arrays if is_torch(a) and a.is_leaf and a.requires_grad and a.grad is not None]


def try_out(arguments: Arguments, fn: Callable[..., Any], without: Sequence[int] = (), skewed: bool = False) -> Trial:
    """Calls it on copies. Skewed ones show a write that happens to leave the same values."""
    before = [
        moved(moved(a.flat, dtype="f32") * (1 - 0.5 / (i + 1)), dtype=_arrays.dtype_of(a.flat))
        if skewed and _arrays.is_float(a.flat)
        else a.flat
        for i, a in enumerate(arguments.arrays)
    ]
    after = [moved(flat) for flat in before]
    arrays = [argument.over(flat) for argument, flat in zip(arguments.arrays, after, strict=True)]
    returned = arrays_in(arguments.bound(fn, arrays, without)())
    written = [i for i in range(len(arrays)) if not _arrays.same_bytes(before[i], after[i])]
    order = [next((i for i in written if is_same(result, arrays[i])), None) for result in returned]
    fresh = [result for result, i in zip(returned, order, strict=True) if i is None]
    return Trial(fresh, order + [i for i in written if i not in order], arrays)


def held_arrays(fn: object, depth: int = 3) -> Iterator[Array]:
    """The arrays that a callable reaches by itself: a module's weights, or those of its closure and its globals."""
    if library_of(fn) is not None:
        yield fn
        return
    held: list[Any] = []
    if hasattr(fn, "named_parameters") and not isinstance(fn, type):
        module: Any = fn
        held = [*module.parameters(), *module.buffers()]
    elif isinstance(fn, functools.partial):
        held = [fn.func, fn.args, fn.keywords]
    elif inspect.ismethod(fn):
        held = [fn.__func__, fn.__self__]
    elif inspect.isfunction(fn):
        cells = [cell.cell_contents for cell in fn.__closure__ or () if "empty" not in repr(cell)]
        named = [fn.__globals__.get(name) for name in fn.__code__.co_names]
        held = [cells, named, fn.__defaults__]
    elif not isinstance(fn, type) and not inspect.ismodule(fn):
        held = [getattr(fn, "__dict__", None)]
    for leaf in leaves(held) if depth > 0 else ():
        yield from held_arrays(leaf, depth - 1)
