import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
import torch
from kgauge._command import PROGRAM

ROOT = Path(__file__).resolve().parents[2]
os.environ.setdefault("KGAUGE_CACHE_DIR", os.path.join(tempfile.gettempdir(), f"kgauge-tests-{os.getuid()}"))
os.environ["KGAUGE_PYTHON"] = sys.executable
for name in ("GITHUB_STEP_SUMMARY", "GITHUB_BASE_REF"):
    os.environ.pop(name, None)

if "cuda" in os.environ.get("KGAUGE_REQUIRE", "").split(",") and not torch.cuda.is_available():
    raise pytest.UsageError("KGAUGE_REQUIRE names cuda, and PyTorch finds no CUDA device")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
QUICK = {"samples": 6, "warmup": 1, "roofline": False}


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    torch.manual_seed(0)
    return request.param


class Project:
    def __init__(self, path):
        self.path = path

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text))

    def run(self, *words):
        return subprocess.run([PROGRAM, *words], cwd=self.path, capture_output=True, text=True, check=False)

    def load(self, name):
        return json.loads((self.path / name).read_text())

    def cases(self, *words):
        done = self.run(*words, "--json", "-")
        assert done.stdout, done.stderr
        return done, {case["id"]: case for case in json.loads(done.stdout)["cases"]}

    def commit(self):
        git = ["git", "-c", "user.name=kgauge", "-c", "user.email=", "-c", "commit.gpgsign=false"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "base"]):
            subprocess.run(git + words, cwd=self.path, check=True)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


# Markup, a table break, a spreadsheet's formula, the end of a script, and placeholders.
NASTY = '=1+1|`x` *b* <img src=x onerror="window.hit=1"></script><!-- {contents} &amp; [a](b),;é'

SPEC = """
[axes]
"m,n" = [[8, 16], [32, 64], [128, 256]]
[inputs]
x = "f32[m, n]"
[outputs]
y = "f32[m, n]"
[reference]
formula = "y[i,j] = 2 * x[i,j]"
"""
KERNEL = """
[[kernel]]
name = '''{name}'''
source = "{source}"
entry = "twice"
args = ["x", "y", "i32({count})"]
{more}
"""


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A project with run.json and gate.json, which hold cases of every kind under names that are not plain."""
    project = Project(tmp_path_factory.mktemp("saved"))
    project.write("k.cpp", "void twice(const float* x, float* y, int n) { while (n--) y[n] = 2 * x[n]; }")
    project.write("bad.cpp", f"#error {NASTY} </pre> ```\n")
    kernels = [
        {"name": NASTY, "source": "k.cpp", "count": "m * n", "more": "params = { B = [1, 2] }"},
        {"name": "plain", "source": "k.cpp", "count": "m * n", "more": ""},
        {"name": "short", "source": "k.cpp", "count": "(m - 2) * n", "more": "where = 'm == 8'"},
        {"name": "broken", "source": "bad.cpp", "count": "1", "more": "where = 'm == 8'"},
    ]
    project.write("twice.toml", SPEC + "".join(KERNEL.format(**kernel) for kernel in kernels))
    done = project.run("run", "--samples", "24", "--cache", "warm", "--baseline", "plain", "--json", "run.json")
    assert done.returncode == 1, done.stderr

    def claim(*times_ms):
        names = ["same", "slower", "faster", NASTY]
        project.write("times.txt", "".join(f"{n}: {ms} ms PASS\n" for n, ms in zip(names, times_ms, strict=False)))

    claim(1.0, 1.0, 1.0, 1.0)
    project.commit()
    claim(1.0, 1.1, 0.9)
    done = project.run("gate", "--base", "HEAD", "--run", "cat times.txt", "--json", "gate.json")
    assert done.returncode == 1, done.stderr
    return project


@pytest.fixture(scope="session")
def explained(tmp_path_factory):
    """A project with why.json, whose kernel has a scalar loop on line 2, and markup beside it."""
    project = Project(tmp_path_factory.mktemp("explained"))
    loop = "while (n--) { for (int k = 0; k < 99; ++k) c = c * x[n] * 0; y[n] = 2 * x[n] + c; }"
    project.write("k.cpp", f"void twice(const float* x, float* y, int n) {{ float c = 0;\n{loop} // {NASTY}\n}}")
    project.write("twice.toml", SPEC + KERNEL.format(name="k", source="k.cpp", count="m * n", more=""))
    done = project.run("explain", "--axis", "m,n=32,64", "--cache", "warm", "--no-roofline", "--json", "why.json")
    assert done.returncode == 0, done.stderr
    return project
