"""Plants small faults in the suites' CPU and OpenCL kernels, one at a time, and counts how many the check catches.

Usage: python3 benchmarks/mutants.py build/kgauge [MUTANTS]

A mutant that does not build is passed over. One that passes must be in mutants.json, with the reason.
A hang counts as caught, so run it on an idle machine.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, report

HERE = Path(__file__).resolve().parent
SUITES = HERE.parent / "suites"

# For each kernel, the specs that run it. Each has one small shape, beside those of its [check] table. A size of 129 is
# one past a whole number of tiles.
ROWS = ["rows,d=16,256"]
CHECKS = {
    "gemm/gemm": [
        ("gemm/gemm.toml", ["M,N,K=129,129,129", "T=bf16"]),
        ("offload/bmm.toml", ["B,M,K,N=2,64,64,64"]),
        ("offload/addmm.toml", ["n=64"]),
        ("offload/linear_backward.toml", ["B,K,N=64,64,64"]),
        ("offload/linear.toml", ["B,K,N=64,64,64"]),
    ],
    "llm/attention": [("llm/attention.toml", ["B,H,G,S,D=1,4,2,129,64"])],
    "llm/matvec": [("llm/matvec.toml", ["K,N=256,256", "T=bf16"])],
    "offload/column_sums": [("offload/linear_backward.toml", ["B,K,N=64,64,64"])],
    "quant/dequantize": [("quant/dequantize.toml", ["M,K=8,512", "Q=q4_K"])],
    "quant/quant_matvec": [("quant/quant_matvec.toml", ["M,K=8,512", "Q=q4_K"])],
    "relu/relu": [("relu/relu.toml", ["n=64", "T=f32,f16,i8"])],
    **{
        f"llm/{op}": [(f"llm/{op}.toml", ROWS)]
        for op in ("geglu", "layernorm", "rmsnorm", "silu", "silu_mul", "softmax")
    },
}
DEVICES = {".cpp": "cpu", ".cl": "opencl"}

# The kind of fault, what it finds, and what it puts there.
MUTATIONS = [
    ("bound", r" < ", [" <= ", " + 1 < "]),
    ("bound", r" <= ", [" < "]),
    ("bound", r" >= ", [" > "]),
    ("bound", r"(?<=\w = )0(?=;)", ["1"]),
    ("index", r"(?<=\[)[a-z]+(?=\])", [r"\g<0> + 1", "0"]),
    ("index", r"(?<=, )(?:i|j|d|at|row|column)(?=[,)])", [r"\g<0> + 1", "0"]),
    ("operator", r" \+ ", [" - "]),
    ("operator", r" - ", [" + "]),
    ("operator", r" \* ", [" + "]),
    ("operator", r" / ", [" * "]),
    ("operator", r" % ", [" / "]),
    ("operator", r" \+= ", [" = ", " -= "]),
    ("operator", r" \*= ", [" = "]),
    ("operator", r" && ", [" || "]),
    ("operator", r"\b(f?)max\(", [r"\1min("]),
    ("operator", r"\bmin\(", ["max("]),
    ("constant", r"(?<![\w.-])\d+(?![\w.])", [r"(\g<0> + 1)"]),
    ("constant", r"(?<![\w.])\d+(?:\.\d+|e-\d+)[fF]", [r"(\g<0> * 1.1f)", "0.0f"]),
    ("constant", r"-INFINITY|-MAXFLOAT", ["0.0f"]),
    ("dropped statement", r"^ +(?!const|float|long|int|using|return|__local)[a-z][^{}]*;$", ["{}"]),
]


@dataclass(frozen=True)
class Mutant:
    file: str
    kind: str
    line: int
    text: str  # the line as it becomes

    @property
    def name(self) -> str:
        return f"{self.file}: {self.text.strip()}" + (f" at {self.line + 1}" if self.text == "{}" else "")


def all_mutants() -> Iterator[Mutant]:
    for file in (kernel + suffix for kernel in CHECKS for suffix in DEVICES):
        for number, line in enumerate((SUITES / file).read_text().splitlines()):
            if line.lstrip().startswith(("//", "#include", "#pragma", "template")):
                continue
            for kind, pattern, replacements in MUTATIONS:
                for found in re.finditer(pattern, line):
                    for new in replacements:
                        yield Mutant(
                            file, kind, number, line[: found.start()] + found.expand(new) + line[found.end() :]
                        )


def verdict(binary: Path, mutant: Mutant) -> str:
    """One of "caught", "passed" and "unbuilt"."""
    with tempfile.TemporaryDirectory() as name:
        suites = shutil.copytree(SUITES, Path(name) / "suites")
        source = suites / mutant.file
        lines = source.read_text().splitlines()
        lines[mutant.line] = mutant.text
        source.write_text("\n".join(lines) + "\n")
        for spec, axes in CHECKS[str(Path(mutant.file).with_suffix(""))]:
            flags = ["--device", DEVICES[source.suffix], "--timeout", "30", "--json", "-"]
            flags += [word for axis in axes for word in ("--axis", axis)]
            done = subprocess.run([binary, "check", suites / spec, *flags], capture_output=True, text=True, check=False)
            if not done.stdout:
                sys.exit(done.stderr)
            statuses = {case["status"] for case in json.loads(done.stdout)["cases"]}
            if statuses & {"wrong", "crashed"}:
                return "caught"
            if "error" in statuses:
                return "unbuilt"
    return "passed"


def figures(binary: Path, wanted: int) -> Iterator[Figure]:
    reasons = json.loads((HERE / "mutants.json").read_text())
    listed = {name: group for group in ("missed", "harmless") for names in reasons[group].values() for name in names}
    mutants = list(dict.fromkeys(all_mutants()))
    for file in sorted({mutant.file for mutant in mutants}):
        if verdict(binary, Mutant(file, "", 0, "")) != "passed":  # the first line is a comment
            sys.exit(f"{file} fails as it is")
    random.Random(0).shuffle(mutants)
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for mutant, found in zip(mutants, pool.map(lambda each: verdict(binary, each), mutants), strict=True):
            if found == "passed":
                found = listed.get(mutant.name, "not listed")
                print(f"{found}: {mutant.name}", file=sys.stderr, flush=True)
            counts[found] += 1
            if counts.total() - counts["unbuilt"] == wanted:
                pool.shutdown(cancel_futures=True)
                break
    built = counts.total() - counts["unbuilt"]
    yield Figure("mutants that build", [built], least=500)
    yield Figure("those that change no result", [counts["harmless"]])
    yield Figure("those that pass and are not listed", [counts["not listed"]], 0)
    yield Figure("of the others, caught, %", [100 * counts["caught"] / (built - counts["harmless"])], least=99)


def main() -> int:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["KGAUGE_CACHE_DIR"] = cache
        return report(figures(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) == 3 else 520))


if __name__ == "__main__":
    sys.exit(main())
