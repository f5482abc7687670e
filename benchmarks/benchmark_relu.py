"""torch.relu against itself, as Benchmark classes. The kernel is `torch`."""

from typing import Any

import torch
from kernels.benchmark import Benchmark


class Relu:
    side: int
    dtype: Any
    device: str
    kernel: Any

    def setup(self) -> None:
        self.x = (32 * torch.randn(self.side, self.side, device=self.device)).to(self.dtype)
        self.out = torch.empty_like(self.x)

    def benchmark_allocating(self) -> None:
        self.out = self.kernel.relu(self.x)

    def benchmark_preallocated(self) -> None:
        # torch.relu has no `out`. This is the kernel that it launches.
        self.kernel.clamp_min(self.x, 0, out=self.out)

    def verify_allocating(self) -> Any:
        return torch.relu(self.x)

    verify_preallocated = verify_allocating


for side in (1024, 4096):
    for dtype in ("float32", "float16", "bfloat16", "int8"):
        name = f"Relu{side}_{dtype}"
        globals()[name] = type(name, (Relu, Benchmark), {"side": side, "dtype": getattr(torch, dtype)})
