"""Measures how `list`, the run loop and `report` grow from 1,000 to 10,000 cases, on the CPU.

Usage: python3 benchmarks/scale.py KGAUGE [FOLDER]. The folder, if one is named, keeps the results and the pages.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, report

SIZES = (1000, 10000)
REPEATS = 7
# Ten times the cases may cost this much more than ten times as much, for the noise of a shared machine.
MOST_GROWTH = 11
MOST_REPORT_S, MOST_REPORT_MIB = 5, 1024
FORMATS = ("json", "html", "markdown", "csv", "google-benchmark", "bencher", "github-action-benchmark")

SPEC = """
[axes]
rows = {rows}
d = {columns}

[inputs]
x = "f32[rows, d]"

[outputs]
y = "f32[rows, d]"

[reference]
formula = "y[i,j] = 2 * x[i,j]"

[[kernel]]
source = "twice.cpp"
entry = "twice<{{STEP}}>"
params = {{ STEP = [1, 2] }}
args = ["x", "y", "i32(rows * d)"]
"""
KERNEL = """
template <int kStep>
void twice(const float* x, float* y, int n) {
  for (int first = 0; first < kStep; ++first)
    for (int i = first; i < n; i += kStep) y[i] = 2 * x[i];
}
"""


def cost(command: list[str], folder: Path, repeats: int = 1) -> tuple[float, float]:
    """The median of the seconds that it took, and the most MiB that it or one of its workers held."""
    seconds, most_mib = [], 0.0
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{' '.join(command)} failed")
        seconds.append(time.perf_counter() - start)
        most_mib = max(most_mib, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    return statistics.median(seconds), most_mib


def figures(kgauge: str, folder: Path) -> Iterator[Figure]:
    (folder / "twice.cpp").write_text(KERNEL)
    costs: dict[str, list[tuple[float, float]]] = {"list": [], "run": [], "report": []}
    for cases in SIZES:
        # The sizes have the same range in both suites, so a case costs the same.
        spec = SPEC.format(rows=list(range(1, 101, 100 * 100 // cases)), columns=list(range(8, 58)))
        (folder / f"{cases}.toml").write_text(spec)
        run = [kgauge, "run", f"{cases}.toml", "--cache", "warm", "--samples", "100", "--warmup", "2", "--batch", "4"]
        cost([*run, "--filter", "*rows=1,d=8,*"], folder)  # fills the caches
        costs["list"].append(cost([kgauge, "list", f"{cases}.toml"], folder, REPEATS))
        costs["run"].append(cost([*run, "--json", f"{cases}.saved"], folder))
        exports = [f"--{name}={cases}.{name}" for name in FORMATS]
        costs["report"].append(cost([kgauge, "report", f"{cases}.saved", *exports], folder, REPEATS))
    for name, (small, large) in costs.items():
        for i, unit in enumerate(("s", "MiB")):
            yield Figure(f"{name}, growth: {small[i]:.3g} to {large[i]:.3g} {unit}", [large[i] / small[i]], MOST_GROWTH)
    yield Figure("report of 10,000 cases in all formats at once, s", [costs["report"][1][0]], MOST_REPORT_S)
    yield Figure("its memory, MiB", [costs["report"][1][1]], MOST_REPORT_MIB)


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(sys.argv[2] if sys.argv[2:] else temporary)
        folder.mkdir(parents=True, exist_ok=True)
        return report(figures(str(Path(sys.argv[1]).resolve()), folder))


if __name__ == "__main__":
    sys.exit(main())
