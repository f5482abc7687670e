"""Runs the gallery and writes its page: kgauge's verdict on each kernel, beside what allclose would have said.

Usage: python3 gallery/make_page.py build/kgauge docs/gallery.md
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Values = NDArray[np.float64]

GALLERY = Path(__file__).resolve().parent
HANG = GALLERY / "crash" / "hang.toml"
BACKENDS = {"cpu": "CPU", "opencl": "OpenCL", "cuda": "CUDA"}
# The status that each prefix of a kernel's name promises.
PROMISED = {"wrong": "wrong", "crash": "crashed", "sound": "ok"}

ASSERT_CLOSE = {"f32": (1.3e-6, 1e-5), "f16": (1e-3, 1e-5), "bf16": (1.6e-2, 1e-5)}
# Each gives rtol and atol for an output's dtype.
RULES: dict[str, Callable[[str], tuple[float, float]]] = {
    "`allclose` at 1e-2": lambda _: (1e-2, 1e-2),
    "`allclose` defaults": lambda _: (1e-5, 1e-8),
    "`assert_close` defaults": lambda dtype: ASSERT_CLOSE.get(dtype, (0, 0)),
}

INTRODUCTION = """\
# The gallery

`gallery/` holds {wrong} kernels that give wrong answers, {crash} that crash or hang, and {sound} that are sound and
differ honestly. They are ordinary specs, and none sets a tolerance. A kernel's name says what it is, and the `Gallery`
tests hold kgauge to that. To run them, with a short timeout for the one that hangs:

```sh
kgauge run gallery --timeout 5   # exits with 1
```

| check | passes, of {wrong} wrong kernels | rejects, of {sound} sound kernels |
| --- | --- | --- |
{scores}

This page is written by [a script](../gallery/make_page.py), with seed 0. It lists the kernels
that ran on these devices:

{devices}

## What allclose is given

It gets what an ordinary harness has: one launch, on the first fill, at the timed shape. The other side is the fp64
reference, rounded to the output's type. So allclose cannot see a fault on another fill, shape or call, or damage to
other memory; where it rejects such a kernel, it does so for ordinary rounding. Unwritten outputs and the memory around
each tensor hold kgauge's poison, which helps allclose: an ordinary harness may find zeros there, or an earlier right
answer. A kernel counts above if it is misjudged on any device.

| column | rtol | atol |
| --- | --- | --- |
| `allclose` at 1e-2 | 1e-2 | 1e-2 |
| `allclose` defaults, as `torch.allclose` | 1e-5 | 1e-8 |
| `assert_close` defaults, as in `torch.testing` | f32 1.3e-6, f16 1e-3, bf16 1.6e-2, integers 0 | 1e-5, integers 0 |
"""


@dataclass
class Kernel:
    """One row of the page: a kernel on every device that ran it."""

    name: str
    spec: Path
    purpose: str
    output: str
    dtype: str
    cases: list[Json] = field(default_factory=list)
    # For each rule, whether it passes the first launch on each backend.
    passes: dict[str, dict[str, bool]] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return self.name.split("-")[0]

    @property
    def failures(self) -> list[Json]:
        return [case for case in self.cases if case["status"] != "ok"]

    def misjudged_by_kgauge(self) -> bool:
        statuses: dict[str, set[str]] = {}
        for case in self.cases:
            statuses.setdefault(case["device"], set()).add(case["status"])
        # A wrong kernel may be right on some shapes.
        allowed = {PROMISED[self.kind], "ok"}
        return any(PROMISED[self.kind] not in seen or seen - allowed for seen in statuses.values())

    def misjudged_by(self, rule: str) -> bool:
        return (self.kind == "wrong") in self.passes[rule].values()


def read_kernels(specs: list[Path]) -> dict[str, Kernel]:
    kernels: dict[str, Kernel] = {}
    for spec in specs:
        text = spec.read_text(encoding="utf-8")
        ((output, dtype),) = re.findall(r'^\[outputs\]\n(\w+) = [^"]*"(\w+)\[', text, re.MULTILINE)
        for purpose, name in re.findall(r'^# (.*)\n\[\[kernel\]\]\nname = "(.*)"$', text, re.MULTILINE):
            kernels.setdefault(name, Kernel(name, spec, purpose, output, dtype))
    return kernels


def run_kgauge(command: list[str | Path], variables: dict[str, str] | None = None) -> Json:
    done = subprocess.run(
        [*command, "--json", "-"], capture_output=True, text=True, check=False, env=os.environ | (variables or {})
    )
    if not done.stdout:
        sys.exit(f"kgauge wrote no results; correct what it reports:\n{done.stderr}")
    report: Json = json.loads(done.stdout)
    return report


def without_reference(spec: Path, folder: Path) -> Path:
    """Copies a spec so that nothing judges its outputs, and `--dump` keeps those of the first launch."""
    text = re.sub(r"^\[reference\]\n.*?\n\n", "", spec.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)
    text = re.sub(
        r'^source = "(.*)"$',
        lambda found: "source = " + json.dumps(str(spec.parent / found[1]), ensure_ascii=False),
        text,
        flags=re.MULTILINE,
    )
    copy = folder / spec.name
    copy.write_text(text, encoding="utf-8")
    return copy


def dumped(root: Path, case: Json, name: str) -> Values:
    folder = re.sub("[/:]", "_", f"{case['id']}@{case['device']}")
    return np.asarray(np.load(root / folder / f"{name}.npy"), dtype=np.float64)


def rounded_to(dtype: str, values: Values) -> Values:
    if dtype not in ASSERT_CLOSE:
        return values
    if dtype == "bf16":
        fraction, exponent = np.frexp(values)
        return np.asarray(np.ldexp(np.rint(fraction * 2**8), exponent - 8), dtype=np.float64)
    return values.astype(np.float16 if dtype == "f16" else np.float32).astype(np.float64)


def apply_rules(kernels: list[Kernel], judged: Path, unjudged: Path) -> None:
    """A wrong kernel's dump in `judged` may be of a later trial, so a sound one of its spec lends the reference."""
    expected = {
        kernel.spec: rounded_to(kernel.dtype, dumped(judged, case, kernel.output + ".expected"))
        for kernel in kernels
        for case in kernel.cases
        if kernel.kind == "sound" and case["status"] == "ok" and not case["check_shape"]
    }
    for kernel in kernels:
        for case in kernel.cases:
            if kernel.kind == "crash" or case["check_shape"]:
                continue
            got = dumped(judged if kernel.kind == "sound" else unjudged, case, kernel.output)
            for rule, tolerances in RULES.items():
                close = np.allclose(got, expected[kernel.spec], *tolerances(kernel.dtype))
                kernel.passes.setdefault(rule, {})[backend_of(case)] = bool(close)


def run_gallery(binary: str, devices: list[str]) -> tuple[list[Kernel], list[Json]]:
    specs = sorted(GALLERY.glob("*/*.toml"))
    kernels = read_kernels(specs)
    specs.remove(HANG)
    chosen = [word for device in devices for word in ("--device", device)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        judged, unjudged = folder / "judged", folder / "unjudged"
        report = run_kgauge([binary, "run", *specs, *chosen, "--samples", "20", "--dump", judged])
        hung = run_kgauge([binary, "run", HANG, *chosen, "--timeout", "2"])
        for case in report["cases"] + hung["cases"]:
            if case["status"] == "error":
                sys.exit(f"{case['id']} did not run on {case['device']}; correct this first:\n{case['reason']}")
            if case["status"] != "skipped":
                kernels[case["kernel"]].cases.append(case)
        copies = [without_reference(spec, folder) for spec in specs]
        # Events cannot count launches, so a launcher that does no work on the GPU gets as far as its dump.
        run_kgauge(
            [binary, "check", *copies, *chosen, "--filter", "wrong-*", "--dump", unjudged],
            {"KGAUGE_CUDA_TIMER": "events"},
        )
        ran = [kernel for kernel in kernels.values() if kernel.cases]
        apply_rules(ran, judged, unjudged)
    return ran, report["machine"]["devices"]


def backend_of(case: Json) -> str:
    return BACKENDS[case["device"].split(":")[0]]


def escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def verdict(kernel: Kernel) -> str:
    if not kernel.failures:
        share = max(case["error"]["of_bound"] for case in kernel.cases)
        return f"{share:.2g}" if kernel.kind == "sound" else "**passes**"
    case = kernel.failures[0]
    # What follows a semicolon is advice.
    reason = case["reason"].splitlines()[0].split("; ")[0]
    return escaped(("on the check shape, " if case["check_shape"] else "") + reason)


def rule_verdict(kernel: Kernel, rule: str) -> str:
    if kernel.kind == "crash":
        return "no answer"
    right, mistaken = ("rejects", "passes") if kernel.kind == "wrong" else ("passes", "rejects")
    fooled = [backend for backend, passes in kernel.passes[rule].items() if passes == (kernel.kind == "wrong")]
    if not fooled:
        return right
    return f"**{mistaken}**" + ("" if len(fooled) == len(kernel.passes[rule]) else " on " + ", ".join(fooled))


def row(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def table(kernels: list[Kernel], heading: str) -> str:
    headings = ["kernel", "backends", "what it does", heading, *RULES]
    lines = [row(headings), row(["---"] * len(headings))]
    for kernel in kernels:
        link = f"[{escaped(kernel.name)}](../gallery/{kernel.spec.relative_to(GALLERY).as_posix()})"
        backends = ", ".join(name for name in BACKENDS.values() if name in map(backend_of, kernel.cases))
        rules = [rule_verdict(kernel, rule) for rule in RULES]
        lines.append(row([link, backends, escaped(kernel.purpose), verdict(kernel), *rules]))
    return "\n".join(lines)


def page(kernels: list[Kernel], devices: list[Json]) -> str:
    wrong, crash, sound = ([kernel for kernel in kernels if kernel.kind == kind] for kind in PROMISED)
    scores = [row(["kgauge", *(str(sum(k.misjudged_by_kgauge() for k in kind)) for kind in (wrong, sound))])]
    scores += [
        row([rule, *(str(sum(k.misjudged_by(rule) for k in kind)) for kind in (wrong, sound))]) for rule in RULES
    ]
    introduction = INTRODUCTION.format(
        wrong=len(wrong),
        crash=len(crash),
        sound=len(sound),
        scores="\n".join(scores),
        devices="\n".join("- " + escaped(f"{each['id']}: {each['name']}; {each['driver']}") for each in devices),
    )
    return (
        f"{introduction}\n## Wrong kernels\n\nMistaken verdicts are in bold.\n\n{table(wrong + crash, 'kgauge says')}\n"
        "\n## Sound kernels\n\nThe error is the worst on any device, fill and shape. Above 1 a kernel is wrong.\n\n"
        f"{table(sound, 'error / bound')}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the kgauge program")
    parser.add_argument("output", type=Path, help="the Markdown file to write")
    parser.add_argument("--device", action="extend", nargs="+", default=[], help="default: the first of each backend")
    arguments = parser.parse_args()
    kernels, devices = run_gallery(arguments.binary, arguments.device)
    arguments.output.write_text(page(kernels, devices), encoding="utf-8")
    if misjudged := [kernel.name for kernel in kernels if kernel.misjudged_by_kgauge()]:
        sys.exit(f"kgauge misjudged {', '.join(misjudged)}; see why with `kgauge run gallery --filter NAME`")


if __name__ == "__main__":
    main()
