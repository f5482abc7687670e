"""Turns a PyTorch forward pass into a forward and a backward pass."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from kgauge._arrays import Array, arrays_in, is_float, is_torch, leaves, mapped
from kgauge._core import Error


def differentiable(args: Any) -> Any:
    """With gradients wanted for every float tensor, unless the user has chosen some."""
    tensors = [leaf for leaf in leaves(args) if is_torch(leaf) and is_float(leaf)]
    if not tensors:
        raise Error("backward=True needs a PyTorch float tensor among the arguments; pass the inputs as arguments")
    if any(tensor.requires_grad for tensor in tensors):
        return args
    marked = {id(tensor): tensor.detach().requires_grad_() for tensor in tensors}
    return mapped(args, lambda leaf: marked.get(id(leaf), leaf))


def cotangents_for(forward: Callable[[], Any], seed: int) -> list[Array]:
    """Random, and the same on every device."""
    torch = sys.modules["torch"]
    random = torch.Generator().manual_seed(seed)
    with torch.enable_grad():
        outputs = [output for output in arrays_in(forward()) if getattr(output, "requires_grad", False)]
    if not outputs:
        raise Error("no result has a gradient; define a backward pass, or leave out backward=True")
    return [torch.randn(output.shape, generator=random).to(output.device, output.dtype) for output in outputs]


class WithBackward:
    """Gives the results and then the gradients. The cotangents come as a keyword, so that they rotate with the rest."""

    def __init__(self, forward: Callable[..., Any]) -> None:
        self.fn = forward

    def __call__(self, *args: Any, cotangent: Sequence[Array], **kwargs: Any) -> list[Array]:
        torch = sys.modules["torch"]
        inputs = [*{id(a): a for a in leaves([args, kwargs]) if getattr(a, "requires_grad", False)}.values()]
        with torch.enable_grad():
            results = arrays_in(self.fn(*args, **kwargs))
        outputs = [result for result in results if getattr(result, "requires_grad", False)]
        weights = [w for w in getattr(self.fn, "parameters", list)() if w.requires_grad]
        gradients = torch.autograd.grad(outputs, inputs + weights, cotangent, allow_unused=True)
        kept = [torch.zeros_like(a) if g is None else g for a, g in zip(inputs, gradients, strict=False)]
        return [*(result.detach() for result in results), *kept]
