"""Counts the gate's false alarms on identical code, and how often it catches a planted slowdown.

Usage: python3 benchmarks/gate.py build/kgauge cuda|cpu [GATES]

Each gate has ten cases. On CUDA the slowdown is 1%, at a threshold of 0.5%. On the CPU it is 5%, at the default
threshold, on two cores that are shared with two busy processes.
"""

import json
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from figures import Figure, report

ROOT = Path(__file__).resolve().parent.parent
CASES = 10
# The flags, the most false alarms and the fewest catches in 100 verdicts, and the most seconds for a gate.
TARGETS = {"cuda": (["--threshold", "0.5%"], 1, 95, 15), "cpu": ([], 2, 90, None)}


def compete(seed: int) -> None:
    """Bursts of arithmetic and of memory traffic, with short rests."""
    dice = random.Random(seed)
    data = bytearray(64 << 20)
    while True:
        end = time.monotonic() + dice.uniform(0.05, 1)
        copying = dice.random() < 0.5
        while time.monotonic() < end:
            _ = bytes(data) if copying else sum(range(100_000))
        time.sleep(dice.uniform(0, 0.2))


def run_gates(command: list[str], repository: Path, count: int) -> tuple[list[dict[str, Any]], list[float]]:
    cases: list[dict[str, Any]] = []
    walls_s = []
    for _ in range(count):
        start = time.perf_counter()
        done = subprocess.run(command, cwd=repository, capture_output=True, text=True, check=False)
        walls_s.append(time.perf_counter() - start)
        these = json.loads(done.stdout)["cases"] if done.stdout else []
        if sum(case["delta"] is not None for case in these) != CASES:
            sys.exit(done.stderr)
        cases += these
    return cases, walls_s


def details(kind: str, cases: list[dict[str, Any]]) -> Iterator[Figure]:
    by_id = defaultdict(list)
    for case in cases:
        by_id[case["id"]].append(case)
    for name, repeats in by_id.items():
        title = f"  {name}, {repeats[0]['base']['time_us']:.0f} µs: change, %"
        yield Figure(title, [100 * case["delta"] for case in repeats])
    yield Figure(f"{kind}: rounds", [case["trials"] for case in cases])
    yield Figure(f"{kind}: NOISY of {len(cases)}", [sum(case["verdict"] == "NOISY" for case in cases)])


def commit_base(repository: Path) -> None:
    git = ["git", "-C", str(repository), "-c", "user.name=kgauge", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "-m", "base"]):
        subprocess.run(git + arguments, check=True)


def measure(binary: Path, device: str, repository: Path, gates: int) -> Iterator[Figure]:
    flags, most_alarms, least_catches, most_s = TARGETS[device]
    shutil.copytree(ROOT / "benchmarks/gate" / device, repository)
    for source in ("suites/gemm/cublas.cu", "benchmarks/spin.cu"):
        shutil.copy(ROOT / source, repository)
    commit_base(repository)
    command = [str(binary), "gate", "--base", "HEAD", "--always-measure", "--json", "-", *flags]

    for kind in ("identical", "planted"):
        start = time.perf_counter()
        subprocess.run([binary, "check"], cwd=repository, capture_output=True, check=False)
        yield Figure(f"{kind}: compiling and checking once beforehand, s", [time.perf_counter() - start])
        cases, walls_s = run_gates(command, repository, gates)
        yield from details(kind, cases)
        blocked = Figure(f"{kind}: REGRESSION of {len(cases)}", [sum(c["verdict"] == "REGRESSION" for c in cases)])
        if kind == "identical":
            blocked.most = most_alarms * len(cases) / 100
        else:
            blocked.least = least_catches * len(cases) / 100
        yield blocked
        yield Figure(f"{kind}: a gate of {CASES} cases, s", walls_s, most_s)
        for spec in repository.glob("*.toml"):
            spec.write_text(spec.read_text().replace("planted = 0", "planted = 1"))


def main() -> int:
    if len(sys.argv) not in (3, 4) or sys.argv[2] not in TARGETS:
        sys.exit(__doc__)
    binary, device = Path(sys.argv[1]).resolve(), sys.argv[2]
    if device == "cpu":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        for seed in range(2):
            multiprocessing.Process(target=compete, args=(seed,), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        return report(measure(binary, device, Path(folder) / "project", int(sys.argv[3]) if sys.argv[3:] else 10))


if __name__ == "__main__":
    sys.exit(main())
