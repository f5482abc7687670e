"""Turns a PyTorch forward pass into a forward and a backward pass."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kgauge._arguments import Named, weights_of
from kgauge._arrays import Array, is_float, is_torch, leaves, mapped, named_arrays, native
from kgauge._core import Error
from kgauge._errors import runs_kernel


def differentiable(args: Any) -> Any:
    """With gradients wanted for every float tensor, unless the user has chosen some."""
    tensors = [leaf for leaf in leaves(args) if is_torch(leaf) and is_float(native(leaf))]
    if not tensors:
        raise Error("backward=True needs a PyTorch float tensor among the arguments; pass the inputs as arguments")
    if any(tensor.requires_grad for tensor in tensors):
        return args
    marked = {id(tensor): tensor.detach().requires_grad_() for tensor in tensors}
    return mapped(args, lambda leaf: marked.get(id(leaf), leaf))


def in_order(returned: Any) -> list[tuple[str, Array]]:
    """A dict's results go by their keys, so that each gets the same cotangent on both sides."""
    results = named_arrays(returned)
    return sorted(results, key=lambda pair: pair[0]) if isinstance(returned, Mapping) else results


@runs_kernel
def cotangents_for(forward: Callable[[], Any], seed: int) -> list[Array]:
    """Random, and the same on every device."""
    torch = sys.modules["torch"]
    random = torch.Generator().manual_seed(seed)
    with torch.enable_grad():
        outputs = [output for _, output in in_order(forward()) if getattr(output, "requires_grad", False)]
    if not outputs:
        raise Error("no result has a gradient; define a backward pass, or leave out backward=True")
    return [torch.randn(output.shape, generator=random).to(output.device, output.dtype) for output in outputs]


class WithBackward:
    """Gives the results and then the gradients. The cotangents come as a keyword, so that they rotate with the rest."""

    def __init__(self, forward: Callable[..., Any], names: Sequence[str]) -> None:
        self.fn, self.names = forward, names
        self.weights = weights_of(forward)

    @runs_kernel
    def __call__(self, *args: Any, cotangent: Sequence[Array], **kwargs: Any) -> Named:
        torch = sys.modules["torch"]
        inputs: dict[int, tuple[str, Array]] = {}
        for name, value in (*zip(self.names, args, strict=False), *kwargs.items()):
            for i, leaf in enumerate(leaf for leaf in leaves(value) if getattr(leaf, "requires_grad", False)):
                inputs.setdefault(id(leaf), (name if leaf is value else f"{name}_{i}", leaf))
        with torch.enable_grad():
            results = in_order(self.fn(*args, **kwargs))
        outputs = [result for _, result in results if getattr(result, "requires_grad", False)]
        sources = [leaf for _, leaf in inputs.values()] + [*self.weights.values()]
        gradients = torch.autograd.grad(outputs, sources, cotangent, allow_unused=True)
        named = Named({name: result.detach() if is_torch(result) else result for name, result in results})
        for (name, leaf), gradient in zip(inputs.values(), gradients, strict=False):
            named[f"{name}.grad"] = torch.zeros_like(leaf) if gradient is None else gradient
        for name, gradient in zip(self.weights, gradients[len(inputs) :], strict=True):
            if gradient is not None:
                named[f"{name}.grad" if f"{name}.grad" not in named else f"self.{name}.grad"] = gradient
        return named
