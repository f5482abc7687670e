"""Records the operations of a PyTorch reference as it runs, so that they can be done again in fp64.

Tensors are known by their storage, so views and updates in place need no rules, and autograd's work is on the tape too.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

from kgauge._arrays import Array
from kgauge._forks import TRACER

# A leaf this small is always copied, since batch norm updates its statistics without saying so.
SMALL_LEAF_BYTES = 1 << 16
EXITS = {"numpy", "tolist", "__array__", "__dlpack__"}
PLAIN = (torch.Tensor, torch.nn.Parameter)


@dataclass(frozen=True)
class View:
    """A tensor, as a part of a numbered storage."""

    storage: int
    dtype: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    conjugate: bool

    @cached_property
    def size(self) -> int:
        return int(torch.Size(self.shape).numel())

    @cached_property
    def is_real(self) -> bool:
        return bool(self.dtype.is_floating_point or self.dtype.is_complex)


@dataclass(frozen=True, eq=False)
class Step:
    op: Any
    args: list[Any]
    kwargs: dict[str, Any]
    reads: list[View]
    made: list[View | None]  # for each leaf of the result, if it is a new tensor
    written: list[View]
    known: list[Array]  # what a random or a foreign operation gave, for `results`
    masked: bool  # it is part of a causal attention

    @cached_property
    def name(self) -> str:
        return str(self.op.overloadpacket.__name__).removeprefix("_foreach_").removesuffix("_")

    @cached_property
    def results(self) -> list[View]:
        return [view for view in self.made if view is not None] + self.written

    def argument(self, name: str, default: Any = None) -> Any:
        names = [argument.name for argument in self.op._schema.arguments]
        return dict(zip(names, self.args, strict=False), **self.kwargs).get(name, default)


def items_in(value: Any) -> list[Any]:
    """An operation's arguments and results nest only in lists, and PyTorch's trees would take most of a step's time."""
    return [item for part in value for item in items_in(part)] if isinstance(value, list | tuple) else [value]


def changed(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: changed(item, change) for key, item in value.items()}
    return [changed(item, change) for item in value] if isinstance(value, list | tuple) else change(value)


def real_of(dtype: Any) -> Any:
    return dtype.to_real() if dtype.is_complex else dtype


def written_by(op: Any, args: Any, kwargs: Any) -> Iterator[Array]:
    for place, argument in enumerate(op._schema.arguments):
        if argument.alias_info is not None and argument.alias_info.is_write:
            value = args[place] if place < len(args) else kwargs.get(argument.name)
            yield from (leaf for leaf in items_in(value) if isinstance(leaf, torch.Tensor))


class PlainForms(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Fused attention and LSTMs have no fp64 form, and hide their products. It also sees values leave PyTorch."""

    causal = escaped = has_lstm = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        self.escaped |= getattr(func, "__name__", "") in EXITS and args[0].is_floating_point()
        if func is torch.lstm:
            self.has_lstm = True
            with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None), torch.backends.cudnn.flags(enabled=False):
                return func(*args, **kwargs)
        if func is not torch.nn.functional.scaled_dot_product_attention:
            return func(*args, **kwargs)
        self.causal |= bool(kwargs.get("is_causal", args[5:6] == (True,)))
        with sdpa_kernel(SDPBackend.MATH):
            return func(*args, **kwargs)


class Tape(TorchDispatchMode):  # type: ignore[misc]
    def __new__(cls, copies_leaves: bool = False) -> "Tape":
        return object.__new__(UncompiledTape if TRACER in sys.modules else cls)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __init__(self, copies_leaves: bool = False) -> None:
        super().__init__()
        self.copies_leaves = copies_leaves  # they may change before it is replayed
        self.steps: list[Step] = []
        self.leaves: dict[int, Array] = {}  # the storages that no step made, as they were at first
        self.dtypes: dict[int, Any] = {}
        self.scalars: dict[float, View] = {}  # the tensors that `.item()` read, by their values
        self.whole = True  # every tensor was of a kind that can be replayed
        self.narrow_steps: set[Step] = set()  # those that have been found to have no fp64 form
        self.numbers: dict[Any, int] = {}
        self.copied: set[int] = set()
        self.forms = PlainForms()

    def record(self, call: Callable[[], Any]) -> Any:
        with self.forms, sdpa_kernel(SDPBackend.MATH), self:
            result = call()
        self.whole &= not self.forms.escaped
        return result

    def view_of(self, tensor: Array, made: bool = False) -> View:
        storage = tensor.untyped_storage()
        # A weak reference keeps the storage's identity from being given to another.
        number = self.numbers.setdefault(StorageWeakRef(storage), len(self.numbers))
        if number not in self.dtypes:
            self.dtypes[number] = real_of(tensor.dtype)
            if not made:
                self.leaves[number] = torch.empty(0, dtype=self.dtypes[number], device=tensor.device).set_(storage)
                if self.copies_leaves or storage.nbytes() <= SMALL_LEAF_BYTES:
                    self.copy_leaf(number)
        return View(
            number, tensor.dtype, tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset()), tensor.is_conj()
        )

    def shown(self, value: Any) -> Any:
        return self.view_of(value) if isinstance(value, torch.Tensor) else value

    def copy_leaf(self, number: int) -> None:
        if number in self.leaves and number not in self.copied:
            self.copied.add(number)
            self.leaves[number] = self.leaves[number].clone()

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        tensors = [leaf for leaf in items_in([args, [*kwargs.values()]]) if isinstance(leaf, torch.Tensor)]
        self.whole &= all(type(t) in PLAIN and t.layout == torch.strided and not t.is_quantized for t in tensors)
        if not self.whole or op.is_view or torch.Tag.inplace_view in op.tags:
            return op(*args, **kwargs)
        shown_args, shown_kwargs = changed([args, kwargs], self.shown)
        written = list(written_by(op, args, kwargs))
        for tensor in written:
            self.copy_leaf(self.view_of(tensor).storage)
        first_new = len(self.numbers)
        result = op(*args, **kwargs)
        if op is torch.ops.aten._local_scalar_dense.default:
            self.scalars[result] = shown_args[0]
        outputs = items_in(result)
        self.whole &= all(t.layout == torch.strided for t in outputs if isinstance(t, torch.Tensor))
        views = [self.view_of(t, True) if self.whole and isinstance(t, torch.Tensor) else None for t in outputs]
        made = [view if view is not None and view.storage >= first_new else None for view in views]
        if not any(made) and not written:
            return result
        given = [t for t, view in zip(outputs, made, strict=True) if view is not None] + written
        opaque = op.namespace not in ("aten", "prims") or torch.Tag.nondeterministic_seeded in op.tags
        # An `out=` tensor may have been resized.
        shown_kwargs = changed(kwargs, self.shown)
        reads = [leaf for leaf in items_in([shown_args, [*shown_kwargs.values()]]) if isinstance(leaf, View)]
        known = [tensor.clone() for tensor in given] if opaque else []
        self.steps.append(
            Step(op, shown_args, shown_kwargs, reads, made, [*map(self.view_of, written)], known, self.forms.causal)
        )
        return result

    def find(self, result: Array) -> View | None:
        """Where a result is on the tape. A number from `.item()` comes as a NumPy array."""
        if isinstance(result, torch.Tensor):
            return self.view_of(result)
        return self.scalars.get(result.item()) if result.shape == () else None


class UncompiledTape(Tape):
    """PyTorch hides it from `torch.compile`. To do so it would import the compiler, which takes seconds."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return True

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return super().__torch_dispatch__(op, types, args, kwargs)
