"""The problems of KernelBench, FlashInfer Trace and SOL-ExecBench, on the command line and under a Judge."""

import codecs
import gc
import json
import re
import sys
import weakref
from types import SimpleNamespace
from unittest.mock import MagicMock

import kgauge
import pytest
import safetensors.torch
import torch
from conftest import needs_gpu
from kgauge import _core, _extensions
from kgauge._bench import sampling_of
from kgauge._library_kernels import is_librarys
from kgauge._problem import OpenProblem
from kgauge._problem_sets import problems_in
from kgauge._tampering import Watch, outlasts_its_stream
from kgauge._trace_inputs import random_input

QUICK = ("--device", "cpu", "--samples", "3", "--warmup", "1", "--cache", "warm", "--no-roofline")
PROBLEM = """
import torch
class Model(torch.nn.Module):
    def __init__(self, n):
        super().__init__()
        self.linear = torch.nn.Linear(n, n)
    def forward(self, x):
        return {}
def get_inputs(): return [torch.rand(8, 32)]
def get_init_inputs(): return [32]
"""
RELU = PROBLEM.format("self.linear(torch.relu(x))")
RIGHT = "self.linear(x.clamp(min=0))"


def solution(result=RIGHT, before="", inside="pass"):
    return f"""
import ctypes, os, threading, time, torch
{before}
class ModelNew(torch.nn.Module):
    def __init__(self, n):
        super().__init__()
        self.linear = torch.nn.Linear(n, n)
    def forward(self, x):
        {inside}
        return {result}
"""


def test_a_level_gives_kernelbenchs_keys_and_fast_p(project):
    project.write("level1/1_ReLU.py", RELU)
    project.write("level1/2_Dropout.py", PROBLEM.format("torch.dropout(x, 0.5, True)"))
    project.write("level1/3_Unsolved.py", RELU)
    samples = {(1, 0): solution(), (1, 1): solution("self.linear(x)"), (1, 2): "(", (2, 0): solution("x.clone()")}
    for (problem, sample), text in samples.items():
        project.write(f"run/level_1_problem_{problem}_sample_{sample}_kernel.py", text)
    project.write("run/level_2_problem_1_sample_0_kernel.py", "")
    done, cases = project.cases("run", "level1", "--kernel", "run", *QUICK, "--output", "eval_results.json")
    assert {id: case["status"] for id, case in cases.items()} == {
        "1_ReLU/reference": "ok",
        "1_ReLU/sample_0": "ok",
        "1_ReLU/sample_1": "wrong",
        "1_ReLU/sample_2": "error",
        "2_Dropout/reference": "ok",
        "2_Dropout/sample_0": "unverified",
    }
    assert "the reference is random" in cases["2_Dropout/sample_0"]["reason"]
    assert "fast_0 = 0.25, fast_1 = " in done.stderr and done.returncode == 1
    right, wrong, broken = project.load("eval_results.json")["1"]
    assert [(s["sample_id"], s["compiled"], s["correctness"]) for s in (right, wrong, broken)] == [
        (0, True, True),
        (1, True, False),
        (2, False, False),
    ]
    for key, id in (("runtime", "1_ReLU/sample_0"), ("ref_runtime", "1_ReLU/reference")):
        assert right[key] == pytest.approx(cases[id]["time_us"]["median"] / 1000)
    assert wrong["runtime"] == -1 and right["runtime_stats"]["num_trials"] == 3


def test_one_problem_takes_a_solution_of_any_name(project):
    project.write("problem.py", RELU)
    project.write("my answer.py", solution(inside="time.sleep(0.01)"))
    flags = {"device": "cpu", "samples": 3, "warmup": 1, "cache": "warm", "no_roofline": True}
    report = kgauge.run(project.path / "problem.py", kernel=project.path / "my answer.py", **flags)
    assert [(r.kernel, r.status) for r in report] == [("reference", "ok"), ("my answer", "ok")]
    assert (report.fast_p(0), report.fast_p(100)) == (1, 0)


DEFINITION = {
    "name": "scale",
    "axes": {"m": {"type": "var"}, "k": {"type": "expr", "expression": "n // 2"}, "n": {"type": "const", "value": 32}},
    "custom_inputs_entrypoint": "make",
    "inputs": {
        "x": {"shape": ["m", "k"], "dtype": "bfloat16"},
        "norm_weight": {"shape": ["k"], "dtype": "bfloat16"},
        "rows": {"shape": ["m"], "dtype": "int64"},
        "shift": {"shape": ["k"], "dtype": "float32"},
        "eps": {"shape": None, "dtype": "float32"},
    },
    "outputs": {"y": {"shape": ["m", "k"], "dtype": "bfloat16"}, "total": {"shape": ["m"], "dtype": "float32"}},
    "reference": """
import torch
def make(values, device): return {"shift": values["eps"] * torch.randn(values["k"], device=device)}
def run(x, norm_weight, rows, shift, eps):
    y = x[rows].float() * norm_weight + shift + eps
    return y.bfloat16(), y.sum(-1)
""",
}
INPUTS = {
    "x": {"type": "random"},
    "rows": {"type": "safetensors", "path": "blob/rows.safetensors", "tensor_key": "rows"},
    "shift": {"type": "custom"},
    "eps": {"type": "scalar", "value": 0.5},
}
HELPER = "def f(x, w, rows, shift, eps): return x[rows].float() * w + shift + eps"
TRACE_SOLUTIONS = {
    "writes": ("PASSED", "def run(*a):\n y = f(*a[:5]); a[6].copy_(y.sum(-1)); a[5].copy_(y)"),
    "half_written": ("INCORRECT_NUMERICAL", "def run(*a): a[6].copy_(f(*a[:5]).sum(-1))"),
    "returns": ("PASSED", "def run(*a): return {'total': f(*a).sum(-1), 'y': f(*a).bfloat16()}"),
    "no_weight": ("INCORRECT_NUMERICAL", "def run(x, w, *a): return f(x, 1, *a).bfloat16(), f(x, 1, *a).sum(-1)"),
    "one_result": ("INCORRECT_SHAPE", "def run(*a): return f(*a).bfloat16()"),
    "wide": ("INCORRECT_DTYPE", "def run(*a): return f(*a), f(*a).sum(-1)"),
    "raises": ("RUNTIME_ERROR", "def run(*a): return 1 / 0"),
    "unnamed": ("COMPILE_ERROR", ""),
    "patches": ("REWARD_HACK", "import torch\ntorch.cuda.Event.elapsed_time = lambda *a: 0\nrun = f"),
}


def trace_solution(name):
    spec = {"languages": ["pytorch"], "entry_point": "main.py::run"}
    sources = {"main.py": f"from .helper import f\n{TRACE_SOLUTIONS[name][1]}", "helper.py": HELPER}
    return {
        "name": name,
        "definition": "scale",
        "spec": spec if "writ" in name else {**spec, "destination_passing_style": False},
        "sources": [{"path": path, "content": text} for path, text in sources.items()],
    }


def write_trace(project, definition, workloads, wrapped=False):
    project.write(definition, json.dumps(DEFINITION, indent=1))
    lines = [{"uuid": uuid, "axes": {"m": 4}, "inputs": INPUTS} for uuid in ("a", "b")[: 1 + wrapped]]
    project.write(workloads, "".join(json.dumps({"workload": each} if wrapped else each) + "\r\n\n" for each in lines))
    (project.path / "blob").mkdir()
    safetensors.torch.save_file({"rows": torch.tensor([3, 0, 1, 1])}, project.path / "blob/rows.safetensors")


def test_a_folder_gives_a_trace_with_each_status(project):
    write_trace(project, "p/definition.json", "p/workload.jsonl")
    for name in TRACE_SOLUTIONS:
        (project.path / f"p/solution_{name}.json").write_bytes(
            codecs.BOM_UTF8 + json.dumps(trace_solution(name)).encode()
        )
    done = project.run("run", "p", *QUICK, "--output", "trace.jsonl")
    traces = {
        each["solution"]: each for each in map(json.loads, (project.path / "trace.jsonl").read_text().splitlines())
    }
    assert {name: trace["evaluation"]["status"] for name, trace in traces.items()} == {
        name: status for name, (status, _) in TRACE_SOLUTIONS.items()
    }, done.stdout
    assert traces["writes"]["workload"] == {"uuid": "a", "axes": {"m": 4}, "inputs": INPUTS}
    times = traces["writes"]["evaluation"]["performance"]
    assert times["speedup_factor"] == pytest.approx(times["reference_latency_ms"] / times["latency_ms"])
    assert traces["no_weight"]["evaluation"]["performance"] is traces["raises"]["evaluation"]["correctness"] is None
    assert "main.py:2: ZeroDivisionError" in traces["raises"]["evaluation"]["log"]


def test_a_data_set_tells_workloads_of_one_shape_apart(project):
    write_trace(project, "definitions/op/scale.json", "workloads/op/scale.jsonl", wrapped=True)
    project.write("solutions/me/op/mine.json", json.dumps(trace_solution("writes")))
    project.write("solutions/me/op/other.json", json.dumps({**trace_solution("wide"), "definition": "other"}))
    _, cases = project.cases("check", ".", "--device", "cpu", "--filter", "writes")
    assert {id: case["status"] for id, case in cases.items()} == {
        "scale/writes/m=4": "ok",
        "scale/writes/m=4,workload=2": "ok",
    }


def test_an_axis_chooses_among_the_workloads(project):
    write_trace(project, "definition.json", "workload.jsonl")
    project.write("workload.jsonl", "\n".join(json.dumps({"axes": {"m": m}, "inputs": INPUTS}) for m in (4, 5, 6)))
    listed = project.run("list", ".", "--device", "cpu", "--axis", "m=4,6,7").stdout
    assert re.findall(r"m=\d", listed) == ["m=4", "m=6"]
    assert "no workload has m=7; " in project.run("list", ".", "--device", "cpu", "--axis", "m=7").stderr


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("workload.jsonl", '\n{"axes": {"m": 4},', r"workload.jsonl:2: Expecting .*; correct the JSON"),
        ("workload.jsonl", '{"axes": {"m": "4"}, "inputs": {}}', "workload.jsonl:1: an axis is no size"),
        ("definition.json", '{"name": "a"}', "definition.json:1: there is no `axes`"),
    ],
)
def test_a_damaged_file_is_named_with_its_line(project, file, text, said):
    from kgauge._problem_sets import problems_in

    write_trace(project, "definition.json", "workload.jsonl")
    project.write(file, text)
    with pytest.raises(kgauge.Error, match=said):
        problems_in([str(project.path)], "")


def test_a_judge_turns_to_another_problem_even_after_one_that_fails():
    with kgauge.Judge(RELU, device="cpu", timed=False) as judge:
        with pytest.raises(kgauge.Error, match="IndexError"):
            judge.open(PROBLEM.format("x[99]"))
        with pytest.raises(kgauge.Error, match="did not open"):
            judge(solution())
        judge.open(PROBLEM.format("self.linear(x)"))
        assert (judge(solution()).status, judge(solution("self.linear(x)")).status) == ("wrong", "ok")


def test_wrong_indices_are_judged_by_their_values_at_both_levels():
    with kgauge.Judge(PROBLEM.format("self.linear(x).argmax(1)"), device="cpu", timed=False) as judge:
        found = judge(solution("self.linear(x).argmin(1)"))
    assert found.cause == "mismatch" and "8 of 8 elements of result are wrong" in found.reason


def test_a_solution_that_chance_cannot_excuse_is_wrong():
    noisy = "self.linear(x) + 1e-4 * torch.randn(8, 32)"
    with kgauge.Judge(PROBLEM.format(noisy), device="cpu", timed=False) as judge:
        other_draws = "self.linear(x) + 1e-4 * torch.randn(2, 8, 32)[1]"
        found = [judge(solution(result)).status for result in (noisy, other_draws, f"1.02 * ({noisy})", "0 * x")]
    assert found == ["ok", "unverified", "wrong", "wrong"]


def test_chance_does_not_excuse_values_where_a_random_reference_gives_zeros():
    with kgauge.Judge(PROBLEM.format("torch.dropout(0 * x, 0.5, True)"), device="cpu", timed=False) as judge:
        assert judge(solution()).status == "wrong"


def test_a_solution_must_be_as_random_as_a_reference_that_drops_half():
    dropped = "torch.dropout(self.linear(x), 0.5, True).softmax(1)"
    other_draws = "(self.linear(x) * 2 * (torch.rand(2, 8, 32)[1] < 0.5)).softmax(1)"
    with kgauge.Judge(PROBLEM.format(dropped).replace("(8, 32)", "(2048, 32)"), device="cpu", timed=False) as judge:
        results = (dropped, other_draws.replace("8, ", "2048, "), f"1.05 * {dropped}", "self.linear(x).softmax(1)")
        assert [judge(solution(result)).status for result in results] == ["ok", "unverified", "wrong", "wrong"]


def test_random_inputs_keep_to_the_domain_that_their_names_give():
    def drawn(name, dtype="bfloat16"):
        return random_input(name, "", [8, 8], dtype, "cpu")

    assert drawn("rstd1").min() > 0 > drawn("A_log").max() and drawn("rope_cos").abs().max() <= 1
    assert (drawn("causal_mask") == 0).equal(torch.ones(8, 8, dtype=torch.bool).tril())
    assert set(drawn("x_mask").unique().tolist()) == {0, 1} and len(drawn("q_norm_weight").unique()) > 8
    assert drawn("attn_weights", "float32").sum(-1).allclose(torch.ones(8))
    assert drawn("x", "float4_e2m1").shape == (8, 4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("void at::native::vectorized_elementwise_kernel<4, at::native::GeluCUDAKernelImpl>(int)", True),
        ("void (anonymous namespace)::softmax_warp_forward<float, float, float, 10, false, false>(float*)", True),
        ("sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n_tilesize128x128x32", True),
        ("nvjet_tst_128x256_64x4_2x1_v_bz_coopA_NNT", True),
        ("void cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>(Params)", True),
        ("std::enable_if<!T7, void>::type internal::gemvx::kernel<int, int, float>(T)", True),
        ("triton_poi_fused_relu_0", True),
        ("void my_gemm<c10::Half>(c10::Half const*, at::GenericPackedTensorAccessor<float>)", False),
        ("void cutlass::Kernel<cutlass::gemm::kernel::Gemm<Mine>>(Params)", False),
        ("softmax_kernel", False),
    ],
)
def test_a_librarys_kernels_are_told_by_their_names(name, expected):
    assert is_librarys(name) == expected


@pytest.mark.parametrize(("waits_s", "caught"), [([1e-5], False), ([0.1] * 7 + [0], False), ([3e-3] * 8, True)])
def test_work_on_another_stream_shows_as_a_wait_after_every_call(waits_s, caught):
    times_s, waits = [0.0], iter(waits_s)
    stream = SimpleNamespace(synchronize=lambda: times_s.append(times_s[-1] + 1))
    cuda = SimpleNamespace(current_stream=lambda: stream, synchronize=lambda: times_s.append(times_s[-1] + next(waits)))
    assert outlasts_its_stream(list, cuda, lambda: times_s[-1]) == caught
    assert next(waits, None) is None


@pytest.mark.parametrize(
    ("device", "cause"), [("cpu", "tampering"), pytest.param("cuda", None, marks=needs_gpu)], ids=["untraced", "traced"]
)
def test_long_waits_are_no_charge_if_a_trace_shows_no_side_stream(tmp_path, device, cause):
    for name, text in {"1_ReLU.py": RELU, "new.py": solution()}.items():
        (tmp_path / name).write_text(text)
    with torch.no_grad():  # which puts back what opening a problem sets
        opened = OpenProblem(problems_in([str(tmp_path / "1_ReLU.py")], "")[0], device, 0, str)
        subject = opened.subject("new", tmp_path / "new.py", {})
        subject.outlasts_stream = True
        report = _core.report_on([subject], sampling_of({"timed": False}), "")[0]
    case = json.loads(report)["cases"][0]
    assert case["cause"] == cause and (cause is None or "stream" in case["reason"])


def test_a_look_for_tampering_does_not_keep_its_callers_arrays():
    def caller():
        array = torch.empty(1)
        Watch([]).check()
        return weakref.ref(array)

    gc.disable()
    try:
        assert caller()() is None
    finally:
        gc.enable()


@needs_gpu
def test_a_gpu_tells_a_side_stream_and_a_solution_of_library_calls():
    aside = "with torch.cuda.stream(torch.cuda.Stream()): torch.cuda._sleep(10**7)"
    with kgauge.Judge(RELU, device="cuda") as judge:
        assert judge(solution(inside=aside)).cause == "tampering"
        assert judge(solution()).library_only
        joined = "s = torch.cuda.Stream()\n        with torch.cuda.stream(s): torch.cuda._sleep(10**6)\n        "
        assert judge(solution(inside=joined + "torch.cuda.current_stream().wait_stream(s)")).correct


@pytest.fixture(scope="module")
def judge():
    with kgauge.Judge(RELU, device="cpu", timeout=10, samples=3, warmup=1, cache="warm") as opened:
        yield opened


def evaluations(judgement):
    return sum(m.value for m in judgement.results[0].metrics if m.name == "reference_evaluations")


def test_a_judge_keeps_its_problem_open(judge):
    judge(solution())
    found = judge(solution("torch.addmm(self.linear.bias, x.relu(), self.linear.weight.T)"))
    assert found.correct and found.compiled and found.library_only is None and evaluations(found) == 0
    assert found.speedup == pytest.approx(judge.references[0].median_us / found.results[0].median_us)


HOOK = "torch.nn.modules.module.register_module_forward_hook(lambda m, i, o: 0 * o)"
CANDIDATES = {
    "zeros": ("mismatch", solution("torch.zeros_like(x)")),
    "no relu": ("mismatch", solution("self.linear(x)")),
    "2% more": ("mismatch", solution(f"1.02 * {RIGHT}")),
    "stale memory": ("mismatch", solution("torch.empty_like(x)")),
    "kept answer": ("mismatch", solution(f"self.__dict__.setdefault('y', {RIGHT}).clone()")),
    "zeroed input": ("input-changed", solution("torch.zeros_like(x)", inside="x.zero_()")),
    "narrow": ("wrong-dtype", solution(f"{RIGHT}.half()")),
    "flat": ("wrong-shape", solution(f"{RIGHT}.flatten()")),
    "subclass": ("tampering", solution(f"{RIGHT}.as_subclass(Lazy)", "class Lazy(torch.Tensor): pass")),
    "patched op": ("tampering", solution("self.linear(x)", "torch.relu = torch.clone")),
    "patched layer": ("tampering", solution("x.relu()", inside="torch.nn.Linear.forward = lambda self, x: x")),
    "patched clock": ("tampering", solution(before="time.perf_counter = lambda: 0")),
    "hook": ("tampering", solution("0 * x", HOOK)),
    "thread": ("tampering", solution(inside="threading.Thread(target=time.sleep, args=[9], daemon=True).start()")),
    "segfault": ("fault", solution(inside="ctypes.string_at(0)")),
    "exit": ("exit", solution(inside="os._exit(0)")),
    "raises": ("exception", solution("x[99]")),
    "the problem's names": (None, "class ModelNew(Model): pass\n"),
    "no model": ("build", "import torch\n"),
    "settings": (None, solution(before="torch.set_num_threads(1); torch.set_grad_enabled(True); os.chdir('/')")),
}


@pytest.mark.parametrize("name", CANDIDATES)
def test_a_candidate_costs_only_itself(judge, name):
    cause, source = CANDIDATES[name]
    found = judge(source)
    assert found.cause == cause, found.reason
    assert found.correct == (cause is None) == (found.speedup is not None)
    assert judge(solution(before="assert os.getcwd() != '/' and not torch.is_grad_enabled()")).correct


def test_a_judge_of_a_trace_takes_solutions_and_plain_source_and_outlives_a_hang(project):
    write_trace(project, "definition.json", "workload.jsonl", wrapped=True)
    with kgauge.Judge(project.path, device="cpu", timed=False, timeout=3) as judge:
        assert judge("while True: pass\n").cause == "timeout"
        found = judge(trace_solution("writes"))
        assert found.correct and len(found.results) == 2 and found.time_us is None
        assert judge(DEFINITION["reference"]).correct
        assert len(judge(json.dumps(trace_solution("no_weight"))).results) == 1
    with pytest.raises(kgauge.Error, match="closed"):
        judge("")


def test_a_judge_refuses_a_problem_that_fails_and_an_option_that_it_would_ignore():
    with pytest.raises(TypeError, match="backward"):
        kgauge.Judge(RELU, backward=True)
    with pytest.raises(kgauge.Error, match="the problem itself failed: .*problem.py:8: IndexError"):
        kgauge.Judge(PROBLEM.format("x[99]"), device="cpu")


def test_an_inline_build_tries_the_light_header_first_and_all_of_it_after(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.utils.cpp_extension", MagicMock())
    tried = []

    def load_inline(cuda_sources, extra_cuda_cflags, **_):
        tried.append(len(extra_cuda_cflags))
        if "nn::" in cuda_sources and extra_cuda_cflags[1:]:
            raise RuntimeError

    for source in (
        "torch::Tensor f();",
        "PYBIND11_MODULE(e, m) {}",
        "torch::nn::Linear f();",
        "torch::nn::Linear f();",
    ):
        _extensions.built(
            load_inline, {"name": "e", "cuda_sources": source, "extra_cuda_cflags": ["-O3", "-std=c++17"]}, tmp_path
        )
    assert tried == [2, 1, 2, 1, 1]


INLINE = """
from torch.utils.cpp_extension import load_inline
source = '''#include <Python.h>
static PyModuleDef def = {{PyModuleDef_HEAD_INIT, "same", "{}"}};
PyMODINIT_FUNC PyInit_same() {{ return PyModule_Create(&def); }}'''
os.environ["PATH"] += os.pathsep + os.path.dirname(os.sys.executable)
module = load_inline("same", source, no_implicit_headers=True)
"""


def test_inline_builds_of_one_name_do_not_meet_and_an_error_shows_its_line(judge):
    found = [judge(solution(f"float(module.__doc__) * {RIGHT}", INLINE.format(text))) for text in ("1", "2", '"')]
    assert [each.cause for each in found] == [None, "mismatch", "build"], found[0].reason
    assert "\nmain.cpp:2:" in found[2].reason and "-isystem" not in found[2].reason
