"""Measures the Python package on a CUDA GPU, beside Triton's do_bench. It needs PyTorch, Triton, CuPy and `kernels`.

Usage: python3 benchmarks/package.py [do_bench] [compiled] [classes]
"""

import functools
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import cupy
import kgauge
import torch
import triton.testing
import triton_kernels
from figures import Figure, report

HERE = Path(__file__).resolve().parent
REPEATS = 5


def do_bench() -> Iterator[Figure]:
    spin = cupy.RawModule(code=(HERE / "spin.cu").read_text(), name_expressions=["spin"]).get_function("spin")
    peers = {"Triton": triton.testing.do_bench, "kgauge": kgauge.do_bench}
    for wait_ns in (2048, 10240, 102400):  # as in spin.toml
        launch = functools.partial(spin, (1,), (1,), (cupy.int64(wait_ns),))
        over_us, walls_ms = defaultdict(list), defaultdict(list)
        for _ in range(REPEATS):
            for name, timer in peers.items():
                start = time.perf_counter()
                over_us[name].append(1000 * timer(launch) - wait_ns / 1000)
                walls_ms[name].append(1000 * (time.perf_counter() - start))
        for name in peers:
            ours, title = name == "kgauge", f"spin of {wait_ns / 1000} µs, {name}"
            yield Figure(f"{title}: over its set time, µs", over_us[name], 0.9 if ours else None)
            yield Figure(f"{title}: wall time, ms", walls_ms[name], round(min(walls_ms["Triton"])) if ours else None)


def compiled() -> Iterator[Figure]:
    def eager(x: Any) -> Any:
        return torch.softmax(x, -1)

    x = torch.randn(4096, 1000, device="cuda", dtype=torch.bfloat16)
    formula = "m[i] = max[j](x[i,j]); s[i] = sum[j](exp(x[i,j] - m[i])); y[i,j] = exp(x[i,j] - m[i]) / s[i]"
    sides = {"eager": eager, "Triton": triton_kernels.softmax, "torch.compile": torch.compile(eager)}
    results = list(kgauge.compare(sides, x, reference=eager))
    results.append(kgauge.bench(triton_kernels.softmax_into, x, torch.empty_like(x), reference=formula))
    for result in results:
        if not result.ok:
            print(result)
        yield Figure(f"softmax, {result.kernel}: verified", [result.ok], least=1)
        yield Figure("  µs", [result.median_us or 0])


def classes() -> Iterator[Figure]:
    for result in kgauge.run(HERE / "benchmark_relu.py", kernel="torch"):
        if result.kernel == "kernel" and result.speedup is None:
            print(result)
        if result.kernel == "kernel":
            title = f"{result.benchmark}, {result.median_us or 0:.2f} µs: over itself"
            yield Figure(title, [result.speedup or 0], 1.02, 0.98)


def main() -> int:
    parts = {part.__name__: part for part in (do_bench, compiled, classes)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    return report(chain.from_iterable(parts[name]() for name in sys.argv[1:] or parts))


if __name__ == "__main__":
    sys.exit(main())
