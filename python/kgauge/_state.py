"""The state that a call can change beside its arguments: modules and random generators."""

import random
import sys
from collections.abc import Sequence
from typing import Any

import numpy

from kgauge._arguments import held_by
from kgauge._arrays import Array, bytes_in, gpu_memory_bytes, size_bytes

# Weights that take more of a GPU's memory are kept on the host, and compared by their checksums.
MOST_DEVICE_SHARE, ALWAYS_ON_DEVICE_BYTES = 1 / 8, 1 << 30
# A prime, so that the rows of a checksum do not line up with a tensor's.
ROW_BYTES = 65521


def checksums_of(tensor: Array) -> Array:
    """Of its bytes, by rows and by columns, so that values which only change places show too."""
    torch = sys.modules["torch"]
    flat = bytes_in(tensor.detach().contiguous().view(-1))
    rows = flat[: len(flat) // ROW_BYTES * ROW_BYTES].view(-1, ROW_BYTES)
    return torch.cat([*(rows.sum(dim, dtype=torch.uint8) for dim in (0, 1)), flat[rows.numel() :]])


def generators() -> list[Any]:
    torch = sys.modules.get("torch")
    states: list[Any] = [random.getstate(), numpy.random.get_state()]
    if torch is not None:
        states += [torch.get_rng_state(), torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None]
    return states


class State:
    """As it was found."""

    def __init__(self, owners: Sequence[object]) -> None:
        held = [item for owner in owners for item in held_by(owner) if hasattr(item, "named_parameters")]
        self.modules = [*{id(part): part for module in held for part in module.modules()}.values()]
        self.buffers = [dict(module._buffers) for module in self.modules]
        tensors = [t for m in self.modules for t in (*m._parameters.values(), *m._buffers.values()) if t is not None]
        room_bytes = max(MOST_DEVICE_SHARE * gpu_memory_bytes(tensors), ALWAYS_ON_DEVICE_BYTES)
        device = "cpu" if sum(map(size_bytes, tensors)) > room_bytes else None
        self.values: list[tuple[Array, Array]] = [(t, t.detach().to(device or t.device, copy=True)) for t in tensors]
        self.mark_of = checksums_of if device else lambda tensor: tensor.detach()
        self.marks = [self.mark_of(now if device else then) for now, then in self.values]
        weights = [item for owner in owners for item in held_by(owner) if getattr(item, "requires_grad", False)]
        self.gradients = [(t, t.grad) for t in (*tensors, *weights) if t.is_leaf]
        self.generators = generators()
        for tensor, _ in self.gradients:
            tensor.grad = None

    def has_drawn(self) -> bool:
        def plain(states: list[Any]) -> list[Any]:
            return [
                states[0],
                states[1][1].tobytes(),
                states[1][2],
                *(s is not None and bytes(s.numpy()) for s in states[2:]),
            ]

        # A generator that has only just started is not known to have been used.
        return any(
            old is not False and old != new
            for old, new in zip(plain(self.generators), plain(generators()), strict=False)
        )

    def restore(self) -> bool:
        """Returns whether a module had changed."""
        random.setstate(self.generators[0])
        numpy.random.set_state(self.generators[1])
        if len(self.generators) > 2:
            sys.modules["torch"].set_rng_state(self.generators[2])
            if self.generators[3] is not None:
                sys.modules["torch"].cuda.set_rng_state(self.generators[3])
        for module, buffers in zip(self.modules, self.buffers, strict=True):
            module._buffers.update(buffers)
        # Apart, so that a GPU is waited for once, and not for each of a model's hundreds of tensors.
        answers = [
            (self.mark_of(now).to(m.device) != m).any() for (now, _), m in zip(self.values, self.marks, strict=True)
        ]
        changed = [pair for pair, differs in zip(self.values, answers, strict=True) if differs]
        for now, then in changed:
            now.data.copy_(then)
        return bool(changed)

    def close(self) -> None:
        self.restore()
        for tensor, gradient in self.gradients:
            tensor.grad = gradient
