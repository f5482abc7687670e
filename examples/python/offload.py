"""PyTorch on the CPU against PyTorch on a GPU: from which size is the GPU worth it?

With --no-gpu, or on a machine with none, the "GPU" side runs on the CPU, as a bridge does that has quietly fallen back.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import kgauge
import torch
from torch.nn import functional

Shape = tuple[int, ...]
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
ROW = "{:<42}{:>10}{:>10}{:>10}{:>11}{:>10}  {}"


@dataclass
class Work:
    name: str
    fn: Callable[..., Any]
    shapes: list[Shape]
    dtype: str = "f32"
    backward: bool = False


def linear(batch: int, inputs: int, outputs: int, dtype: str) -> Iterator[Work]:
    shapes: list[Shape] = [(batch, inputs), (outputs, inputs), (outputs,)]
    yield Work(f"linear {batch}x{inputs}x{outputs}", functional.linear, shapes, dtype)
    yield Work(f"linear+backward {batch}x{inputs}x{outputs}", functional.linear, shapes, dtype, backward=True)


def works() -> Iterator[Work]:
    for dtype in DTYPES:
        for n in (64, 256, 1024, 2048)[dtype != "f32" :]:
            yield Work(f"matmul {n}", torch.matmul, [(n, n)] * 2, dtype)
    for name, fn, count in (("mm", torch.mm, 2), ("addmm", torch.addmm, 3)):
        for n in (512, 1024, 2048):
            yield Work(f"{name} {n}", fn, [(n, n)] * count)
    for b, m, k, n in (
        (8, 128, 64, 128),
        (16, 256, 64, 256),
        (32, 512, 64, 512),
        (8, 128, 128, 128),
        (16, 256, 256, 256),
    ):
        yield Work(f"batched {b}x{m}x{k}x{n}", torch.bmm, [(b, m, k), (b, k, n)])
    for b, s, d, n in ((2, 512, 1024, 1024), (4, 256, 2048, 2048), (2, 1024, 2048, 4096)):
        yield Work(f"mixed rank {b}x{s}x{d}x{n}", torch.matmul, [(b, s, d), (d, n)])
    for sizes in ((32, 512, 512), (64, 1024, 1024), (32, 2048, 2048), (64, 2048, 4096)):
        yield from linear(*sizes, "f32")
    for sizes in ((32, 1024, 1024), (32, 2048, 2048), (64, 2048, 4096)):
        yield from linear(*sizes, "bf16")
    for shape in ((1, 8, 256, 64), (1, 14, 512, 64), (2, 14, 256, 64)):
        yield Work("attention " + "x".join(map(str, shape)), functional.scaled_dot_product_attention, [shape] * 3)


def verdict(cpu: kgauge.Result, gpu: kgauge.Result) -> str:
    if "no GPU activity" in gpu.reason:
        return "fell back to the CPU"
    if not (cpu.ok and gpu.ok and cpu.time_us and gpu.time_us):
        return f"{gpu.status}: {gpu.reason}" if cpu.ok else f"the CPU side is {cpu.status}: {cpu.reason}"
    if gpu.time_us.ci[1] < cpu.time_us.ci[0]:
        return "GPU wins"
    return "CPU wins" if cpu.time_us.ci[1] < gpu.time_us.ci[0] else "a tie"


def figure(value: float | None, form: str) -> str:
    return "-" if value is None else form.format(value)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-gpu", action="store_true", help="switch the GPU path off")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the rows that hold this")
    parser.add_argument("--budget", type=float, default=0.1, metavar="SECONDS", help="for sampling each side")
    flags = parser.parse_args()
    gpu = next((kind for kind in ("cuda", "xpu", "mps") if getattr(torch, kind).is_available()), "cpu")
    device = "cpu" if flags.no_gpu else gpu
    print(ROW.format("", "CPU µs", "GPU µs", "speed-up", "max error", "launches", "verdict"))
    sound = True
    for work in works():
        title = f"{work.name} {work.dtype}"
        if flags.only not in title:
            continue
        theirs = [torch.randn(shape).to(device, DTYPES[work.dtype]) for shape in work.shapes]
        ours = [tensor.to("cpu", torch.float32) for tensor in theirs]
        cpu, other = kgauge.compare(
            {"cpu": (work.fn, *ours), "gpu": (work.fn, *theirs)},
            reference=work.fn,
            backward=work.backward,
            budget=flags.budget,
            roofline=False,
        )
        sound &= cpu.ok and other.ok
        times = [figure(side.median_us, "{:.1f}") for side in (cpu, other)]
        error = figure(other.error.max_abs if other.error else None, "{:.1e}")
        launches = figure(other.launches, "{}")
        print(
            ROW.format(title, *times, figure(other.speedup, "{:.2f}x"), error, launches, verdict(cpu, other)),
            flush=True,
        )
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
