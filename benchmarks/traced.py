"""Measures what a PyTorch reference costs on a CUDA GPU, in time and in memory.

Usage: python3 benchmarks/traced.py
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import kgauge
import torch
from figures import Figure, report
from torch.nn import functional

REPEATS = 5


def bench_s(fn: Callable[..., Any], *args: Any) -> float:
    start = time.perf_counter()
    result = kgauge.bench(fn, *args, reference=fn)
    if not result.ok:
        sys.exit(str(result))
    return time.perf_counter() - start


def typical_calls() -> Iterator[Figure]:
    x, w = torch.randn(2, 4096, 4096, device="cuda").bfloat16()
    qkv = torch.randn(3, 2, 8, 1024, 64, device="cuda").bfloat16()
    calls = {
        "softmax of 4096², bf16": (lambda x: x.softmax(-1), x),
        "RMS norm of 4096², bf16": (lambda x, w: functional.rms_norm(x, w.shape, w), x, w[0].clone()),
        "product of 4096³, bf16": (torch.matmul, x, w),
        "attention of 2 × 8 × 1024 × 64, bf16": (functional.scaled_dot_product_attention, *qkv),
    }
    for name, (fn, *args) in calls.items():
        bench_s(fn, *args)
        yield Figure(f"bench, {name}, s", [bench_s(fn, *args) for _ in range(REPEATS)], 0.5)


def large_gelu() -> Iterator[Figure]:
    x = torch.rand(4096, 393216, device="cuda")
    torch.cuda.empty_cache()
    free = [torch.cuda.mem_get_info()[0]]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            free.append(torch.cuda.mem_get_info()[0])

    threading.Thread(target=watch, daemon=True).start()
    yield Figure("bench, GELU of 6 GiB, s", [bench_s(functional.gelu, x)])
    done.set()
    yield Figure("its memory, in times that of its input and output", [(free[0] - min(free)) / (2 * x.nbytes)], 6)


if __name__ == "__main__":
    sys.exit(max(report(typical_calls()), report(large_gelu())))
