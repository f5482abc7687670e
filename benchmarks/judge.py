"""Measures how long a Judge takes for a further Triton candidate, and a gate for three Triton cases, on a CUDA GPU.

Usage: python3 benchmarks/judge.py
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import kgauge
from figures import Figure, report

from gate import commit_base

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/python/softmax"
CANDIDATES, GATES = 10, 2
PROBLEM = """
import torch
class Model(torch.nn.Module):
    def forward(self, x): return x.softmax(1)
def get_inputs(): return [torch.rand(4096, 4096)]
def get_init_inputs(): return []
"""
MODEL = """
class ModelNew(torch.nn.Module):
    def forward(self, x): return softmax(x)
"""
SCRIPT = """
import kgauge, torch, torch_softmax, triton_softmax
for d in (33, 1024, 4096):
    kgauge.bench(triton_softmax.softmax, torch.randn(4096, d, device="cuda"), reference=torch_softmax.softmax)
"""


def further_candidates() -> Iterator[Figure]:
    """They differ outside the kernel, so all but the first find it compiled in Triton's cache."""
    source = (EXAMPLE / "triton_softmax.py").read_text() + MODEL
    times_s = []
    with kgauge.Judge(PROBLEM, device="cuda") as judge:
        for number in range(1 + CANDIDATES):
            start_s = time.perf_counter()
            found = judge(f"{source}NUMBER = {number}\n")
            times_s.append(time.perf_counter() - start_s)
            if not found.correct:
                sys.exit(found.reason)
    yield Figure("a further Triton candidate, beyond its compile, s", times_s[1:], 0.5)


def seconds_of(folder: Path, *command: str) -> float:
    start_s = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - start_s


def gates(folder: Path) -> Iterator[Figure]:
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    (folder / "bench_softmax.py").write_text(SCRIPT)
    commit_base(folder)
    with (folder / "triton_softmax.py").open("a") as file:
        print("# a change", file=file)
    seconds_of(folder, sys.executable, "-m", "pytest", "test_softmax.py")  # which fills the caches
    for name, target in {"a script": "bench_softmax.py", "a pytest file": "test_softmax.py"}.items():
        times_s = [seconds_of(folder, "kgauge", "gate", target, "--base", "HEAD") for _ in range(GATES)]
        yield Figure(f"a gate of three Triton cases in {name}, s", times_s, 20)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(max(report(further_candidates()), report(gates(Path(scratch)))))
