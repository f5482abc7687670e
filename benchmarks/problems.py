"""How well kgauge judges problems in KernelBench's format: each against itself, and with three planted faults.

Usage: python benchmarks/problems.py LEVEL_FOLDER.. [--sample 100] [--device cuda] [--saved FILE]. The rates of
KernelBench's own check, torch.allclose at 1e-4 on the problem's inputs, are given beside kgauge's. With --saved, each
problem adds a line to the file, and one that has its line there is not tried again.
"""

import argparse
import json
import random
import runpy
import time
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
# A comparison of whole results would take several times their memory.
PIECE_ELEMENTS = 1 << 26

Record = dict[str, Any]


def name_of(problem: Path) -> str:
    return f"{problem.parent.name}/{problem.stem}"


def is_close(a: Any, b: Any, tolerance: float) -> bool:
    pieces = zip(a.reshape(-1).split(PIECE_ELEMENTS), b.reshape(-1).split(PIECE_ELEMENTS), strict=True)
    return all(torch.allclose(*pair, atol=tolerance, rtol=tolerance, equal_nan=tolerance == 0) for pair in pieces)


@torch.no_grad()  # type: ignore[untyped-decorator]
def passed_by_allclose(problem: Path, device: str) -> dict[str, bool]:
    """For itself, and each fault that keeps the result's type and changes it on the inputs or on their negatives."""
    names = runpy.run_path(str(problem))
    torch.manual_seed(42)
    model = names["Model"](*names["get_init_inputs"]()).to(device)
    with torch.device(device):
        inputs = names["get_inputs"]()
    passed = {"itself": is_close(model(*inputs), model(*inputs), 1e-4)}
    tried = {"itself"}
    for sign in (1, -1):
        args = [sign * a if torch.is_tensor(a) and a.is_floating_point() else a for a in inputs]
        y = model(*args)
        for name, text in FAULTS.items():
            got: Any = eval(text, {"torch": torch, "y": y, "args": args})
            if got.shape == y.shape and got.dtype == y.dtype:
                passed.setdefault(name, is_close(y, got, 1e-4))
                tried |= set() if is_close(y, got, 0) else {name}
            del got
        del args, y
    return {name: passed[name] for name in FAULTS if name in tried}


def record_of(judge: kgauge.Judge, problem: Path, device: str) -> Record:
    start_s = time.monotonic()
    tries: Record = {name: {"allclose": passed} for name, passed in passed_by_allclose(problem, device).items()}
    torch.cuda.empty_cache()
    try:
        judge.open(problem)
        for name, one in tries.items():
            found = judge(problem.read_text() + SOLUTION.format(FAULTS[name]))
            one.update(status=found.status, cause=found.cause, reason=found.reason)
    except kgauge.Error as error:
        tries = {name: {"status": "error", "cause": None, "reason": str(error), **one} for name, one in tries.items()}
    return {"problem": name_of(problem), "seconds": round(time.monotonic() - start_s, 1), "tries": tries}


def is_right(name: str, one: Record) -> bool:
    """A fault counts as caught only if its values are what was objected to."""
    return bool(one["status"] == "ok" if name == "itself" else (one["status"], one["cause"]) == ("wrong", "mismatch"))


def summarise(records: list[Record]) -> None:
    for name in FAULTS:
        tries = {record["problem"]: record["tries"][name] for record in records if name in record["tries"]}
        ours = sum(is_right(name, one) for one in tries.values())
        theirs = sum(one["allclose"] == (name == "itself") for one in tries.values())
        verb = "passes" if name == "itself" else "catches"
        print(f"{name}: of {len(tries)}, kgauge {verb} {ours}, and allclose {theirs}")
        for problem, one in tries.items():
            if not is_right(name, one):
                print(f"  {problem}: {one['status']}: {one['reason']}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("levels", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, default=250)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--saved", type=Path)
    flags = parser.parse_args()
    problems = sorted(path for level in flags.levels for path in level.glob("*.py"))
    sample = random.Random(0).sample(problems, min(flags.sample, len(problems)))
    lines = flags.saved.read_text().splitlines() if flags.saved and flags.saved.exists() else []
    records = {record["problem"]: record for record in map(json.loads, lines)}
    with kgauge.Judge(FIRST, device=flags.device, timed=False, timeout=600) as judge:
        for problem in [problem for problem in sample if name_of(problem) not in records]:
            record = records[name_of(problem)] = record_of(judge, problem, flags.device)
            judge.open(FIRST)  # which frees the memory
            print(f"{record['problem']}: {record['seconds']} s", flush=True)
            if flags.saved:
                with flags.saved.open("a") as file:
                    print(json.dumps(record), file=file)
    summarise([records[name_of(problem)] for problem in sample])


if __name__ == "__main__":
    main()
