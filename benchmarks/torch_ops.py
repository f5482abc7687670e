"""Each built-in op in PyTorch's own functions: the peer for times, and the oracle for formulas."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional
from torch.optim.adamw import adamw as adamw_step


def attention(q: Any, k: Any, v: Any, causal: int) -> Any:
    return functional.scaled_dot_product_attention(q, k, v, is_causal=bool(causal), enable_gqa=True)


def linear_backward(x: Any, w: Any, dy: Any) -> Any:
    leaves = [tensor.clone().requires_grad_() for tensor in (x, w, dy[0])]
    return torch.autograd.grad(functional.linear(*leaves), leaves, dy, create_graph=dy.requires_grad)


def rope(x: Any, position: Any) -> Any:
    half = x.shape[-1] // 2
    angles = torch.outer(position, 10000 ** -(torch.arange(half, dtype=x.dtype) / half))
    turned = torch.complex(x[..., :half], x[..., half:]) * torch.polar(torch.ones_like(angles), angles)[:, None]
    return torch.cat([turned.real, turned.imag], -1)


def adamw(p: Any, g: Any, m: Any, v: Any, step: int) -> Any:
    p, m, v = p.clone(), m.clone(), v.clone()
    settings: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "lr": 1e-3, "weight_decay": 0.01, "eps": 1e-8}
    steps = [torch.tensor(step - 1, dtype=torch.float64)]
    adamw_step([p], [g], [m], [v], [], steps, differentiable=True, amsgrad=False, maximize=False, **settings)
    return p, m, v


def embedding_backward(dy: Any, ids: Any, rows: int) -> Any:
    table = torch.zeros(rows, dy.shape[1], dtype=dy.dtype, requires_grad=True)
    return torch.autograd.grad(functional.embedding(ids.long(), table), table, dy, create_graph=True)[0]


def topk_routing(logits: Any, top: int) -> Any:
    best = torch.topk(logits, top)
    return best.indices, torch.softmax(best.values, -1)


def paged_attention(q: Any, k: Any, v: Any, table: Any, length: Any) -> Any:
    keys, values = (pages[table.long()].flatten(1, 2).transpose(1, 2) for pages in (k, v))
    live = (torch.arange(keys.shape[2]) < length[:, None])[:, None, None]
    return functional.scaled_dot_product_attention(q[:, :, None], keys, values, live, enable_gqa=True)[:, :, 0]


def gated_delta(q: Any, k: Any, v: Any, g: Any, beta: Any) -> Any:
    """In the paper's form, which multiplies the state by a Householder matrix."""
    q, k = (x * torch.rsqrt(x.square().sum(-1, keepdim=True) + 1e-6) for x in (q, k))
    size = q.shape[-1]
    state, outputs = torch.zeros(q.shape[1], size, size, dtype=q.dtype), []
    for t in range(len(q)):
        written = (beta[t, :, None] * k[t])[..., None]
        erase = torch.eye(size, dtype=q.dtype) - written @ k[t, :, None]
        state = g[t].exp()[:, None, None] * erase @ state + written @ v[t, :, None]
        outputs.append((q[t, :, None] @ state)[:, 0] / size**0.5)
    return torch.stack(outputs), state


def causal_conv1d(x: Any, w: Any, bias: Any) -> Any:
    padded = functional.conv1d(x, w[:, None], bias, padding=w.shape[1] - 1, groups=len(w))
    return functional.silu(padded[..., : x.shape[-1]])


def scaled(values: Any, scales: Any, rows: int, columns: int) -> Any:
    spread = scales.repeat_interleave(rows, 0).repeat_interleave(columns, 1)
    return values * spread[: values.shape[0], : values.shape[1]]


def awq_matvec(x: Any, w: Any, zeros: Any, scales: Any) -> Any:
    packed = (w - zeros.repeat_interleave(128, 0)).unflatten(1, (-1, 8))
    return x @ scaled(packed[..., torch.tensor([0, 2, 4, 6, 1, 3, 5, 7]).argsort()].flatten(1), scales, 128, 1)


def fp8_quantize(x: Any) -> Any:
    scale = x.abs().amax(-1).clamp(min=1e-10) / 448
    return x / scale[..., None], scale


# The inputs with their axes, the outputs, and the function. It also gets the axes that SCALARS names.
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
    "rope": ({"x": "S H D", "position": "S"}, ["y"], rope),
    "scan": ({"x": "rows n"}, ["y"], lambda x: x.cumsum(-1)),
    "topk_routing": ({"logits": "rows E"}, ["ids", "weights"], topk_routing),
    "paged_attention": (
        {"q": "B H D", "k": "B*L P G D", "v": "B*L P G D", "table": "B L", "length": "B"},
        ["o"],
        paged_attention,
    ),
    "gated_delta": ({"q": "S H D", "k": "S H D", "v": "S H D", "g": "S H", "beta": "S H"}, ["o", "state"], gated_delta),
    "causal_conv1d": ({"x": "B D S", "w": "D W", "bias": "D"}, ["y"], causal_conv1d),
    "cross_entropy": (
        {"logits": "rows V", "target": "rows"},
        ["loss"],
        lambda logits, target: functional.cross_entropy(logits, target.long(), reduction="none"),
    ),
    "adamw": (dict.fromkeys("pgmv", "n"), ["p", "m", "v"], adamw),
    "embedding_backward": ({"dy": ROWS, "ids": "rows"}, ["dw"], embedding_backward),
    "fp8_gemm": (
        {"a": "M K", "b": "N K", "a_scale": "M K/128", "b_scale": "N/128 K/128"},
        ["c"],
        lambda a, b, a_scale, b_scale: scaled(a, a_scale, 1, 128) @ scaled(b, b_scale, 128, 128).T,
    ),
    "nvfp4_matvec": (
        {"w": "M K", "scales": "M K/16", "scale": "", "x": "K"},
        ["y"],
        lambda w, scales, scale, x: scale * scaled(w, scales, 1, 16) @ x,
    ),
    "awq_matvec": ({"x": "K", "w": "K N", "zeros": "K/128 N", "scales": "K/128 N"}, ["y"], awq_matvec),
    "fp8_quantize": ({"x": "rows d/128 128"}, ["q", "scale"], fp8_quantize),
}
SCALARS = {"attention": "causal", "sdpa": "causal", "adamw": "step", "embedding_backward": "V", "topk_routing": "top"}


def call(case: dict[str, Any], inputs: list[Any]) -> Any:
    """The op of one of kgauge's cases, on these tensors."""
    op = case["benchmark"]
    return OPS[op][2](*inputs, *([case["params"][SCALARS[op]]] if op in SCALARS else []))
