"""The `random` inputs of a trace's workloads.

SOL-ExecBench's problems rest on what a tensor's name says of its values, so these keep to the same domains. Where it
has ones and zeros, for a norm's weight and bias, these are random too: a kernel that ignored them would pass.
"""

import math
import re
import sys
from collections.abc import Sequence
from typing import Any

from kgauge._arrays import Array

# The limits of a uniform fill.
DECAYS = {"A": (-1, -0.001), "A_log": (-5, -1), "g": (-5, 0), "A_cumsum": (-0.1, 0)}
MASKS = ("attention_mask", "aspect_ratio_mask", "drop_mask", "text_mask", "x_mask")
BINARY = r"binary|\{0, 1\}|0 or 1|1\.0 for valid|0\.0 for masked"


def torch_dtype(name: str) -> Any:
    return getattr(sys.modules["torch"], {"float4_e2m1": "float4_e2m1fn_x2"}.get(name, name))


def floats_named(name: str, description: str, shape: Sequence[int], dtype: Any, device: str) -> Array:
    torch = sys.modules["torch"]
    normal = torch.randn(shape, device=device)
    is_square = len(shape) >= 2 and shape[-1] == shape[-2]
    is_causal = "attention mask" in description and "causal" in description
    if re.search(r"norm\d*_(weight|bias)$", name):
        return normal / 4 + name.endswith("weight")
    if is_square and (name in ("attention_mask", "causal_mask") or is_causal):
        return torch.full_like(normal, torch.finfo(dtype).min, dtype=dtype).triu(1)
    if name in MASKS or (name.endswith("_mask") and re.search(BINARY, description)):
        return normal > 0
    if wave := re.fullmatch(r"(cos|sin)(?:_cached)?|rope_(cos|sin)", name):
        return getattr(torch, wave[1] or wave[2])(normal)
    if re.search(r"(^|_)(r?std|var|variance)\d*$", name):
        return normal.abs() + 0.1
    if name in DECAYS:
        uniform = normal.uniform_(*DECAYS[name])
        return uniform.cumsum(-1) if name == "A_cumsum" else uniform
    is_softmax = "softmax" in description and "output" in description
    if name in ("attn_weights", "attention_weights", "routing_weights", "probs") or is_softmax:
        return normal.softmax(-1)
    if len(shape) >= 2 and re.search(r"(^weight|_weights?|_projs?|_weight_matrix)\d*$", name):
        return normal / math.sqrt(max(shape[-1], 1))
    return normal


def random_input(name: str, description: str, shape: Sequence[int], dtype_name: str, device: str) -> Array:
    torch, dtype = sys.modules["torch"], torch_dtype(dtype_name)
    if dtype_name.startswith("float4"):
        return torch.randint(256, (*shape[:-1], shape[-1] // 2), dtype=torch.uint8, device=device).view(dtype)
    if dtype_name.startswith("float8"):
        return torch.randn(shape, device=device).clamp(-2, 2).to(dtype)
    if dtype.is_floating_point:
        return floats_named(name, description.lower(), shape, dtype, device).to(dtype)
    least, beyond = {"bool": (0, 2), "int8": (-128, 128), "uint8": (0, 256)}.get(dtype_name, (-1024, 1024))
    return torch.randint(least, beyond, shape, device=device).to(dtype)
