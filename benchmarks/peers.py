"""Times the same kernels with kgauge, Triton's do_bench and nvbench, against their known times.

It needs an NVIDIA GPU, nvcc, CuPy, PyTorch and Triton. nvbench is left out unless `cuda-bench` is installed.

Usage: python3 benchmarks/peers.py build/kgauge
"""

import functools
import importlib
import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cupy
import triton.testing
from figures import Figure, report
from targets import REPEATS, ROOT, replays_us, run_kgauge

SPIN_NS = 10240
SIDES = ["1024", "4096"]
NAMES = [f"spin of {SPIN_NS / 1000} µs", *(f"cold ReLU of {side}²" for side in SIDES)]
# For each kernel, its time in µs and the milliseconds that sampling took.
Times = list[tuple[float, float]]


def compiled(source: Path, name: str) -> Any:
    options = ("-std=c++20", f"-I{source.parent}")
    return cupy.RawModule(code=source.read_text(), options=options, name_expressions=[name]).get_function(name)


def launches() -> list[Callable[[], None]]:
    """On CuPy's current stream."""
    spin = compiled(ROOT / "benchmarks/spin.cu", "spin")
    relu = compiled(ROOT / "suites/relu/relu.cu", "relu<float>")
    calls: list[Callable[[], None]] = [functools.partial(spin, (1,), (1,), (cupy.int64(SPIN_NS),))]
    for side in SIDES:
        x = cupy.random.standard_normal(int(side) ** 2, dtype=cupy.float32)
        calls.append(functools.partial(relu, (x.size // 2048,), (512,), (x, cupy.empty_like(x), cupy.int64(x.size))))
    for call in calls:
        call()
    cupy.cuda.Device().synchronize()
    return calls


def by_kgauge(binary: Path) -> Times:
    cases = run_kgauge(binary, ROOT / "benchmarks/spin.toml", "--axis", f"ns={SPIN_NS}").cases
    cases += run_kgauge(binary, "relu", "--axis", "T=f32", "--axis", "n=" + ",".join(SIDES)).cases
    return [(case["time_us"]["median"], case["method"]["sampling_ms"]) for case in cases]


def by_do_bench() -> Times:
    times = []
    for launch in launches():
        start = time.perf_counter()
        time_ms = triton.testing.do_bench(launch)
        times.append((1000 * time_ms, 1000 * (time.perf_counter() - start)))
    return times


def serve_nvbench(arguments: list[str]) -> None:
    bench = importlib.import_module("cuda.bench")
    calls = launches()

    def benchmark(state: Any) -> None:
        call, stream = calls[state.get_int64("kernel")], cupy.cuda.ExternalStream(state.get_stream().addressof())
        with stream:
            state.exec(lambda launch: call(), batched=False)

    bench.register(benchmark).add_int64_axis("kernel", [*range(len(calls))])
    bench.run_all_benchmarks(["nvbench", *arguments])


def by_nvbench(folder: Path, *flags: str) -> Times:
    """In a process of its own, since it runs only once in each."""
    saved = folder / "nvbench.json"
    command = [sys.executable, __file__, "--nvbench", "--devices", "0", "--json", str(saved), *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    times = []
    for state in json.loads(saved.read_text())["benchmarks"][0]["states"]:
        found = {summary["tag"]: summary["data"][0]["value"] for summary in state["summaries"] if summary.get("data")}
        times.append((1e6 * float(found["nv/cold/time/gpu/mean"]), 1e3 * float(found["nv/cold/walltime"])))
    return times


def figures(binary: Path, folder: Path) -> Iterator[Figure]:
    replays = zip(*(replays_us(folder, SIDES) for _ in range(REPEATS)), strict=True)
    known_us = [SPIN_NS / 1000, *map(statistics.median, replays)]
    tools: dict[str, Callable[[], Times]] = {"kgauge": lambda: by_kgauge(binary), "do_bench": by_do_bench}
    if importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.bench"):
        tools["nvbench"] = lambda: by_nvbench(folder)
        tools["nvbench by entropy"] = lambda: by_nvbench(folder, "--stopping-criterion", "entropy")
    else:
        print("nvbench is left out; for it, run: pip install cuda-bench")
    for tool, measure in tools.items():
        runs = zip(*(measure() for _ in range(3)), strict=True)
        for name, true_us, repeats in zip(NAMES, known_us, runs, strict=True):
            yield Figure(f"{tool}, {name}: over {true_us:.2f} µs by, µs", [us - true_us for us, _ in repeats])
            yield Figure("  the same, %", [100 * (us / true_us - 1) for us, _ in repeats])
            yield Figure("  sampling, ms", [ms for _, ms in repeats])


def main() -> int:
    if sys.argv[1:2] == ["--nvbench"]:
        serve_nvbench(sys.argv[2:])
        return 0
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        return report(figures(Path(sys.argv[1]).resolve(), Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
