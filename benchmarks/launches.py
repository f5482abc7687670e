"""Times unusual CUDA launches against events, and chains of many, and prints each figure beside its target.

Usage: python3 benchmarks/launches.py build/kgauge
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, report
from targets import ROOT, run_kgauge

WAYS = ["a plain launch", "a dependent launch", "a full grid", "grid barriers", "a loop in a graph"]
SUITES = ["relu", "gemm", "llm", "quant", "layers", "lowbit", "train"]
# That the yardstick includes, and a time of one launch does not.
GAP_US = 1.5


def figures(binary: Path, folder: Path) -> Iterator[Figure]:
    program, source = folder / "yardstick", ROOT / "benchmarks/launches.cu"
    subprocess.run(["nvcc", "-arch=native", "-DYARDSTICK", "-o", program, source], check=True)
    cases = run_kgauge(binary, source.with_suffix(".toml"), "--no-roofline").cases
    for name, case, text in zip(WAYS, cases, subprocess.check_output([program]).split(), strict=False):
        true_us, time_us = float(text), case["time_us"]["median"]
        off_us = max(time_us - true_us, true_us - GAP_US - time_us, 0)
        title = f"{name} of {true_us:.1f} µs, by {case['method']['timer']}: off by, µs"
        yield Figure(title, [off_us], round(max(0.05 * true_us, 1), 2))
    for pause_us in (0, 10):
        chains = [case for case in cases if case["params"].get("pause_us") == pause_us]
        each_us = [case["time_us"]["median"] / case["params"]["launches"] for case in chains]
        yield Figure(f"10 to 600 launches, {pause_us} µs apart: device time of each, µs", each_us)
        yield Figure("  its spread, %", [100 * (max(each_us) / min(each_us) - 1)], 20)
        yield Figure("  host time of each, µs", [case["host_us"] / case["params"]["launches"] for case in chains])
    built_in = run_kgauge(binary, *SUITES, "--no-roofline").cases
    doubted = [case["id"] for case in built_in if case["method"]["timer"] != "cupti" or not case["second_opinion"]]
    yield Figure(f"of {len(built_in)} built-in cases, timers disagree on {' '.join(doubted)}", [len(doubted)], 0)


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        return report(figures(Path(sys.argv[1]).resolve(), Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
