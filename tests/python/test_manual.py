"""Runs what the manual shows.

A command runs unless its comment says what it `needs`. It must exit with 0, or as its comment says, and print what
the page shows. A block that starts with a file's name in a comment writes or patches that file.
"""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import jsonschema
import kgauge
import pytest
import tomllib
import torch
import yaml
from conftest import PROGRAM, ROOT
from test_scripts import KERNEL, SCRIPT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)

# These run the tests, so it is CI that runs them.
IN_CI = ("make demo", "make test")
# Flags that keep a command short.
QUICK = "--samples 3 --cache warm --device cpu"
NARROWED = {
    "kgauge run relu": f"{QUICK} --axis n=64",
    "kgauge run ./saxpy relu": f"{QUICK} --axis n=64",
    "kgauge run llm": f"{QUICK} --filter silu --axis rows=8",
    "kgauge run gallery": f"{QUICK} --filter gemm/wrong-last-rows",
    "./saxpy --axis": QUICK,
    "kgauge gate build/saxpy": "--trials 1 --axis n=64",
    "kgauge gate benchmarks/benchmark.py": "--trials 1 --device cpu",
}

TWICE = """
op = "relu"
axes = { n = 64, T = "f32" }
[[kernel]]
source = "relu.cpp"
entry = "relu"
args = ["x", "y", "i32(n * n)"]
"""
SOURCE = "void relu(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = x[i] > 0 ? x[i] : 0; }"
PROGRAM_LINES = "#!/bin/sh\\necho a: 1.0 ms PASS\\n"

# What a part of a spec needs round it, in the order of the page's blocks. They are listed, and not built.
ANY_KERNEL = '\n[[kernel]]\nsource = "bench/relu.cpp"\nentry = "relu"\n'
MATVEC = 'inputs = { w = "f32[4, 8]", x = "f32[8]" }\noutputs = { y = "f32[4]" }\n'
ATTENTION = """axes = { D = 8, group = 2, T = "f16" }
inputs = { q = "T[4, 5, D]", k = "T[2, 5, D]", v = "T[2, 5, D]" }
outputs = { o = "T[4, 5, D]" }
[reference]
"""
FRAMES = {
    "spec": [
        'outputs = { y = "T[tiles]" }\n@' + ANY_KERNEL,
        'axes = { T = "f16", rows = 2, d = 256, n = 4 }\n@' + ANY_KERNEL,
        MATVEC + "@" + ANY_KERNEL,
        MATVEC + "@" + ANY_KERNEL,
        'inputs = { x = { type = "f32[4]", fill = "ones" } }\noutputs = { y = "f32[4]" }\n@' + ANY_KERNEL,
    ],
    "explain": ['op = "relu"' + ANY_KERNEL + "params = { TILE = 32 }\n@"],
    "bounds": ['op = "gemm"' + ANY_KERNEL + "@"],
    "formulas": [ATTENTION + "@" + ANY_KERNEL, 'axes = { T = "f32", rows = 2, d = 8 }\n@' + ANY_KERNEL],
}


def blocks_in(page):
    return [(kind, textwrap.dedent(text)) for _, kind, text in BLOCK.findall(page.read_text())]


class Reader:
    """Someone who follows one page, in a repository that holds what the page takes for granted."""

    def __init__(self, page, project):
        self.page, self.project = page, project
        self.frames = iter(FRAMES.get(page.stem, []))
        self.names = {"kgauge": kgauge, "torch": torch, "x": torch.randn(8, 64)}
        self.names.update(my_softmax=lambda x: x.softmax(-1), my_relu=lambda x: x.clamp(min=0))
        who = {f"GIT_{role}_{key}": "kgauge" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
        path = f"{Path(PROGRAM).parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.variables = {**os.environ, **who, "GIT_CONFIG_GLOBAL": os.devnull, "PATH": path}
        if page.stem != "tutorial":
            self.furnish()

    def furnish(self):
        project = self.project
        project.write("bench/relu.toml", TWICE)
        project.write("bench/relu.cpp", SOURCE)
        project.write("bench/Makefile", f"gemm:\n\tprintf '{PROGRAM_LINES}' >gemm; chmod +x gemm\n")
        if self.page.stem == "manifests":
            for folder, target, binary in (("gemm", "bf16", "bench_bf16"), ("comm", "all", "ring")):
                recipe = f"mkdir -p build; printf '{PROGRAM_LINES}' >build/{binary}; chmod +x build/{binary}"
                project.write(f"kernels/{folder}/Makefile", f"{target}:\n\t{recipe}\n")
            project.write("kernels/norm/rms.toml", TWICE.replace("relu.cpp", "../../bench/relu.cpp"))
            project.write("kernels.tsv", blocks_in(self.page)[0][1])
        if self.page.stem == "kernels":
            project.write("benchmarks/benchmark.py", SCRIPT)
            project.write("my_kernel.py", KERNEL)
        if self.page.stem == "library":
            if "KGAUGE_SAXPY" not in os.environ:
                pytest.skip("this needs the installed library, as scripts/test-packages.sh has it")
            shutil.copy(os.environ["KGAUGE_SAXPY"], project.path)
            shutil.copy(ROOT / "examples/library/saxpy.cpp", project.path)
            lines = next(text for kind, text in blocks_in(self.page) if kind == "cmake")
            project.write(
                "CMakeLists.txt",
                "cmake_minimum_required(VERSION 3.22)\nproject(saxpy CXX)\nadd_executable(saxpy saxpy.cpp)\n" + lines,
            )
        self.sh("git init -q -b main && git add . && git commit -qm start")
        links = {
            "mine.cu": "examples/rmsnorm/rmsnorm.cu",
            "rmsnorm.cu": "examples/rmsnorm/rmsnorm.cu",
            "gemm.metal": "suites/gemm/gemm.metal",
        }
        for name, target in {
            **links,
            "reference.cpp": "gallery/scan/reference.cpp",
            "gallery": "gallery",
            "examples": "examples",
        }.items():
            (project.path / name).symlink_to(ROOT / target)
        pytest.importorskip("numpy").save(project.path / "expected.npy", [1.0] * 4)

    def sh(self, line, shown="", **variables):
        command, _, comment = line.partition("  # ")
        command = command.strip()
        if comment.strip().startswith("needs "):
            return
        if command in IN_CI:
            assert command in (ROOT / ".ci/run").read_text()
            return
        command += "".join(f" {flags}" for start, flags in NARROWED.items() if command.startswith(start))
        done = subprocess.run(
            ["sh", "-c", command], cwd=self.project.path, env=self.variables | variables, capture_output=True, text=True
        )
        assert done.returncode == (1 if "exits with 1" in comment else 0), f"{command}\n{done.stdout}{done.stderr}"
        for expected in shown.splitlines():
            assert expected == "..." or expected in done.stdout.splitlines()

    def spec(self, text):
        frame = next(self.frames, None)
        self.project.write("shown.toml", frame.replace("@", text) if frame else text)
        jsonschema.validate(
            tomllib.loads((self.project.path / "shown.toml").read_text()),
            yaml.safe_load((ROOT / "schemas/spec.schema.json").read_text()),
        )
        # A whole spec is checked where its device is present, and skipped elsewhere.
        done = self.project.run("list" if frame else "check", "shown.toml")
        assert done.returncode == 0 or (done.returncode == 3 and " skipped: no " in done.stdout), done.stderr

    def patch(self, name, text):
        old, new = ("".join(line[1:] for line in text.splitlines(True) if line[0] == sign) for sign in "-+")
        before = (self.project.path / name).read_text()
        assert old in before
        (self.project.path / name).write_text(before.replace(old, new) if old else before + new)

    def workflow(self, text):
        """Runs each use of the action, with its defaults, as GitHub would."""
        defaults = {
            name: each.get("default", "")
            for name, each in yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].items()
        }
        for job in yaml.safe_load(text)["jobs"].values():
            indices = job.get("strategy", {}).get("matrix", {}).get("index", [1])
            for index, step in ((i, step) for i in indices for step in job["steps"] if "kgauge" in step["uses"]):
                assert set(step["with"]) <= set(defaults)
                inputs = {
                    f"INPUT_{name.upper()}": value.replace("${{ matrix.index }}", str(index)).replace(
                        "${{ strategy.job-total }}", str(len(indices))
                    )
                    for name, value in (defaults | step["with"] | {"kgauge": PROGRAM}).items()
                }
                self.sh(f"'{ROOT}/scripts/action.sh'" + (" || true" if step.get("continue-on-error") else ""), **inputs)

    def follow(self, kind, text):
        if named := re.match(r"(?:#|//) (\w+\.\w+)\n", text):
            if kind == "diff":
                self.patch(named[1], text)
            else:
                self.project.write(named[1], text)
        elif kind == "sh":
            for line in text.splitlines():
                self.sh(line)
        elif kind == "console":
            self.sh(*text.removeprefix("$ ").split("\n", 1))
        elif kind == "toml":
            self.spec(text)
        elif kind == "python":
            exec(text, self.names)
        elif kind == "yaml":
            self.workflow(text)
        elif kind == "cpp":
            built = "".join(file.read_text() for file in (ROOT / "examples/library").iterdir())
            assert all(line.strip() in built for line in text.splitlines())
        else:
            assert kind in ("text", "cmake")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_in(page)], ids=lambda page: page.stem)
def test_what_a_page_shows_works(page, project, monkeypatch):
    monkeypatch.chdir(project.path)
    reader = Reader(page, project)
    for kind, text in blocks_in(page):
        reader.follow(kind, text)


def test_commands_within_sentences_work(project):
    reader = Reader(ROOT / "README.md", project)
    shown = {command for page in PAGES for command in re.findall(r"`(kgauge [^`]*)`", BLOCK.sub("", page.read_text()))}
    assert len(shown) > 20
    for command in sorted(shown, key=lambda command: (" new " in command, " gate " in command)):
        words = command.replace("\\|", "").split()[1:]
        assert words[0] in project.run("__complete", "").stdout.split(), command
        flags = {word for word in words if word.startswith("--")}
        assert flags <= set(project.run("__complete", words[0], "--").stdout.split()), command
        # Others only name a command or a flag, or stand for many.
        if len(words) > 1 and not re.search(r"[A-Z|]", command) and words[-1] not in flags:
            # A gate with no target follows links, and would take in the gallery's wrong kernels.
            for link in ("gallery", "examples") if words[0] == "gate" else ():
                (project.path / link).unlink(missing_ok=True)
            reader.sh(command + (" start" if words[0] == "new" else ""))


def test_every_flag_is_in_the_manual(project):
    manual = "".join(page.read_text() for page in PAGES)
    for command in project.run("__complete", "").stdout.split():
        for flag in set(project.run("__complete", command, "--").stdout.split()) - {"--help"}:
            assert re.search(f"`{flag}[ `]", manual), f"kgauge {command} {flag}"


def test_every_link_leads_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(
            r"\]\(([^)#:]*)#?([^)]*)\)", re.sub("`[^`]*`", "", BLOCK.sub("", page.read_text()))
        ):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                f"{page.name}: {anchor}"
            )


def test_the_ci_matrix_gates(project):
    Reader(ROOT / "docs/scale.md", project).workflow((ROOT / "examples/cluster/github.yml").read_text())
    assert "UNCHANGED" in (project.path / "report.html").read_text()


def test_the_slurm_script_merges_its_array(project):
    reader = Reader(ROOT / "docs/scale.md", project)
    project.write(
        "bin/sbatch",
        """\
        #!/bin/sh
        last=1
        while [ "${1#--}" != "$1" ]; do case $1 in --array=1-*) last=${1#*=1-} ;; esac; shift; done
        for task in $(seq "$last"); do SLURM_ARRAY_TASK_ID=$task "$@" >&2; done
        echo '7;cluster'
        """,
    )
    (project.path / "bin/sbatch").chmod(0o755)
    path = f"{project.path / 'bin'}:{reader.variables['PATH']}"
    reader.sh(f"examples/cluster/slurm.sh 3 'my results' bench --axis n=8,9,10,11 {QUICK}", PATH=path)
    assert [case["params"]["n"] for case in project.load("my results/results.json")["cases"]] == [8, 9, 10, 11]

    project.write("bench/relu.toml", "no spec")
    reader.sh(f"examples/cluster/slurm.sh 3 'my results' bench --axis n=8,9,10,11 {QUICK}", PATH=path)
    assert not (project.path / "my results/results.json").exists()
