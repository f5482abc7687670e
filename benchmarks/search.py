"""How often the search of `kgauge tune` comes within 5% of the optimum, beside Kernel Tuner's genetic algorithm.

Each file is a cache of Kernel Tuner that holds a whole space. docs/tune.md names the ones that its figures are of.
The genetic algorithm is left out unless `kernel_tuner` is installed.

Usage: python3 benchmarks/search.py build/kgauge CACHE.json.gz..
"""

import gzip
import importlib
import importlib.util
import json
import math
import random
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

SEEDS = range(10)
CHECKPOINTS = [50, 100, 200]
NEAR = 1.05
# For each seed, the number of variants after which it was near the optimum.
Arrivals = list[float]


def read_times_us(file: Path) -> tuple[dict[str, list[Any]], dict[tuple[Any, ...], float]]:
    text = gzip.decompress(file.read_bytes()).decode()
    try:
        cache = json.loads(text)
    except json.JSONDecodeError:
        cache = json.loads(text.rstrip(", \n") + "}}")
    params = {name: cache["tune_params"][name] for name in cache["tune_params_keys"]}
    return params, {
        tuple(entry[name] for name in params): math.inf if isinstance(entry["time"], str) else 1000 * entry["time"]
        for entry in cache["cache"].values()
    }


def kgauge_arrivals(kgauge: str, file: Path, near_us: float) -> Arrivals:
    arrivals = []
    for seed in SEEDS:
        command = [kgauge, "tune", "--replay", str(file), f"--evaluations={CHECKPOINTS[-1]}", f"--seed={seed}"]
        done = subprocess.run([*command, "--json", "-"], capture_output=True, check=True)
        steps = json.loads(done.stdout)["tuning"][0]["progress"]
        arrivals.append(next((step["evaluated"] for step in steps if step["time_us"] <= near_us), math.inf))
    return arrivals


class RecordedCosts:
    """Stands in for Kernel Tuner's cost function. As there, a variant that comes again is not counted again."""

    def __init__(self, space: Any, times_us: dict[tuple[Any, ...], float]) -> None:
        self.space, self.times_us = space, times_us
        self.seen: dict[tuple[Any, ...], float] = {}
        self.results: list[Any] = []

    def get_start_pos(self) -> list[Any]:
        return list(self.space.get_random_sample(1)[0])

    def eval_all(self, population: list[list[Any]], **_: Any) -> list[float]:
        if len(self.seen) >= CHECKPOINTS[-1]:
            raise importlib.import_module("kernel_tuner.util").StopCriterionReached("done")
        return [self.seen.setdefault(tuple(dna), min(self.times_us[tuple(dna)], 1e20)) for dna in population]


def genetic_arrivals(params: dict[str, list[Any]], times_us: dict[tuple[Any, ...], float], near_us: float) -> Arrivals:
    genetic = importlib.import_module("kernel_tuner.strategies.genetic_algorithm")
    recorded = importlib.import_module("constraint").FunctionConstraint(lambda *values: values in times_us)
    space = genetic.Searchspace(params, [recorded], 1 << 30)
    arrivals = []
    for seed in SEEDS:
        random.seed(seed)
        genetic.np.random.seed(seed)
        costs = RecordedCosts(space, times_us)
        with mock.patch.object(genetic, "CostFunc", return_value=costs):
            genetic.tune(space, None, mock.Mock(strategy_options={}, verbose=False))
        arrivals.append(next((i + 1 for i, time_us in enumerate(costs.seen.values()) if time_us <= near_us), math.inf))
    return arrivals


def arrivals_in(kgauge: str, file: Path) -> dict[str, Arrivals]:
    params, times_us = read_times_us(file)
    near_us = NEAR * min(times_us.values())
    found = {"kgauge": kgauge_arrivals(kgauge, file, near_us)}
    if importlib.util.find_spec("kernel_tuner"):
        found["genetic algorithm"] = genetic_arrivals(params, times_us, near_us)
    return found


def show(name: str, found: dict[str, Arrivals]) -> None:
    cells = [
        f"{search} {'/'.join(str(sum(arrival <= most for arrival in arrivals)) for most in CHECKPOINTS)}"
        for search, arrivals in found.items()
    ]
    print(f"{name}, of {len(found['kgauge'])} runs: {', '.join(cells)}", flush=True)


def main() -> None:
    files = [Path(name) for name in sys.argv[2:]]
    print(f"runs within 5% of the optimum after {'/'.join(map(str, CHECKPOINTS))} variants")
    total: dict[str, Arrivals] = {}
    with ProcessPoolExecutor() as pool:
        for file, found in zip(files, pool.map(partial(arrivals_in, sys.argv[1]), files), strict=True):
            show(str(file), found)
            for search, arrivals in found.items():
                total.setdefault(search, []).extend(arrivals)
    show("all", total)


if __name__ == "__main__":
    main()
