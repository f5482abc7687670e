"""Measures a CUDA GPU's ceilings, and the built-in kernels against them, against cuBLAS and against PyTorch.

Usage: python3 benchmarks/suites.py build/kgauge

PyTorch is timed as kgauge times: by CUPTI's kernel records, going round copies that are twice the cache apart. The
gaps between its kernels are left out, which can only favour it.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import chain
from typing import Any

import torch
from figures import Figure, report
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch_ops import OPS, call

Case = dict[str, Any]
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
LARGE_BYTES = 128e6
POOL = 8
# The suite's own, of 64 MB, and one of 500.
PAGED_SHAPES = "32,32,8,64,16,128,128,32,8,128,16,128"
# Some streams are within 1% of PyTorch's, so both sides get more samples than ±0.5% takes. Products get a short burst.
STREAM_SAMPLES, BURST_SAMPLES = 64, 5


def kgauge(*arguments: str) -> Any:
    command = [sys.argv[1], *arguments, "--device", "cuda", "--json", "-"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def timed_cases(*arguments: str) -> list[Case]:
    return [case for case in kgauge("run", *arguments)["cases"] if case["time_us"]]


def torch_us(case: Case, samples: int = BURST_SAMPLES) -> float:
    calls = POOL * (samples + 1)
    params = case["params"]
    shapes = [[params[axis] for axis in axes.split()] for axes in OPS[case["benchmark"]][0].values()]
    count = math.ceil(2 * torch.cuda.get_device_properties(0).L2_cache_size / case["bytes"]) + 1
    copies = [[torch.randn(shape, device="cuda", dtype=DTYPES[params["T"]]) for shape in shapes] for _ in range(count)]
    # Keeping the outputs makes the allocator go round copies too.
    outputs = [call(case, inputs) for inputs in copies]
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA], acc_events=True) as profile:
        for i in range(calls):
            outputs[i % count] = call(case, copies[i % count])
        torch.cuda.synchronize()
    events = [e for e in profile.profiler.kineto_results.events() if e.device_type() == torch.autograd.DeviceType.CUDA]
    times_ns = [event.duration_ns() for event in sorted(events, key=lambda event: event.start_ns())]
    each = len(times_ns) * POOL // calls
    if each == 0 or len(times_ns) % calls != 0:
        sys.exit(f"the profiler lost records of {case['id']}")
    return (
        float(statistics.median(sum(times_ns[at : at + each]) for at in range(each, len(times_ns), each))) / POOL / 1e3
    )


def title(case: Case) -> str:
    return f"{case['benchmark']} {case['id'].split('/')[2]}"


def ceilings() -> Iterator[Figure]:
    start = time.perf_counter()
    found = kgauge("roofline")["ceilings"][0]
    yield Figure("all probes on an empty cache, start-up included, s", [time.perf_counter() - start], 5)
    yield Figure("DRAM, GB/s", [found["dram_gbps"]], least=3150)
    for name in ("write_gbps", "copy_gbps", "cache_gbps", "launch_us"):
        yield Figure(name, [found[name]])
    for unit, gflops in found["gflops"].items():
        yield Figure(f"{unit}, TFLOP/s", [gflops / 1000], least={"f32": 60, "tensor_bf16": 800}.get(unit))


def streams(peers: list[float]) -> Iterator[Figure]:
    ops = ["silu", "silu_mul", "geglu", "rmsnorm", "layernorm", "softmax", "matvec"]
    axes = ["--axis", "n=4096,5888,8192", "--axis", "T=f16,bf16,f32"]
    for case in timed_cases("relu", *ops, *axes, "--samples", str(STREAM_SAMPLES)):
        fraction, ours_us = case["roofline"]["fraction"], case["time_us"]["median"]
        if case["kernel"] == "cublas":
            peers.append(fraction)
        elif case["bytes"] >= LARGE_BYTES:
            speedup = torch_us(case, STREAM_SAMPLES) / ours_us
            peers.append(fraction / speedup)
            yield Figure(f"{title(case)}, {case['bytes'] / 1e6:.0f} MB: % of the roof", [100 * fraction], least=90)
            yield Figure("  over PyTorch", [speedup], least=1)


def decoding() -> Iterator[Figure]:
    for case in timed_cases("quant_matvec"):
        least = 50 if case["params"]["Q"] in ("q2_K", "q3_K", "iq2_xxs") else 75
        yield Figure(f"{title(case)}: % of the roof", [100 * case["roofline"]["fraction"]], least=least)
    for case in timed_cases("paged_attention", "--filter", "mma", "--axis", f"B,H,G,L,P,D={PAGED_SHAPES}"):
        yield Figure(f"{title(case)}: % of the roof", [100 * case["roofline"]["fraction"]], least=80)


def products(peers: list[float]) -> Iterator[Figure]:
    cases = timed_cases("gemm", "--baseline", "cublas")
    for case in (case for case in cases if case["kernel"] == "cublas"):
        peers += [case["roofline"]["fraction"], case["roofline"]["bound_us"] / torch_us(case)]
        best = max(
            (other for other in cases if other["params"] == case["params"] and other is not case),
            key=lambda other: other["speedup"],
        )
        yield Figure(f"{title(case)}: cuBLAS, µs", [case["time_us"]["median"]])
        yield Figure(f"  {best['kernel']} over cuBLAS", [best["speedup"]], least=0.9)


def attention(peers: list[float]) -> Iterator[Figure]:
    for case in timed_cases("attention", "--filter", "flash", "--axis", "S=1024,4096", "--axis", "D=64,128"):
        yield Figure(f"{title(case)}: µs", [case["time_us"]["median"]])
        for backend, least in ((SDPBackend.FLASH_ATTENTION, 1), (SDPBackend.CUDNN_ATTENTION, 0.9)):
            with sdpa_kernel(backend):
                theirs_us = torch_us(case)
            peers.append(case["roofline"]["bound_us"] / theirs_us)
            yield Figure(f"  over {backend.name}", [theirs_us / case["time_us"]["median"]], least=least)


def highest(peers: list[float]) -> Iterator[Figure]:
    yield Figure(f"the highest of {len(peers)} cuBLAS and PyTorch results, % of its roof", [100 * max(peers)], 100)


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    peers: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KGAUGE_CACHE_DIR"] = folder
        return report(chain(ceilings(), streams(peers), decoding(), products(peers), attention(peers), highest(peers)))


if __name__ == "__main__":
    sys.exit(main())
