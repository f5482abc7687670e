"""Kernels and references in Python, in a spec."""

import subprocess
import sys

import pytest
from conftest import ROOT, needs_gpu

QUICK = ("--device", "cpu", "--samples", "3", "--warmup", "1", "--cache", "warm", "--no-roofline")
SCALE = """
axes = { m = 4, n = 33 }
let = { factor = 2.5 }
inputs = { x = "f32[m, n]", w = "f32[n]" }
outputs = { y = "f32[m, n]" }
"""
FORMULA = 'reference = { formula = "y[i,j] = factor * x[i,j] * w[j]" }\n'
CPP = """
void scale(const float* x, const float* w, float* y, int m, int n, float factor) {
  for (int i = 0; i < m * n; ++i) y[i] = factor * x[i] * w[i % n];
}
"""
TORCH = """
import ctypes, torch
def returns(x, w, factor): return factor * x * w
def by_key(w, x, factor): return {"y": factor * x * w}
def in_order(a, b, out, factor): torch.mul(factor * a, b, out=out)
def listed(out, a, b, c, dtype, nothing): out.copy_((c * a * b).to(dtype))
def first(x, half, factor): torch.mul(x, factor, out=half)
def second(half, w): return half * w
def transposed(x, w, factor):
    assert x.stride() == (1, 4)
    return factor * x * w
def off(x, w, factor): return 1.01 * factor * x * w
def idle(x, w, y): pass
def scribbles(x, w, factor): return x.mul_(factor * w).clone()
def overruns(x, w, y, factor):
    y.copy_(factor * x * w)
    ctypes.memset(y.data_ptr() + 4 * y.numel(), 1, 4)
def doubles(x, w, factor): return (factor * x * w).double()
def short(x, w): return w.clone()
def segfaults(x, w): ctypes.string_at(0)
def raises(x, w): return x @ w[:3]
def greedy(x, w, y, more): pass
"""
TRITON = """
import triton, triton.language as tl
@triton.jit
def scale(x_ptr, w_ptr, y_ptr, n, factor, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + j
    tl.store(y_ptr + at, factor * tl.load(x_ptr + at, j < n) * tl.load(w_ptr + j, j < n), j < n)
"""


def kernel(entry, source="k.py", more="", name=None):
    return f'[[kernel]]\nname = "{name or entry}"\nsource = "{source}"\nentry = "{entry}"\n{more}\n'


C_KERNEL = kernel("scale", "k.cpp", 'args = ["x", "w", "y", "i32(m)", "i32(n)", "f32(factor)"]', "cpp")


def by_kernel(cases):
    return {case["kernel"]: case for case in cases.values()}


def test_each_way_to_call_a_function_passes_and_each_fault_costs_only_its_case(project):
    project.write("k.py", TORCH)
    project.write("k.cpp", CPP)
    project.write("n.py", "import numpy\ndef f(x, w, y, factor): numpy.multiply(factor * x, w, out=y)")
    project.write("broken.py", "x = (")
    steps = "".join(f'[[kernel.step]]\nentry = "{entry}"\n' for entry in ("first", "second"))
    sound = {
        "listed": kernel("listed", more='args = ["y", "x", "w", "factor / 1", "T", "null"]\nlet = { T = "f32" }'),
        "transposed": kernel("transposed", more="layout = { x = [1, 0] }"),
        "steps": kernel("first", more='scratch = { half = "f32[m, n]" }\n' + steps, name="steps"),
        "numpy": kernel("f", "n.py", name="numpy"),
        "cpp": C_KERNEL,
    } | {name: kernel(name) for name in ("returns", "by_key", "in_order")}
    faults = {"off": "mismatch", "idle": "mismatch", "scribbles": "input-changed", "overruns": "out-of-bounds"}
    faults |= {"doubles": "wrong-dtype", "short": "wrong-shape", "segfaults": "fault", "raises": "exception"}
    faults |= {"greedy": "bad-input", "absent": "build"}
    kernels = [*map(kernel, faults), kernel("f", "broken.py"), *sound.values()]
    project.write("s.toml", SCALE + FORMULA + "".join(kernels))
    done, cases = project.cases("run", "s.toml", *QUICK)
    cases = by_kernel(cases)
    assert {name: case["cause"] for name, case in cases.items()} == {**faults, "f": "build", **dict.fromkeys(sound)}
    assert all(cases[name]["time_us"]["median"] > 0 for name in sound)
    assert "k.py:21: RuntimeError" in cases["raises"]["reason"]
    assert "takes 'more'" in cases["greedy"]["reason"]
    assert "broken.py:1: SyntaxError" in cases["f"]["reason"]
    assert done.returncode == 1


def test_a_reference_in_python_judges_kernels_of_any_kind(project):
    project.write("k.py", TORCH)
    project.write("k.cpp", CPP)
    project.write("n.py", "import numpy\ndef f(x, w, factor): return factor * x * w\ndef short(x): return x[0]")
    off = C_KERNEL.replace("f32(factor)", "f32(1.001 * factor)").replace('"cpp"', '"off"')
    for name, source, entry in (("torch", "k.py", "returns"), ("numpy", "n.py", "f"), ("short", "n.py", "short")):
        reference = f'reference = {{ source = "{source}", entry = "{entry}" }}\n'
        project.write(f"{name}.toml", SCALE + reference + C_KERNEL + off * (name != "short"))
    project.write("top.py", "def f(x): return x.topk(2).indices\ndef g(x): return 63 - x.flip(-1).topk(2).indices")
    project.write(
        "ties.toml",
        'inputs = { x = { type = "bf16[32, 64]", fill = "integers(0, 9)" } }\noutputs = { y = "i64[32, 2]" }\n'
        'reference = { source = "top.py", entry = "f" }\n' + kernel("g", "top.py"),
    )
    _, cases = project.cases("check", "--device", "cpu")
    assert {id.split("/m=")[0]: case["cause"] for id, case in cases.items()} == {
        "torch/cpp": None,
        "torch/off": "mismatch",
        "numpy/cpp": None,
        "numpy/off": "mismatch",
        "short/cpp": "reference",
        "ties/g": None,
    }
    assert cases["torch/cpp/m=4,n=33"]["flops"] == 2 * 4 * 33


def test_a_triton_kernel_is_tuned_and_its_wrong_variants_are_told(project):
    pytest.importorskip("triton")
    project.write("t.py", TRITON)
    more = 'backend = "cpu"\ngrid = ["m"]\nparams = { BLOCK = [32, 64], num_warps = 2 }'
    project.write("s.toml", SCALE + FORMULA + kernel("scale", "t.py", more))
    project.run("tune", "s.toml", "--cache", "warm", "--no-roofline", "--json", "out.json")
    tuned = project.load("out.json")
    assert tuned["tuning"][0]["best"] == {"BLOCK": 64, "num_warps": 2}
    statuses = {case["params"]["BLOCK"]: (case["status"], " ".join(case["notes"])) for case in tuned["cases"]}
    assert statuses[32][0] == "wrong" and "interpreter" in statuses[64][1]


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("block = [32]", "remove `block`"),
        ('flags = ["-O3"]', "remove it"),
        ('backend = "opencl"', "use cpu or cuda"),
        ('arrays = "pytorch"', "torch"),
        ('args = ["stream"]', "leave this argument out"),
    ],
)
def test_a_key_that_python_has_no_use_for_is_refused_at_its_line(project, more, said):
    project.write("k.py", "")
    project.write("s.toml", SCALE + kernel("f", more=more))
    done = project.run("list", "s.toml")
    assert done.returncode == 2 and done.stderr.startswith("s.toml:10: ") and said in done.stderr


def test_without_the_package_the_other_kernels_still_run(project, monkeypatch):
    project.write("k.py", TORCH)
    project.write("k.cpp", CPP)
    project.write("s.toml", SCALE + FORMULA + kernel("returns") + C_KERNEL)
    monkeypatch.setenv("KGAUGE_PYTHON", "false")
    cases = by_kernel(project.cases("check", "s.toml", "--device", "cpu")[1])
    assert cases["cpp"]["status"] == "ok" and "pip install kgauge" in cases["returns"]["reason"]


def test_the_sides_of_a_gate_share_buffers_unless_they_would_share_a_module(project, monkeypatch):
    slow = "import numpy, time\n{}\ndef f(x, w, factor):\n    time.sleep({})\n    return factor * x * w\n"
    project.write("alone.py", slow.format("", 0))
    project.write("helped.py", slow.format("import package", "package.PAUSE"))
    project.write("src/package/__init__.py", "PAUSE = 0")
    project.write("s.toml", SCALE + FORMULA + kernel("f", "alone.py", name="a") + kernel("f", "helped.py", name="b"))
    project.commit()
    project.write("alone.py", slow.format("", 0.002))
    project.write("src/package/__init__.py", "PAUSE = 0.002")
    # As an editable install does, this leads to the working tree.
    monkeypatch.setenv("PYTHONPATH", str(project.path / "src"))
    done = project.run("gate", "s.toml", "--base", "HEAD", "--device", "cpu", "--cache", "warm", "--json", "out.json")
    pairs = {pair["id"].split("/")[1]: pair for pair in project.load("out.json")["cases"]}
    assert [pairs[name]["verdict"] for name in "ab"] == ["REGRESSION"] * 2, done.stdout
    assert not pairs["a"]["notes"] and "imports package" in pairs["b"]["notes"][0]


def test_the_example_passes_on_the_cpu(project, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    spec = str(ROOT / "examples/python/softmax/softmax.toml")
    _, cases = project.cases("check", spec, "--device", "cpu", "--axis", "num_warps=4", "--axis", "BLOCK=1024")
    assert {(c["kernel"], c["status"]) for c in cases.values()} == {(name, "ok") for name in ("torch", "triton", "jax")}


def test_the_examples_triton_kernel_compiles_for_a_gpu(monkeypatch):
    """The interpreter accepts much that the compiler does not."""
    pytest.importorskip("triton")
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    script = """
import triton, triton.backends.compiler, triton_softmax
types = {"x": "*fp32", "y": "*fp32", "d": "i32", "BLOCK": "constexpr"}
source = triton.compiler.ASTSource(triton_softmax.softmax_kernel, types, {"BLOCK": 64})
print(triton.compile(source, target=triton.backends.compiler.GPUTarget("cuda", 90, 32)).name)
"""
    folder = ROOT / "examples/python/softmax"
    done = subprocess.run([sys.executable, "-Bc", script], cwd=folder, capture_output=True, text=True, check=False)
    assert done.stdout == "softmax_kernel\n", done.stderr


@needs_gpu
def test_the_example_passes_on_a_gpu(project):
    pytest.importorskip("cupy")
    _, cases = project.cases("run", str(ROOT / "examples/python/softmax/softmax.toml"), "--no-roofline")
    ran = {(case["kernel"], case["status"]) for case in cases.values() if case["cause"] != "excluded"}
    assert ran == {(name, "ok") for name in ("torch", "triton", "cupy", "jax")}
