"""Does a tape's operations again in fp64: once for the truth, and then with noise like a kernel's roundings."""

import contextlib
import functools
import math
import random
from collections.abc import Sequence
from typing import Any

import torch

from kgauge import _operations
from kgauge._arrays import Array
from kgauge._operations import CASTS, EMPTY, NORMALISING, PRODUCTS, SATURATING, SELECTIONS, STEPS
from kgauge._scales import Level
from kgauge._tape import Step, Tape, View, changed, items_in, real_of

# A value may lie on either side of a threshold that is within this many times its noise.
DOUBT = 3
# Noise below this would be lost in fp64's own rounding, so it is made larger, and its effect smaller.
LEAST_NOISE = 2.0**-36
POOL = 1 << 22
HUGE = 1e300


@functools.cache
def unit_of(dtype: Any) -> float:
    return float(torch.finfo(dtype).eps) / 2 if dtype.is_floating_point or dtype.is_complex else 0.0


def is_fp8(dtype: Any) -> bool:
    return bool(dtype.is_floating_point and dtype.itemsize == 1)


def wide_dtype(dtype: Any) -> Any:
    return torch.complex128 if dtype.is_complex else torch.float64 if dtype.is_floating_point else dtype


@functools.cache
def signs_on(device: Any) -> Array:
    bits = torch.randint(2, (2 * POOL,), dtype=torch.int8, generator=torch.Generator().manual_seed(0), device="cpu")
    return (2 * bits - 1).to(device)


def typical(values: Array) -> Array:
    return values.nan_to_num(0, 0, 0).square().mean().sqrt()


def run_in_fp64(step: Step, args: Any, kwargs: Any) -> Any:
    """cuDNN takes seconds over a transposed convolution that PyTorch does as a product, if it has the memory."""
    if step.name == "convolution" and step.argument("transposed"):
        with contextlib.suppress(RuntimeError), torch.backends.cudnn.flags(enabled=False):
            return step.op(*args, **kwargs)
    return step.op(*args, **kwargs)


class Replay:
    """The truth."""

    def __init__(self, tape: Tape, level: Level, results: Sequence[View], host: bool = False) -> None:
        self.tape, self.level, self.results, self.host = tape, level, results, host
        self.memory: dict[int, Array] = {}
        self.scores: dict[int, Array] = {}  # what each selection chose from, by its place on the tape
        self.wanted_scores: set[int] = set()
        self.last_use = {view.storage: i for i, step in enumerate(tape.steps) for view in step.reads + step.results}

    def leaf(self, storage: int) -> Array:
        leaf = self.tape.leaves[storage]
        return leaf.to("cpu" if self.host else leaf.device).to(wide_dtype(leaf.dtype), copy=True)

    def value(self, view: View) -> Array:
        if view.storage not in self.memory:
            self.memory[view.storage] = self.leaf(view.storage)
        flat, own = self.memory[view.storage], real_of(view.dtype)
        if own != self.tape.dtypes[view.storage]:  # its bits are read as another type
            flat = flat.to(self.tape.dtypes[view.storage]).view(own).to(wide_dtype(own))
        pair = 2 if view.dtype.is_complex else 1
        reach = view.offset + 1 + sum((size - 1) * step for size, step in zip(view.shape, view.strides, strict=True))
        if view.size > 0 and pair * reach > len(flat):  # it was resized
            flat = self.memory[view.storage] = torch.cat([flat, flat.new_zeros(pair * reach - len(flat))])
        if pair == 2:
            flat = torch.view_as_complex(flat[: len(flat) // 2 * 2].view(-1, 2))
        tensor = flat.as_strided(view.shape, view.strides, flat.storage_offset() + view.offset)
        return tensor.conj() if view.conjugate else tensor

    def keep(self, view: View, tensor: Array) -> None:
        if tuple(tensor.shape) != view.shape:
            if view.size > 0 and tensor.numel() > 0:
                raise RuntimeError("a shape depends on the values, and is another in fp64")
            tensor = tensor.new_zeros(view.shape)  # a workspace
        tensor = tensor.to(wide_dtype(view.dtype))
        if tensor.stride() == view.strides and view.offset == 0 and not (tensor.is_complex() or tensor._is_view()):
            self.memory[view.storage] = tensor.new_empty(0).set_(tensor.untyped_storage())
            return
        self.memory[view.storage] = torch.empty(0, dtype=wide_dtype(real_of(view.dtype)), device=tensor.device)
        self.value(view).copy_(tensor)

    def run(self) -> list[Array]:
        kept = {view.storage for view in self.results}
        for place, step in enumerate(self.tape.steps):
            if place in self.wanted_scores:
                self.scores[place] = self.value(step.args[0]).clone()
            self.do(step, place)
            for view in step.reads + step.results:
                if self.last_use[view.storage] == place and view.storage not in kept:
                    self.memory.pop(view.storage, None)
        return [self.value(view) for view in self.results]

    def do(self, step: Step, place: int) -> None:
        self.store(step, self.compute(step, [self.value(view) for view in step.reads]))

    def store(self, step: Step, outputs: list[Array]) -> None:
        for view, tensor in zip(step.results, outputs, strict=True):
            if is_fp8(view.dtype) and step.name in CASTS and self.level.rounds_fp8:
                largest = torch.finfo(view.dtype).max
                tensor = tensor.clamp(-largest, largest).to(view.dtype).double()
            if view in step.written:
                self.value(view).copy_(tensor)
            else:
                self.keep(view, tensor)

    def compute(self, step: Step, inputs: list[Array]) -> list[Array]:
        """A value for each of the step's results."""
        known = [tensor.to("cpu" if self.host else tensor.device).to(wide_dtype(tensor.dtype)) for tensor in step.known]
        if step.name == "native_dropout" and step.argument("train") is not False:
            return [inputs[0] * known[1] / max(1 - step.args[1], LEAST_NOISE), known[1]]
        if known:
            return [tensor.clone() for tensor in known]
        if step.name == "_scaled_mm" and all(
            scale.dim() in (0, 2) and 1 in (*scale.shape, 1)[:2] for scale in inputs[2:4]
        ):
            bias = step.argument("bias")
            return [inputs[0] @ inputs[1] * inputs[2] * inputs[3] + (0 if bias is None else self.value(bias))]
        try:
            outputs = self.call(step, inputs, True)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError:
            self.tape.narrow_steps.add(step)
            outputs = self.call(step, [t.to(view.dtype) for t, view in zip(inputs, step.reads, strict=True)], False)
        # Memory that nothing on the tape writes was written behind its back.
        return [t.fill_(math.nan if t.is_floating_point() else 0) for t in outputs] if step.name in EMPTY else outputs

    def call(self, step: Step, inputs: list[Array], wide: bool) -> list[Array]:
        supply = iter(inputs)
        passed: dict[View, Array] = {}

        def given(leaf: Any) -> Any:
            if isinstance(leaf, View):
                tensor = next(supply)
                return passed.setdefault(leaf, tensor) if leaf in step.written else tensor
            if isinstance(leaf, torch.dtype) and wide:
                return wide_dtype(leaf)
            return torch.device("cpu") if self.host and isinstance(leaf, torch.device) else leaf

        args, kwargs = changed([step.args, step.kwargs], given)
        if wide and step.name in ("_softmax", "_log_softmax"):
            args = (*args[:2], False)  # half_to_float
        if wide and not inputs and "dtype" in (argument.name for argument in step.op._schema.arguments):
            kwargs["dtype"] = wide_dtype(step.results[0].dtype)
        outputs = items_in(run_in_fp64(step, args, kwargs) if wide else step.op(*args, **kwargs))
        made = [tensor for tensor, view in zip(outputs, step.made, strict=True) if view is not None]
        return made + [passed[view] for view in step.written]


class NoisyReplay(Replay):
    """Every rounding is a whole unit roundoff, up or down, which is 2.4 times a real one's root mean square."""

    def __init__(self, tape: Tape, level: Level, results: Sequence[View], host: bool, seed: int) -> None:
        super().__init__(tape, level, results, host)
        self.random = random.Random(seed)
        self.side = 1 if seed % 2 else -1  # to which values in doubt are pushed
        self.gain = max(LEAST_NOISE / min(level.unit, level.sum_unit), 1)
        floats = [leaf.dtype for leaf in tape.leaves.values() if leaf.is_floating_point() and len(leaf) > 1]
        # A product's operands may be rounded to the type of the inputs, as tensor cores need them.
        self.narrow = min(max(map(unit_of, floats), default=0.0), unit_of(torch.bfloat16))
        self.noise: dict[int, float] = {}  # of each storage, roughly, as a share of its values
        self.fits = {n for n, leaf in tape.leaves.items() if not 0 < unit_of(leaf.dtype) < self.narrow}
        self.terms: set[int] = set()  # products of values that do not fit that type
        self.last_read = {view.storage: i for i, step in enumerate(tape.steps) for view in step.reads}
        self.unrounded: set[int] = set()  # results whose last rounding the comparison allows for

    def signs(self, like: Array) -> Array:
        pool, count = signs_on(like.device), like.numel()
        starts = [self.random.randrange(POOL) for _ in range(0, max(count, 1), POOL)]
        parts = [pool[start : start + min(count, POOL)] for start in starts]
        return (parts[0] if len(parts) == 1 else torch.cat(parts)[:count]).view(like.shape)

    def shaken(self, tensor: Array, share: float, size: Array | float | None = None) -> Array:
        """With noise of this share of each element, or of `size`."""
        if share == 0 or not (tensor.is_floating_point() or tensor.is_complex()):
            return tensor
        if tensor.is_complex():
            pairs = torch.view_as_real(tensor.resolve_conj())
            return torch.view_as_complex(self.shaken(pairs.contiguous(), share, tensor.abs()[..., None]))
        sizes = tensor.clamp(-HUGE, HUGE) if size is None else torch.as_tensor(size, device=tensor.device)
        return torch.addcmul(tensor, sizes, self.signs(tensor), value=share * self.gain)

    def leaf(self, storage: int) -> Array:
        # On added values, the noise of rounding the inputs shows where the reference is ill conditioned.
        share = self.narrow if self.level.added and self.tape.leaves[storage].is_floating_point() else 0
        self.noise[storage] = share
        return self.shaken(super().leaf(storage), share)

    def pushed(self, tensor: Array, noise: float) -> Array:
        """A tie is in doubt even where there is no noise."""
        share = DOUBT * noise * self.gain
        sizes = tensor.clamp(-HUGE, HUGE).abs()
        return tensor + self.side * ((share + LEAST_NOISE) * sizes + share * typical(tensor))

    def disturb_inputs(self, step: Step, inputs: list[Array], chain_noise: float, inherited: float) -> list[Array]:
        name, level = step.name, self.level
        source = len(inputs) - 1 if name == "copy" else 0
        if not inputs or not inputs[source].is_floating_point() and _operations.is_exact(step):
            return inputs
        if name in CASTS and is_fp8(step.results[0].dtype) and level.rounds_fp8:
            inputs[source] = inputs[source] * (1 + self.side * (DOUBT * inherited * self.gain + self.level.unit))
        elif name in STEPS or (name in CASTS and not step.results[0].is_real):
            if inputs[source].is_floating_point() and (inherited > 0 or name == "round"):
                inputs[source] = self.pushed(inputs[source], inherited)
        elif name == "relu" and inherited > 0:  # its gradient is a step
            pushed = self.pushed(inputs[0], inherited)
            inputs[0] = torch.where((pushed > 0) != (inputs[0] > 0), pushed, inputs[0])
        elif name in PRODUCTS or (name in ("sum", "mean") and step.reads[0].storage in self.terms):
            loose = level.operand_unit
            if level.as_written and inputs[0].is_cuda and step.reads[0].dtype == torch.float32 and name in PRODUCTS:
                backend = (
                    torch.backends.cudnn if "conv" in name or self.tape.forms.has_lstm else torch.backends.cuda.matmul
                )
                loose = max(loose, unit_of(torch.float16) if backend.allow_tf32 else 0)
            shares = [max(loose, 0 if view.storage in self.fits else self.narrow) for view in step.reads]
            return [self.shaken(t, math.hypot(share, chain_noise)) for t, share in zip(inputs, shares, strict=True)]
        elif not _operations.is_exact(step) and name not in SELECTIONS | {"mul", "div", "eq", "ne"}:
            scales = any(word in name for word in NORMALISING) and "backward" not in name
            return [self.shaken(tensor, level.unit + (0 if scales else chain_noise)) for tensor in inputs]
        return inputs

    def rounding_of(self, step: Step, view: View, place: int) -> float:
        """What the step's own result may be off by."""
        exact = _operations.is_exact(step)
        narrows = not exact or (step.name in CASTS and unit_of(view.dtype) > unit_of(step.reads[-1].dtype))
        is_last = view.storage in self.unrounded and self.last_read.get(view.storage, -1) <= place
        written = self.level.as_written and narrows and not is_last and not is_fp8(view.dtype)
        return max(0 if exact else self.level.unit, unit_of(view.dtype) if written else 0)

    def do(self, step: Step, place: int) -> None:
        inputs = [self.value(view) for view in step.reads]
        chain = _operations.chain_of(step)
        chain_noise = self.level.noise_of_sum(chain, step.name in PRODUCTS) if chain > 1 else 0
        inherited = max((self.noise.get(view.storage, 0) for view in step.reads), default=0)
        outputs = self.compute(step, self.disturb_inputs(step, list(inputs), chain_noise, inherited))
        if step.name == "_softmax_backward_data":
            # A fused kernel takes the row's sum from its rounded output.
            size = inputs[0].square().mean(step.args[2], keepdim=True).sqrt()
            outputs[0] = outputs[0] + inputs[1] * (self.shaken(size, self.narrow) - size)
        is_opaque = step in self.tape.narrow_steps or step.op.namespace != "aten"
        is_opaque |= bool(step.known) and ("rnn" in step.name or "attention" in step.name)  # random for their dropout
        fit = all(view.storage in self.fits for view in step.reads if view.is_real)
        # A scale may be applied after a product instead.
        scaled = not self.level.as_written and step.name in ("mul", "div") and sum(v.size > 1 for v in step.reads) == 1
        for i, view in enumerate(step.results):
            own = math.hypot(self.rounding_of(step, view, place), chain_noise) if view.is_real else 0
            outputs[i] = self.shaken(outputs[i], own)
            if is_opaque and view.dtype.is_floating_point:
                own = max(unit_of(view.dtype), self.level.noise_of_sum(max(view.shape, default=1)))
                outputs[i] = self.shaken(outputs[i], own, outputs[i].abs() + typical(outputs[i]))
            elif step.name in SATURATING:
                outputs[i] = self.shaken(outputs[i], self.level.unit, 1.0)
            operand = self.narrow if step.name in PRODUCTS and not fit else 0
            self.noise[view.storage] = math.hypot(inherited, own, operand) if view.is_real else 0
            (self.terms.add if step.name == "mul" and not fit else self.terms.discard)(view.storage)
            keeps_fit = fit and (scaled or _operations.is_exact(step))
            (self.fits.add if keeps_fit else self.fits.discard)(view.storage)
        self.store(step, outputs)
