"""One workload of a `kernels.benchmark.Benchmark` class, as Subjects for its kernel and for its reference."""

import contextlib
import hashlib
import random
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
import torch

from kgauge import _arrays
from kgauge._arrays import Array, arrays_in, extent_of, is_plain, is_torch, leaves, moved
from kgauge._catalogue import Workload
from kgauge._core import Error, Place, Region
from kgauge._errors import Wrong, described, runs_kernel
from kgauge._reference import Reference
from kgauge._subject import Subject, tensor_like
from kgauge._tape import Tape

# One buffer's address can move a time by 4%, so from a cold cache each side's output goes round this many blocks.
BLOCKS = 8
MOST_BLOCK_BYTES = 1 << 30
EMPTY = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}


class NotingEmpty(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Poisons what setup allocates without a value, which may otherwise hold an earlier workload's answer."""

    def __init__(self) -> None:
        super().__init__()
        self.made: list[Array] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", "") in EMPTY and is_plain(result) and result.device.type != "meta":
            memory_of(result).fill_(0xFF)
            self.made.append(result)
        return result

    def is_untouched(self, tensor: Array) -> bool:
        return any(tensor is made for made in self.made) and bool((memory_of(tensor) == 0xFF).all())


def memory_of(tensor: Array) -> Array:
    return _arrays.bytes_in(extent_of(tensor)[0])


@dataclass(kw_only=True)
class ClassWorkload(Workload):
    owner: Any
    part: str


class Instance:
    """The class, set up for one workload and called once, as `kernels benchmark` would have it."""

    def __init__(self, workload: ClassWorkload, kernel: Any, device: str, seed: int, cold: bool) -> None:
        self.object = it = workload.owner()
        it.kernel, it.device = kernel, device
        seed = seed if it.seed is None else it.seed
        torch.manual_seed(seed)
        random.seed(seed)
        numpy.random.seed(seed % 2**32)
        with NotingEmpty() as noted:
            getattr(it, f"setup_{workload.part}", it.setup)()
        self.run = getattr(it, f"benchmark_{workload.part}")
        self.verify_name = f"verify_{workload.part}"
        self.verify: Any = getattr(it, self.verify_name, None)
        self.attributes = dict(vars(it))
        self.held = [*{id(t): t for t in leaves(self.attributes) if is_torch(t) and is_plain(t)}.values()]
        self.blank = [tensor for tensor in self.held if noted.is_untouched(tensor)]
        self.cold = cold
        self.changed: list[tuple[Array, Array]] = []  # memory that a call writes, and its bytes before
        self.rebound: list[str] = []
        self.verify_sets_out = self.is_restored = False

    @runs_kernel
    def call_first(self) -> None:
        it = self.object
        kept = [(memory_of(t), memory_of(t).clone()) for t in self.held if all(t is not b for b in self.blank)]
        self.run()
        self.changed = [(memory, before) for memory, before in kept if not torch.equal(memory, before)]
        self.rebound = [
            key for key, value in self.attributes.items() if key != "out" and vars(it).get(key) is not value
        ]
        self.allocates = it.out is not self.attributes.get("out")
        size = sum(map(_arrays.size_bytes, arrays_in(it.out)))
        self.blocks = max(min(BLOCKS, MOST_BLOCK_BYTES // max(size, 1)), 1) if self.cold else 1

    def restore(self) -> None:
        self.is_restored = True
        for memory, before in self.changed:
            memory.copy_(before)
        for key in [*self.rebound, "out"]:
            setattr(self.object, key, self.attributes.get(key))

    def poison(self, byte: int) -> None:
        for tensor in self.blank:
            memory_of(tensor).fill_(byte)

    def spare_outputs(self) -> list[Array]:
        """Other blocks for a preallocated `self.out`, if the workload writes to whichever it finds there."""
        out: Array = self.attributes.get("out")
        if self.allocates or self.blocks == 1 or all(out is not tensor for tensor in self.blank):
            return []
        spares = [
            torch.empty_strided(out.shape, out.stride(), dtype=out.dtype, device=out.device) for _ in range(self.blocks)
        ]
        self.restore()
        self.poison(0xFF)
        self.object.out = spares[0]
        self.run()
        self.restore()
        return spares if bool((memory_of(out) == 0xFF).all()) else []


class Side(Subject):
    """The kernel or the reference. Each is a closure, is timed after a flush, and has its outputs checked."""

    def plan(self, instance: Instance, results: Sequence[Array], reference: Reference | None, count: int) -> None:
        """The first `count` results are checked."""
        self.instance, self.callable_reference = instance, reference
        self.rotate = self.new_values = self.counted = False
        self.stateful = bool(instance.changed or instance.rebound)
        shapes = repr([(tensor.dtype, tensor.shape) for tensor in instance.held])
        self.problem = int.from_bytes(hashlib.sha256(shapes.encode()).digest()[:7], "big") + 1
        checked = results[:count]
        self.tensors = [tensor_like(f"out{i or ''}", array, output=True) for i, array in enumerate(checked)]
        self.blanks = [_arrays.Blank(array) for array in checked]
        self.regions: Sequence[Region] = []
        self.held: deque[Any] = deque(maxlen=instance.blocks - 1)
        self.result: Any = None

    def bind(self, regions: Sequence[Region]) -> Callable[[], object]:
        self.regions = regions
        return self.call

    def call(self) -> None:
        raise NotImplementedError

    def before_check(self, poison: int | None) -> None:
        self.instance.restore()
        self.held.clear()
        self.result = None
        if poison is not None:
            self.instance.poison(poison)
            for blank in self.blanks:
                _arrays.poison_free_memory(blank, poison)

    def gather(self) -> None:
        self.store_results(arrays_in(self.result), self.regions)


class KernelSide(Side):
    spares: deque[Array]

    @runs_kernel
    def call(self) -> None:
        self.result = None
        if self.instance.allocates:
            self.instance.object.out = self.instance.attributes.get("out")
        self.instance.run()
        self.result, self.instance.is_restored = self.instance.object.out, False

    def gather(self) -> None:
        if self.instance.verify_sets_out:
            if self.instance.is_restored:  # for the reference's turn
                self.call()
            self.instance.verify()
            self.result = self.instance.object.out
        super().gather()

    def before_sample(self) -> None:
        self.instance.restore()
        if self.instance.allocates:
            self.held.append(self.result)
        elif self.spares:
            self.spares.rotate()
            self.instance.object.out = self.spares[0]


class ReferenceSide(Side):
    @runs_kernel
    def call(self) -> None:
        self.result = None
        self.result = self.instance.verify()

    def before_sample(self) -> None:
        self.instance.restore()
        self.held.append(self.result)


def expectation(instance: Instance, side: Side) -> tuple[Reference | None, list[Array]]:
    """`verify_X` after the first call, and what it gives, in the shapes of `self.out`."""
    if instance.verify is None:
        side.unverified = f"there is no {instance.verify_name}"
        return None, []
    before = instance.object.out
    longest_sum = max([1, *(size for tensor in instance.held for size in tensor.shape)])
    # What it reads may be the kernel's own work, so it is evaluated from this one run.
    reference = Reference(lambda flats, wide: working, side.note, has_f64=False, longest_sum=longest_sum)
    try:
        reference.tape = Tape(copies_leaves=True)
        working = arrays_in(reference.tape.record(instance.verify))
    except Exception as error:
        raise Error(f"the reference failed: {described(error)}") from error
    instance.verify_sets_out = instance.object.out is not before
    results = arrays_in(instance.object.out)
    if not working:
        raise Error(f"{instance.verify_name} returns no tensor; return the expected one")
    if len(results) < len(working):
        raise Wrong(
            f"self.out holds {len(results)} tensors, and {instance.verify_name} gives {len(working)}; set self.out"
        )
    if any(map(_arrays.is_same, results, working)):
        side.unverified = f"{instance.verify_name} returns self.out itself, which checks nothing"
        return None, []
    with contextlib.suppress(RuntimeError):
        working = [torch.as_tensor(a).detach().expand(r.shape) for a, r in zip(working, results, strict=False)]
    reference.traceable = reference.tape.whole
    return reference, working


def subjects_of(workload: ClassWorkload, kernels: list[str], instance: Instance, place: Place) -> list[Subject]:
    kernel = KernelSide(workload.name, "kernel", workload.file, workload.line, place)
    reference = ReferenceSide(workload.name, "reference", workload.file, workload.line, place)
    known, expected = None, list[Array]()
    if "kernel" in kernels:
        instance.call_first()
        known, expected = expectation(instance, kernel)
        kernel.plan(instance, arrays_in(instance.object.out), known, len(expected))
        kernel.meet_results(expected)
        kernel.spares = deque(instance.spare_outputs())
        instance.blocks = instance.blocks if instance.allocates or kernel.spares else 1
    else:
        instance.blocks = BLOCKS if instance.cold else 1
    if "reference" in kernels:
        try:
            instance.restore()
            first = [moved(array) for array in arrays_in(instance.verify())]
            fits = not kernel.stateful and [a.shape for a in expected] == [a.shape for a in first]
            reference.plan(instance, first, known if fits else None, len(first) if fits else 0)
            reference.unverified = "it is the reference"
        except Exception as error:
            reference.failure = Error(f"the reference failed: {described(error)}")
    return [side for side in (kernel, reference) if side.kernel in kernels]
