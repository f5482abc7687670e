"""Checks each built-in op's formula, and the gradients that kgauge derives from it, against PyTorch in f64.

Usage: python3 benchmarks/formulas.py build/kgauge [OP ...]

It uses the op's [check] shapes, and needs no GPU. Differences are shares of the largest value. Block formats enter as
their decoded values. The tests hold the decoders to ggml's.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy
import torch
from figures import Figure, report
from torch_ops import OPS, call

SUITES = Path(__file__).parent.parent / "suites"


def kgauge(*arguments: str) -> Any:
    command = [sys.argv[1], *arguments, "--device", "cpu", "--json", "-"]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    return json.loads(ran.stdout or sys.exit(ran.stderr))["cases"]


def dumped(*arguments: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        kgauge("check", *arguments, "--dump", folder)
        return {path.stem: torch.from_numpy(numpy.load(path)).double() for path in Path(folder).glob("*/*.npy")}


def in_pytorch(case: Any, saved: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    names, outputs, _ = OPS[case["benchmark"]]
    inputs = {name: saved.get(f"{name}.before", saved[name]).clone().requires_grad_() for name in names}
    results = call(case, list(inputs.values()))
    return inputs, dict(zip(outputs, results if isinstance(results, tuple) else [results], strict=True))


def difference(ours: Any, theirs: Any) -> float:
    return float((ours - theirs.detach()).abs().max() / theirs.detach().abs().max())


def gradient_differences(case: Any, saved: dict[str, Any]) -> Iterator[float]:
    """Of each real output by each real input that it depends on. The kernel is empty: only the reference is wanted."""
    inputs, outputs = in_pytorch(case, saved)
    text = next(SUITES.glob(f"*/{case['benchmark']}.toml")).read_text()
    if based_on := re.search(r'^op = "(\w+)"', text, re.MULTILINE):
        text = next(SUITES.glob(f"*/{based_on[1]}.toml")).read_text()
    axes = "".join(f"{name} = {json.dumps(value)}\n" for name, value in case["params"].items())
    text = f"[axes]\n{axes}" + text[text.index("[inputs]") : text.index("\n[check]")]
    whole = set(re.findall(r'^(\w+) = (?:{ type = )?"[iu]\d', text, re.MULTILINE))
    pairs = [
        (y, x)
        for y, value in outputs.items()
        for x, leaf in inputs.items()
        if x not in whole
        and value.requires_grad
        and torch.autograd.grad(value.sum(), leaf, retain_graph=True, allow_unused=True)[0] is not None
    ]
    seeds = "".join(f'seed_{y} = "f32{list(outputs[y].shape)}"\n' for y in dict(pairs))
    gradients = "".join(f'{y}_by_{x} = "f32{list(inputs[x].shape)}"\n' for y, x in pairs)
    lines = "".join(f"\n{y}_by_{x} = grad({y}, {x}, seed_{y})" for y, x in pairs)
    text = text.replace("[inputs]\n", f"[inputs]\n{seeds}").replace("[outputs]\n", f"[outputs]\n{gradients}")
    text = re.sub(r'formula = "+([^"]*)"+', lambda found: f'formula = """{found[1]}{lines}"""', text)
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, f"{case['benchmark']}.toml")
        spec.write_text(f'{text}\n[[kernel]]\nsource = "k.cpp"\nentry = "k"\nargs = []\n')
        Path(folder, "k.cpp").write_text("void k() {}\n")
        saved = dumped(str(spec))
    inputs, outputs = in_pytorch(case, saved)
    for y, x in pairs:
        (theirs,) = torch.autograd.grad(outputs[y], inputs[x], saved[f"seed_{y}"], retain_graph=True)
        yield difference(saved[f"{y}_by_{x}.expected"], theirs)


def figures(op: str) -> Iterator[Figure]:
    # Logits of 16 bits tie, and PyTorch breaks ties in a way of its own.
    target = [op, "--axis", "T=f32"] if op == "topk_routing" else [op]
    cases = [case for case in kgauge("list", *target) if case["check_shape"] and case["status"] is None]
    # The last is differentiated.
    cases.sort(key=lambda case: not str(case["params"].get("T")).startswith("i"))
    values = []
    for case in cases:
        saved = dumped(*target, "--filter", case["id"])
        values += [difference(saved[f"{name}.expected"], value) for name, value in in_pytorch(case, saved)[1].items()]
    yield Figure(f"{op}: the largest difference, in 1e-15", [1e15 * max(values)], 1000)
    yield Figure(f"{op}: that of its gradients", [1e15 * max(gradient_differences(cases[-1], saved))], 1000)


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    return report(figure for op in sys.argv[2:] or OPS for figure in figures(op))


if __name__ == "__main__":
    sys.exit(main())
