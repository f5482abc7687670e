"""Scripts of Benchmark classes, with the real `kernels` package."""

import hashlib
import json

import pytest

pytest.importorskip("kernels.benchmark")

KERNEL = """
import torch

def relu(x, out=None):
    return torch.clamp(x, min=0, out=out)
"""

SCRIPT = """
import torch
from kernels.benchmark import Benchmark

class Relu(Benchmark):
    def setup(self):
        self.x = torch.randn(64, 64, device=self.device)

    def benchmark_plain(self):
        self.out = self.kernel.relu(self.x)

    def verify_plain(self):
        return self.x.relu()
"""

MANY = """
import ctypes, random, torch
from kernels.benchmark import Benchmark
from shared import Inherited, Imported

class Child(Inherited):
    seed = 7

class Many(Benchmark):
    def setup(self):
        self.x = torch.randn(64, 64, device=self.device)
        self.out = torch.empty_like(self.x)

    def verify(self):
        return self.x.relu()

    verify_a_crash = verify_raises = verify_preallocated = verify_lazy = verify_slightly_off = verify_bad_setup = verify

    def benchmark_a_crash(self):
        ctypes.string_at(0)

    def benchmark_raises(self):
        raise ValueError("no such tile")

    def setup_bad_setup(self):
        raise ValueError("no such shape")

    def benchmark_bad_setup(self):
        pass

    def benchmark_preallocated(self):
        self.kernel.relu(self.x, self.out)

    def benchmark_lazy(self):
        self.kernel.relu(self.x[:-2], self.out[:-2])

    def benchmark_slightly_off(self):
        self.out = self.kernel.relu(self.x) + 1e-3

    def benchmark_unchecked(self):
        self.kernel.relu(self.x, self.out)

    def setup_in_place(self):
        assert not hasattr(self, "x")
        self.x = torch.randn(64, 64, device=self.device, dtype=torch.bfloat16)
        self.out = self.x.clone()

    def benchmark_in_place(self):
        self.out.mul_(self.out.sigmoid())

    def verify_in_place(self):
        return torch.nn.functional.silu(self.x)

    def benchmark_circular(self):
        self.out = self.x + 1

    def verify_circular(self):
        return self.out
"""

SHARED = """
import random, torch
from kernels.benchmark import Benchmark

class Inherited(Benchmark):
    def setup(self):
        assert random.random() == random.Random(7).random() and torch.initial_seed() == 7
        self.x = torch.randint(-9, 9, (99,), dtype=torch.int8, device=self.device)

    def benchmark_seeded(self):
        self.out = self.kernel.relu(self.x)

    def verify_seeded(self):
        return self.x.relu()

class Imported(Inherited):
    pass
"""

QUICK = ["--iterations", "6", "--warmup", "1"]


def test_each_workload_gets_its_own_verdict(project, device):
    project.write("mine.py", KERNEL)
    project.write("benchmarks/benchmark.py", MANY)
    project.write("benchmarks/shared.py", SHARED)
    words = [
        "run",
        "benchmarks/benchmark.py",
        "--kernel",
        "mine.py",
        "--device",
        device,
        "--output",
        "hub.json",
        *QUICK,
    ]
    done, cases = project.cases(*words)
    assert done.returncode == 1
    assert {case["benchmark"]: case["status"] for case in cases.values() if case["kernel"] == "kernel"} == {
        "Child.seeded": "ok",
        "Many.a_crash": "crashed",
        "Many.bad_setup": "error",
        "Many.circular": "unverified",
        "Many.in_place": "ok",
        "Many.lazy": "wrong",
        "Many.preallocated": "ok",
        "Many.raises": "crashed",
        "Many.slightly_off": "wrong",
        "Many.unchecked": "unverified",
    }, done.stderr
    assert "last 2 rows never written" in cases["Many.lazy/kernel"]["reason"]
    assert "--kernel=mine.py" in cases["Many.lazy/kernel"]["reason"]
    assert "benchmarks/benchmark.py:23: ValueError: no such tile" in cases["Many.raises/kernel"]["reason"]

    ours, theirs = cases["Many.preallocated/kernel"], cases["Many.preallocated/reference"]
    assert theirs["status"] == "ok" and ours["method"]["cold_by"] == "flush"
    assert all(ours["method"][key] == theirs["method"][key] for key in ("timer", "cache", "cold_by", "batch", "warmup"))
    assert ours["speedup"] == pytest.approx(theirs["time_us"]["median"] / ours["time_us"]["median"])

    hub = json.loads((project.path / "hub.json").read_text())
    results = {result["workload"]: result for result in hub["results"]}
    assert [results[f"Many.{name}"]["verified"] for name in ("in_place", "lazy", "unchecked")] == [True, False, None]
    assert results["Many.lazy"]["timingResults"] is None
    timing = results["Many.preallocated"]["timingResults"]
    assert list(timing) == "mean_ms std_ms min_ms max_ms q1_ms q3_ms iqr_ms outliers iterations".split()  # noqa: SIM905
    assert timing["iterations"] == 6 and timing["mean_ms"] == pytest.approx(ours["time_us"]["mean"] / 1000)
    assert list(hub["machineInfo"]) == ["gpu", "backend", "pytorchVersion", "os", "cpu"]
    assert hub["benchmarkScriptSha"] == hashlib.sha256(MANY.encode()).hexdigest()


def test_a_built_repository_brings_its_own_scripts(project):
    metadata = {"name": "relu", "id": "_relu_cpu_1a2b3c4", "version": 1, "license": "Apache-2.0", "python-depends": []}
    project.write("relu/build/torch-cpu/__init__.py", KERNEL)
    project.write("relu/build/torch-cpu/metadata.json", json.dumps({**metadata, "backend": {"type": "cpu"}}))
    project.write("relu/build/torch-universal/__init__.py", KERNEL)
    project.write("relu/build/torch-universal/metadata.json", json.dumps({**metadata, "backend": {"type": "cpu"}}))
    project.write("relu/benchmarks/benchmark_relu.py", SCRIPT)
    done = project.run("run", "--kernel", "./relu", "--device", "cpu", "--json", *QUICK)
    assert done.returncode == 0, done.stderr
    assert [(r["workload"], r["verified"]) for r in json.loads(done.stdout)["results"]] == [("Relu.plain", True)]


def test_a_module_is_a_kernel(project):
    project.write("benchmark.py", SCRIPT)
    done, cases = project.cases("check", "benchmark.py", "--kernel", "torch.nn.functional")
    assert done.returncode == 0 and cases["Relu.plain/kernel"]["status"] == "ok"


@pytest.mark.parametrize(
    ("script", "kernel", "words"),
    [
        ("x = (", "math", "benchmark.py:1: SyntaxError"),
        ("x = 1", "math", "benchmark.py: no Benchmark class"),
        (SCRIPT, "nothing_of_the_kind", "--kernel nothing_of_the_kind: ModuleNotFoundError"),
    ],
)
def test_bad_input_says_where(project, script, kernel, words):
    project.write("benchmark.py", script)
    done = project.run("run", "benchmark.py", "--kernel", kernel)
    assert done.returncode == 2 and words in done.stderr


def test_the_gate_runs_each_sides_own_kernel(project):
    project.write(
        "benchmarks/benchmark.py", SCRIPT + SCRIPT.replace("Relu", "Leaky").replace("kernel.relu", "kernel.other")
    )
    project.write("mine.py", KERNEL + "other = relu\n")
    project.commit()
    project.write("mine.py", KERNEL + "other = torch.abs\n")
    words = [
        "gate",
        "benchmarks/benchmark.py",
        "--kernel",
        "mine.py",
        "--base",
        "HEAD",
        "--trials",
        "1",
        "--device",
        "cpu",
    ]
    done, cases = project.cases(*words)
    assert done.returncode == 1
    assert {name: case["verdict"] for name, case in cases.items()} == {
        "Leaky.plain/kernel": "CORRECTNESS",
        "Relu.plain/kernel": "NOISY",
    }
    assert len(cases["Relu.plain/kernel"]["base"]["times_us"]) == 1


def test_verify_may_set_the_output(project):
    project.write(
        "halves.py",
        """
        import torch
        from kernels.benchmark import Benchmark

        class Halves(Benchmark):
            def setup(self):
                self.x = torch.randn(64, device=self.device)
                self.part = torch.zeros_like(self.x)

            def benchmark_base(self):
                torch.exp(self.x, out=self.part)

            def verify_base(self):
                self.out = self.part.clone()
                return self.x.exp()
        """,
    )
    done, cases = project.cases("run", "halves.py", "--kernel", "math", "--samples", "6", "--no-roofline")
    assert cases["Halves.base/kernel"]["status"] == "ok", done.stderr
