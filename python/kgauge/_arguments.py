"""The arrays among a callable's arguments, and how to call it on other copies of them."""

import dis
import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from kgauge import _arrays, _mlx
from kgauge._arrays import Array, address_of, is_plain, is_same, is_torch, leaves, library_of, mapped, moved, native
from kgauge._errors import runs_kernel


@dataclass
class Argument:
    name: str
    given: Any
    array: Array  # the same, as kgauge works on it
    memory: int = 0  # which of the Arguments' `flats` it lies in
    offset: int = 0

    def over(self, flat: Array) -> Array:
        """The same shape and strides on other memory."""
        array = self.array
        view = _arrays.strided(flat, array.shape, _arrays.strides_of(array), self.offset)
        return view.detach().requires_grad_(array.requires_grad) if is_torch(view) else view


def alignment_of(array: Array) -> int:
    """Of what its library allocates."""
    return 256 if _arrays.device_of(array) != "cpu" else 64 if is_torch(array) else 16


def joined_memory(members: Sequence[Argument]) -> Array:
    """All that these overlapping arguments span, from an aligned address. It sets their offsets."""
    extents = [_arrays.extent_of(member.array) for member in members]
    first = extents[0][0]
    size = _arrays.size_bytes(first) // len(first)
    start = address_of(first) - address_of(first) % alignment_of(first) // size * size
    places = [(address_of(extent) - start) // size for extent, _ in extents]
    for member, place, (_, offset) in zip(members, places, extents, strict=True):
        member.offset = place + offset
    if places == [0]:
        return first
    length = max(place + len(extent) for place, (extent, _) in zip(places, extents, strict=True))
    flat = first.new_zeros(length) if is_torch(first) else library_of(first).zeros(length, first.dtype)
    for place, (extent, _) in zip(places, extents, strict=True):
        flat[place : place + len(extent)] = extent
    return flat


def overlapping(arguments: Sequence[Argument]) -> list[list[Argument]]:
    """In groups, each by rising address."""
    groups: list[list[Argument]] = []
    spans = {id(a): _arrays.extent_of(a.array)[0] for a in arguments}
    end = 0
    for argument in sorted(arguments, key=lambda a: (str(a.array.dtype), address_of(spans[id(a)]))):
        start = address_of(spans[id(argument)])
        if not groups or start >= end or groups[-1][0].array.dtype != argument.array.dtype:
            groups.append([])
            end = 0
        groups[-1].append(argument)
        end = max(end, start + _arrays.size_bytes(spans[id(argument)]))
    return groups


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
        views = {id(leaf): native(leaf) for leaf in leaves(self.named)}
        self.devices = [_arrays.device_of(view) for view in views.values() if library_of(view)]
        home = next((device for device in self.devices if device != "cpu"), "cpu")
        self.arrays: list[Argument] = []
        self.places: dict[int, int] = {}  # by the identity of a leaf
        for name, value in self.named.items():
            found = [v for v in leaves(value) if is_plain(views[id(v)]) and _arrays.device_of(views[id(v)]) == home]
            for i, leaf in enumerate(found):
                if self.places.setdefault(id(leaf), len(self.arrays)) == len(self.arrays):
                    self.arrays.append(Argument(name if leaf is value else f"{name}_{i}", leaf, views[id(leaf)]))
        self.flats: list[Array] = []
        for members in overlapping(self.arrays):
            for member in members:
                member.memory = len(self.flats)
            self.flats.append(joined_memory(members))

    def over(self, flats: Sequence[Array]) -> list[Array]:
        return [argument.over(flats[argument.memory]) for argument in self.arrays]

    def is_all_of_its_memory(self, argument: Argument) -> bool:
        alone = all(other.memory != argument.memory for other in self.arrays if other is not argument)
        return alone and argument.offset == 0 and _arrays.is_contiguous(argument.array)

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

        copies = [_arrays.like_original(array, a.given) for array, a in zip(arrays, self.arrays, strict=True)]

        def swapped(value: Any) -> Any:
            return mapped(value, lambda leaf: copies[self.places[id(leaf)]] if id(leaf) in self.places else other(leaf))

        args = [swapped(value) for value in self.args if self.places.get(id(value)) not in without]
        kwargs = {
            key: swapped(value) for key, value in self.kwargs.items() if self.places.get(id(value)) not in without
        }
        return functools.partial(fn, *args, **kwargs)


# A result is an argument that was written, by its number, or else what was returned or left as a gradient, by its name.
Source = int | str


class Named(dict[str, Any]):
    """Results under names that kgauge gave them."""


@dataclass
class Trial:
    """What one call did."""

    order: list[Source]
    fresh: dict[str, Array]  # what it returned, and the gradients that it left
    arrays: list[Array]
    keyed: bool  # it returned a dict
    lazy: bool = False
    returned_as: dict[Source, str] = field(default_factory=dict)  # the arguments that it wrote and gave back
    in_mlx: bool = False

    @property
    def written(self) -> list[int]:
        return [i for i in self.order if isinstance(i, int)]

    def results(self) -> list[Array]:
        return [self.arrays[i] if isinstance(i, int) else self.fresh[i] for i in self.order]


def weights_of(fn: object) -> dict[str, Array]:
    """The tensors that it holds and that take gradients."""
    found: dict[int, tuple[str, Array]] = {}
    for item in held_by(fn):
        if hasattr(item, "named_parameters"):
            found.update({id(weight): (name, weight) for name, weight in item.named_parameters()})
        elif is_torch(item):
            found.setdefault(id(item), ("held", item))
    weights: dict[str, Array] = {}
    for name, weight in found.values():
        if weight.requires_grad and weight.is_leaf:
            weights[name if name not in weights else f"{name}_{len(weights)}"] = weight
    return weights


def fresh_results(returned: Any, holders: Mapping[str, Array]) -> dict[str, Array]:
    gradients = {f"{name}.grad": native(a.grad) for name, a in holders.items() if getattr(a, "grad", None) is not None}
    return dict(_arrays.named_arrays(returned)) | gradients


def gradient_holders(arguments: Arguments, arrays: Sequence[Array], weights: Mapping[str, Array]) -> dict[str, Array]:
    own = {
        a.name: array for a, array in zip(arguments.arrays, arrays, strict=True) if getattr(array, "requires_grad", 0)
    }
    return own | {name if name not in own else f"self.{name}": weight for name, weight in weights.items()}


@runs_kernel
def call_with(arguments: Arguments, fn: Any, arrays: Sequence[Array], *how: Any) -> tuple[Any, dict[str, Array]]:
    """What it returns, and the tensors on which it may have left gradients."""
    holders = gradient_holders(arguments, arrays, weights_of(fn))
    for holder in holders.values():
        holder.grad = None
    return arguments.bound(fn, arrays, *how)(), holders


def try_out(arguments: Arguments, fn: Callable[..., Any], without: Sequence[int] = (), skewed: bool = False) -> Trial:
    """Calls it on copies. Skewed ones show a write that happens to leave the same values."""
    before = [
        moved(moved(flat, dtype="f32") * (1 - 0.5 / (i + 1)), dtype=_arrays.dtype_of(flat))
        if skewed and _arrays.is_float(flat)
        else flat
        for i, flat in enumerate(arguments.flats)
    ]
    after = [moved(flat) for flat in before]
    arrays = arguments.over(after)
    returned, holders = call_with(arguments, fn, arrays, without)
    lazy = any(map(_arrays.is_lazy, leaves(returned)))
    fresh = fresh_results(_arrays.all_forced(returned) if lazy else returned, holders)
    changed = [not _arrays.same_bytes(old, new) for old, new in zip(before, after, strict=True)]
    written = [
        i
        for i, (argument, old) in enumerate(zip(arguments.arrays, arguments.over(before), strict=True))
        if changed[argument.memory] and (arguments.is_all_of_its_memory(argument) or differs(old, arrays[i]))
    ]
    sources = {name: next((i for i in written if is_same(fresh[name], arrays[i])), name) for name in fresh}
    count = len(fresh) - sum(holder.grad is not None for holder in holders.values())
    order = [*dict.fromkeys([*[*sources.values()][:count], *written, *[*sources.values()][count:]])]
    keyed = isinstance(returned, Mapping) and not isinstance(returned, Named)
    in_mlx = any(map(_mlx.is_mlx, leaves(returned)))
    return Trial(order, fresh, arrays, keyed, lazy, {source: name for name, source in sources.items()}, in_mlx)


def differs(old: Array, new: Array) -> bool:
    return not _arrays.same_bytes(*(moved(array).reshape(-1) for array in (old, new)))


def held_arrays(fn: object) -> Iterator[Array]:
    for item in held_by(fn):
        yield from [*item.parameters(), *item.buffers()] if hasattr(item, "named_parameters") else [item]


@functools.lru_cache(maxsize=1024)
def globals_read_by(code: CodeType) -> frozenset[str]:
    own = frozenset(each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    return own.union(*(globals_read_by(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def leaves_outside_modules(tree: object) -> Iterator[Any]:
    """A Triton kernel keeps its script's globals, and reaches none of the arrays among them."""
    if not isinstance(tree, list | tuple | dict):
        yield tree
    elif not (isinstance(tree, dict) and "__builtins__" in tree):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves_outside_modules(item)


def held_by(fn: object, depth: int = 3) -> Iterator[Any]:
    """The modules and arrays that a callable reaches by itself: through its closure, its globals or its attributes."""
    if library_of(fn) is not None or isinstance(fn, getattr(sys.modules.get("torch.nn"), "Module", ())):
        yield fn
        return
    held: list[Any] = []
    if isinstance(fn, functools.partial):
        held = [fn.func, fn.args, fn.keywords]
    elif inspect.ismethod(fn):
        held = [fn.__func__, fn.__self__]
    elif inspect.isfunction(fn):
        cells = [cell.cell_contents for cell in fn.__closure__ or () if "empty" not in repr(cell)]
        named = [fn.__globals__.get(name) for name in sorted(globals_read_by(fn.__code__))]
        held = [cells, named, fn.__defaults__]
    elif not isinstance(fn, type) and not inspect.ismodule(fn):
        held = [getattr(fn, "__dict__", None)]
    for leaf in leaves_outside_modules(held) if depth > 0 else ():
        yield from held_by(leaf, depth - 1)
