"""Measures kgauge's accuracy and speed on a CUDA GPU, and prints each figure beside its target.

Usage: python3 benchmarks/targets.py build/kgauge
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from figures import Figure, report

ROOT = Path(__file__).resolve().parent.parent
REPEATS = 5
SIDES = ["1024", "2048", "4096"]


@dataclass
class Run:
    cases: list[dict[str, Any]]
    wall_s: float


def run_kgauge(binary: Path, *arguments: str | Path) -> Run:
    start = time.perf_counter()
    command = [binary, "run", *arguments, "--device", "cuda", "--json", "-"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    wall_s = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(done.stderr)
    return Run([case for case in json.loads(done.stdout)["cases"] if case["time_us"]], wall_s)


def by_case(runs: list[Run]) -> list[tuple[dict[str, Any], ...]]:
    return list(zip(*(run.cases for run in runs), strict=True))


def sampling(name: str, repeats: tuple[dict[str, Any], ...]) -> Figure:
    # A run that never reached its interval has not met the target, however short it was.
    times_ms = [float("inf") if case["unstable"] else case["method"]["sampling_ms"] for case in repeats]
    return Figure(f"{name}: sampling to 0.5%, ms", times_ms, 25)


def spin(binary: Path) -> Iterator[Figure]:
    for repeats in by_case([run_kgauge(binary, ROOT / "benchmarks/spin.toml") for _ in range(REPEATS)]):
        set_us = repeats[0]["params"]["ns"] / 1000
        over_us = [case["time_us"]["median"] - set_us for case in repeats]
        yield Figure(f"spin of {set_us} µs: read over its set time, µs", over_us, 0.9)
        yield sampling(f"spin of {set_us} µs", repeats)


def replays_us(folder: Path, sides: list[str]) -> list[float]:
    program = folder / "yardstick"
    if not program.exists():
        subprocess.run(["nvcc", "-arch=native", "-o", program, ROOT / "benchmarks/yardstick.cu"], check=True)
    return [float(word) for word in subprocess.check_output([program, *sides]).split()[1::2]]


def cold_relu(binary: Path, folder: Path) -> Iterator[Figure]:
    runs, yardsticks = [], []
    for _ in range(REPEATS):
        yardsticks.append(replays_us(folder, SIDES))
        runs.append(run_kgauge(binary, "relu", "--axis", "T=f32", "--axis", "n=" + ",".join(SIDES)))
    for side, repeats, replayed_us in zip(SIDES, by_case(runs), zip(*yardsticks, strict=True), strict=True):
        times_us = [case["time_us"]["median"] for case in repeats]
        yield Figure(f"ReLU {side}²: graph replay, µs", list(replayed_us))
        yield Figure(f"ReLU {side}²: kgauge, µs", times_us)
        off = [100 * (ours / theirs - 1) for ours, theirs in zip(times_us, replayed_us, strict=True)]
        yield Figure(f"ReLU {side}²: kgauge against the replay, %", off, 3)
        yield sampling(f"ReLU {side}²", repeats)


def edit_to_time(binary: Path, folder: Path) -> Iterator[Figure]:
    example = shutil.copytree(ROOT / "examples/rmsnorm", folder / "rmsnorm")
    source = example / "rmsnorm.cu"
    original = source.read_text()
    one_case = ["--axis", "d=4096", "--axis", "T=bf16", "--axis", "BLOCK=256"]

    def after_edit(header: str) -> float:
        source.write_text(f"{header}{original}__device__ long edit = {time.time_ns()};\n")
        return run_kgauge(binary, example, *one_case).wall_s

    yield Figure("the first run of a new formula, s", [after_edit("")])
    yield Figure("edit to verified time through NVRTC, s", [after_edit("") for _ in range(REPEATS)], 1)
    beyond_s = []
    for _ in range(REPEATS):
        wall_s = after_edit("#include <cstdio>\n#include <cuda_bf16.h>\n")
        with source.open("a") as file:
            file.write("auto* kernel = rmsnorm<__nv_bfloat16, 256>;\n")
        start = time.perf_counter()
        subprocess.run(["nvcc", "-std=c++20", "-arch=sm_90a", "-cubin", "-o", folder / "k.cubin", source], check=True)
        beyond_s.append(wall_s - (time.perf_counter() - start))
    yield Figure("edit to verified time through nvcc, beyond nvcc itself, s", beyond_s, 1)


def peak_host_gib(binary: Path, *arguments: str) -> float:
    """The peaks of kgauge and its worker, added up."""
    process = subprocess.Popen([binary, "run", *arguments, "--device", "cuda"], stdout=subprocess.DEVNULL)
    peaks_kib: dict[str, int] = {}
    while process.poll() is None:
        for status in Path("/proc").glob("[0-9]*/status"):
            try:
                fields = dict(line.split(":", 1) for line in status.read_text().splitlines())
            except OSError:
                continue
            if str(process.pid) in (fields["Pid"].strip(), fields["PPid"].strip()) and "VmRSS" in fields:
                now_kib = int(fields.get("VmHWM", fields["VmRSS"]).split()[0])
                peaks_kib[fields["Pid"]] = max(peaks_kib.get(fields["Pid"], 0), now_kib)
        time.sleep(0.01)
    return sum(peaks_kib.values()) / 2**20


def large_gemm(binary: Path) -> Iterator[Figure]:
    largest = ["gemm", "--axis", "M,N,K=4096,4096,4096"]
    for repeats in by_case([run_kgauge(binary, *largest, "--budget", "0.05") for _ in range(3)]):
        name = f"all checks of a 4096³ GEMM, {repeats[0]['kernel']} {repeats[0]['params']['T']}, s"
        yield Figure(name, [case["verify_ms"] / 1000 for case in repeats], 0.5)
    yield Figure("host memory for those, GiB", [peak_host_gib(binary, *largest, "--budget", "0.05")], 1)


def long_references(binary: Path) -> Iterator[Figure]:
    scan = [str(Path(__file__).with_name("long_scan.toml"))]
    recurrence = ["gated_delta", "--axis", "S,H,D=8192,16,128", "--axis", "T=f32"]
    for name, target, limit_s in (("a scan of 2^26", scan, 1), ("8192 steps of the delta rule", recurrence, 5)):
        for repeats in by_case([run_kgauge(binary, *target, "--budget", "0.05") for _ in range(3)]):
            yield Figure(f"all checks of {name}, s", [case["verify_ms"] / 1000 for case in repeats], limit_s)


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["KGAUGE_CACHE_DIR"] = str(folder / "cache")
        timing = chain(spin(binary), cold_relu(binary, folder), edit_to_time(binary, folder))
        return report(chain(timing, large_gemm(binary), long_references(binary)))


if __name__ == "__main__":
    sys.exit(main())
