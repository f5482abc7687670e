"""A Triton kernel, for the benchmark of the Python package."""

from typing import Any

import kgauge
import torch
import triton
import triton.language as tl


# Triton gives annotations a meaning of its own.
def softmax_rows(x, y, d, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * d + columns
    values = tl.load(x + at, mask=columns < d, other=-float("inf")).to(tl.float32)
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(y + at, powers / tl.sum(powers, 0), mask=columns < d)


CONFIGS = [triton.Config({}, num_warps=warps) for warps in (2, 4, 8)]
TUNED = triton.autotune(CONFIGS, key=["d"], do_bench=kgauge.do_bench)(triton.jit(softmax_rows))


def softmax_into(x: Any, y: Any) -> None:
    TUNED[(x.shape[0],)](x, y, x.shape[1], BLOCK=triton.next_power_of_2(x.shape[1]))


def softmax(x: Any) -> Any:
    y = torch.empty_like(x)
    softmax_into(x, y)
    return y
