"""Checks each built-in op's formula against PyTorch in f64, on the op's [check] shapes. It needs no GPU.

Usage: python3 benchmarks/formulas.py build/kgauge

Differences are shares of the largest value. Block formats enter as their decoded values. The tests hold the
decoders to ggml's.
"""

import json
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


def kgauge(*arguments: str) -> Any:
    command = [sys.argv[1], *arguments, "--device", "cpu", "--json", "-"]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)["cases"]


def differences(op: str) -> Iterator[float]:
    inputs, outputs, _ = OPS[op]
    cases = [case for case in kgauge("list", op) if case["check_shape"] and case["status"] is None]
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            kgauge("check", op, "--filter", case["id"], "--dump", folder)
            saved = {path.stem: torch.from_numpy(numpy.load(path)).double() for path in Path(folder).glob("*/*.npy")}
        theirs = call(case, [saved[name] for name in inputs])
        for name, tensor in zip(outputs, theirs if isinstance(theirs, tuple) else [theirs], strict=True):
            yield float((saved[f"{name}.expected"] - tensor).abs().max() / tensor.abs().max())


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    return report(Figure(f"{op}: the largest difference, in 1e-15", [1e15 * max(differences(op))], 100) for op in OPS)


if __name__ == "__main__":
    sys.exit(main())
