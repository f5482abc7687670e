"""Run it with `pytest`, or gate it with `kgauge gate test_softmax.py`. With no GPU, set TRITON_INTERPRET=1."""

from typing import Any

import pytest
import torch
import torch_softmax
import triton_softmax

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
ROWS = 4096 if DEVICE == "cuda" else 2


@pytest.mark.axes(d=[33, 1024, 4096])
def test_softmax(gauge: Any, d: int) -> None:
    gauge.bench(triton_softmax.softmax, torch.randn(ROWS, d, device=DEVICE), reference=torch_softmax.softmax)
