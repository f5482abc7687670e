"""Each built-in op in PyTorch's own functions: the peer for times, and the oracle for formulas."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional


def attention(q: Any, k: Any, v: Any, causal: int) -> Any:
    return functional.scaled_dot_product_attention(q, k, v, is_causal=bool(causal), enable_gqa=True)


def linear_backward(x: Any, w: Any, dy: Any) -> Any:
    leaves = [tensor.clone().requires_grad_() for tensor in (x, w, dy[0])]
    return torch.autograd.grad(functional.linear(*leaves), leaves, dy)


# The inputs with their axes, the outputs, and the function. It gets `causal` too if the op has that axis.
Op = tuple[dict[str, str], list[str], Callable[..., Any]]
ROWS = "rows d"
SQUARES = {"a": "n n", "b": "n n"}
HEADS = {"q": "B H S D", "k": "B G S D", "v": "B G S D"}
OPS: dict[str, Op] = {
    "relu": ({"x": "n n"}, ["y"], torch.relu),
    "gemm": ({"a": "M K", "b": "K N"}, ["c"], torch.matmul),
    "rmsnorm": ({"x": ROWS, "w": "d"}, ["y"], lambda x, w: functional.rms_norm(x, w.shape, w, 1e-6)),
    "layernorm": ({"x": ROWS, "w": "d", "b": "d"}, ["y"], lambda x, w, b: functional.layer_norm(x, w.shape, w, b)),
    "softmax": ({"x": ROWS}, ["y"], lambda x: torch.softmax(x, -1)),
    "silu": ({"x": ROWS}, ["y"], functional.silu),
    "silu_mul": ({"gate": ROWS, "up": ROWS}, ["y"], lambda gate, up: functional.silu(gate) * up),
    "geglu": ({"gate": ROWS, "up": ROWS}, ["y"], lambda gate, up: functional.gelu(gate, approximate="tanh") * up),
    "matvec": ({"x": "K", "w": "K N"}, ["y"], torch.matmul),
    "attention": (HEADS, ["o"], attention),
    "dequantize": ({"w": "M K"}, ["y"], torch.clone),
    "quant_matvec": ({"w": "M K", "x": "K"}, ["y"], torch.mv),
    "matmul": (SQUARES, ["c"], torch.matmul),
    "mm": (SQUARES, ["c"], torch.mm),
    "addmm": ({"addend": "n n", **SQUARES}, ["c"], torch.addmm),
    "bmm": ({"a": "B M K", "b": "B K N"}, ["c"], torch.bmm),
    "mixed_rank": ({"a": "B S D", "b": "D N"}, ["c"], torch.matmul),
    "linear": ({"x": "B K", "w": "N K", "b": "N"}, ["y"], functional.linear),
    "linear_backward": ({"x": "B K", "w": "N K", "dy": "B N"}, ["dx", "dw", "db"], linear_backward),
    "sdpa": (HEADS, ["o"], attention),
}


def call(case: dict[str, Any], inputs: list[Any]) -> Any:
    """The op of one of kgauge's cases, on these tensors."""
    more = [case["params"]["causal"]] if "causal" in case["params"] else []
    return OPS[case["benchmark"]][2](*inputs, *more)
