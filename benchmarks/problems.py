"""How well kgauge judges problems in KernelBench's format: each against itself, and with three planted faults.

Usage: python benchmarks/problems.py LEVEL_FOLDER.. [--sample 100] [--shard 1/3] [--device cuda]. The rates of
KernelBench's own check, torch.allclose at 1e-4 on the problem's inputs, are given beside kgauge's.
"""

import argparse
import random
import runpy
from collections import Counter
from pathlib import Path
from typing import Any

import kgauge
import torch

FAULTS = {"itself": "y", "zeros": "torch.zeros_like(y)", "identity": "args[0].clone()", "2% more": "1.02 * y"}
SOLUTION = """
import torch
class ModelNew(Model):
    def forward(self, *args):
        y = super().forward(*args)
        return {}
"""
# A Judge starts with a problem that opens.
FIRST = """
import torch
Model = torch.nn.ReLU
def get_init_inputs(): return []
def get_inputs(): return [torch.rand(8)]
"""


def caught_by_allclose(problem: Path, device: str) -> dict[str, bool]:
    """For each fault that keeps the result's shape, and changes it on the problem's inputs or on their negatives."""
    names = runpy.run_path(str(problem))
    torch.manual_seed(42)
    model = names["Model"](*names["get_init_inputs"]()).to(device)
    with torch.device(device):
        inputs = names["get_inputs"]()
    caught: dict[str, bool] = {}
    changing = set()
    for sign in (1, -1):
        args = [sign * a if torch.is_tensor(a) and a.is_floating_point() else a for a in inputs]
        y = model(*args)
        for name, text in FAULTS.items():
            got: Any = eval(text, {"torch": torch, "y": y, "args": args})
            if got.shape == y.shape and got.dtype == y.dtype:
                caught.setdefault(name, not torch.allclose(y, got, atol=1e-4, rtol=1e-4))
                changing |= set() if torch.equal(y.nan_to_num(), got.nan_to_num()) else {name}
    return {name: caught[name] for name in changing}


def try_faults(judge: kgauge.Judge, problem: Path, theirs: dict[str, bool], counts: Counter[tuple[str, str]]) -> None:
    names = ("itself", *(name for name in theirs if name != "itself"))
    for name in names:
        counts.update({(name, "all"): 1, (name, "theirs"): theirs.get(name, 0)})
    try:
        judge.open(problem)
    except kgauge.Error as error:
        print(f"{problem.parent.name}/{problem.name} did not open: {error}", flush=True)
        return
    for name in names:
        found = judge(problem.read_text() + SOLUTION.format(FAULTS[name]))
        if found.status == ("ok" if name == "itself" else "wrong"):
            counts[name, "ours"] += 1
        else:
            print(f"{problem.parent.name}/{problem.name}, {name}: {found.status}: {found.reason}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("levels", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, default=250)
    parser.add_argument("--shard", default="1/1", help="I/N: the I-th of N parts of the sample")
    parser.add_argument("--device", default="cuda")
    flags = parser.parse_args()
    torch.set_grad_enabled(False)
    problems = sorted(path for level in flags.levels for path in level.glob("*.py"))
    part, parts = map(int, flags.shard.split("/"))
    sample = random.Random(0).sample(problems, min(flags.sample, len(problems)))[part - 1 :: parts]
    theirs = {problem: caught_by_allclose(problem, flags.device) for problem in sample}
    torch.cuda.empty_cache()
    counts: Counter[tuple[str, str]] = Counter()
    with kgauge.Judge(FIRST, device=flags.device, timed=False, timeout=600) as judge:
        for problem in sample:
            try_faults(judge, problem, theirs[problem], counts)
            print(problem.name, *(f"{n}: {counts[n, 'ours']}/{counts[n, 'all']}" for n in FAULTS), flush=True)
    print(f"{counts['itself', 'ours']} of {counts['itself', 'all']} pass against themselves")
    for name in [*FAULTS][1:]:
        total, ours, others = (counts[name, whose] for whose in ("all", "ours", "theirs"))
        print(f"{name}: of {total}, kgauge catches {ours}, and allclose {others}")


if __name__ == "__main__":
    main()
