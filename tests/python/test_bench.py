import functools
import subprocess
import sys

import kgauge
import numpy
import pytest
import torch
from conftest import QUICK, needs_gpu
from torch.nn import functional

bench = functools.partial(kgauge.bench, **QUICK)


def randn(device, *shape, dtype=torch.float32):
    return torch.randn(shape).to(device, dtype)


def assert_ok(result):
    assert result.status == "ok", result
    assert result.median_us > 0


def assert_wrong(result, words):
    assert result.status == "wrong", result
    assert words in result.reason
    assert result.time_us is None and result.median_us is None and result.gbps is None


def test_a_formula_gives_the_costs_and_the_roofline(device):
    a, b = randn(device, 64, 128), randn(device, 128, 32)
    result = kgauge.bench(torch.matmul, a, b, reference="c[i,j] = sum[k](a[i,k] * b[k,j])", samples=6)
    assert_ok(result)
    assert (result.flops, result.bytes) == (2 * 64 * 128 * 32, 4 * (64 * 128 + 128 * 32 + 64 * 32))
    assert result.device.startswith(device) and result.method.cold_by.startswith("rotation")
    assert result.roofline.bound_us > 0 and "new values" in result.checks


def test_a_formula_takes_names_and_numbers_from_the_arguments(device):
    def rmsnorm(w, x, eps):
        return functional.rms_norm(x, w.shape, w, eps)

    formula = "ms[i] = sum[j](x[i,j]^2) / d\ny[i,j] = x[i,j] * w[j] / sqrt(ms[i] + eps)"
    result = bench(rmsnorm, randn(device, 96), randn(device, 8, 96), 0.5, reference=formula, axes={"d": 96})
    assert_ok(result)
    assert result.id == "rmsnorm/rmsnorm/d=96"


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_the_bound_follows_the_working_precision(device, dtype):
    x = randn(device, 64, 300, dtype=dtype)
    assert_ok(bench(lambda x: x * torch.sigmoid(x), x, reference=functional.silu))
    off = 1 + max(4 * torch.finfo(dtype).eps, 1e-3 if dtype != torch.float64 else 1e-9)
    assert_wrong(bench(lambda x: functional.silu(x) * off, x, reference=functional.silu), "wrong")


def test_attention_may_round_its_probabilities_but_not_drop_a_key(device):
    def attention(q, k, v, keys=None):
        scores = (q.float() @ k.float().mT)[..., :keys] / 8
        return (scores.softmax(-1).to(q.dtype).float() @ v.float()[:, :keys]).to(q.dtype)

    qkv = [randn(device, 4, 256, 64, dtype=torch.bfloat16) for _ in range(3)]
    assert_ok(bench(attention, *qkv, reference=functional.scaled_dot_product_attention))
    dropping = functools.partial(attention, keys=255)
    assert_wrong(bench(dropping, *qkv, reference=functional.scaled_dot_product_attention), "wrong")


def test_f32_done_in_tf32_is_wrong_unless_it_is_declared(device):
    def in_tf32(a, b):
        return a.half().float() @ b.half().float()

    a, b = randn(device, 64, 512), randn(device, 512, 64)
    assert_wrong(bench(in_tf32, a, b, reference=torch.matmul), "tf32")
    assert_ok(bench(in_tf32, a, b, reference=torch.matmul, precision="tf32"))
    assert bench(in_tf32, a, b, reference=torch.matmul, atol=0.5).tolerance == {"rtol": 0, "atol": 0.5}


def test_a_result_that_is_narrower_than_its_inputs_and_its_reference_is_noted():
    x = randn("cpu", 500)
    assert "result is bf16" in bench(lambda x: x.exp().bfloat16(), x, reference=torch.exp).notes[0]
    assert not bench(torch.exp, x.bfloat16(), reference=lambda x: x.float().exp()).notes


def test_zeros_do_not_pass_for_a_long_softmax(device):
    assert_wrong(bench(torch.zeros_like, randn(device, 4, 32768), reference=lambda x: x.softmax(-1)), "wrong")


def test_recycled_memory_does_not_pass_for_an_answer(device):
    def lazy(x):
        y = torch.empty_like(x)
        y[:-1] = x[:-1].relu()
        return y

    assert_wrong(bench(lazy, randn(device, 16, 100), reference=torch.relu), "wrong")


def test_a_replayed_answer_is_wrong(device):
    answers = {}

    def cached(x):
        if not answers:
            answers[0] = x.relu()
        return answers[0] + 0

    assert_wrong(bench(cached, randn(device, 1000), reference=torch.relu), "on new values")


def test_a_callable_that_goes_wrong_while_it_is_timed_gets_no_time(device):
    calls = []

    def tiring(x):
        calls.append(1)
        return x * (2 if len(calls) < 9 else 3)

    assert_wrong(bench(tiring, randn(device, 1000), reference="y[i] = 2 * x[i]"), "in the timed launches")


def test_a_write_out_of_bounds_is_seen():
    def overrun(x, out):
        # The first calls are on plain copies, which have no guard band to take the write.
        guarded = out.ctypes.data % 4096 == 0
        numpy.lib.stride_tricks.as_strided(out, [len(out) + guarded])[:] = 1

    result = bench(overrun, numpy.ones(100, "f4"), numpy.full(100, 7, "f4"), reference=lambda x: x * 0 + 1)
    assert_wrong(result, "out of bounds")


@pytest.mark.parametrize("reference", [torch.exp, "y[i,j] = exp(x[i,j])"])
def test_a_preallocated_output_is_poisoned_even_if_it_holds_the_answer(device, reference):
    def whole(x, out):
        torch.exp(x, out=out)

    def most(x, out):
        torch.exp(x[:-3], out=out[:-3])

    x = randn(device, 32, 50)
    assert_ok(bench(whole, x, x.exp(), reference=reference))
    assert_ok(bench(lambda x, out: torch.exp(x, out=out), x, torch.zeros_like(x), reference=reference))
    assert_wrong(bench(most, x, x.exp(), reference=reference), "last 3 rows never written")


def test_an_output_of_zeros_may_be_added_to(device):
    x = randn(device, 50, 20)
    result = bench(lambda x, out: out.add_(x.sum(0)), x, torch.zeros(20, device=device), reference=lambda x: x.sum(0))
    assert_ok(result)


@pytest.mark.parametrize("reference", [lambda x: 3 * x, lambda x: x.mul_(3), "x[i] = 3 * x[i]"])
def test_an_update_in_place_is_restored_and_leaves_the_argument_alone(device, reference):
    x = randn(device, 500)
    before = x.clone()
    assert_ok(bench(lambda x: x.mul_(3), x, reference=reference))
    assert torch.equal(x, before)


def test_changing_an_input_is_wrong_unless_it_is_scratch(device):
    def careless(x, work):
        return work.copy_(x).relu()

    x, work = randn(device, 500), randn(device, 500)
    assert_wrong(bench(careless, x, work, reference=lambda x, work: x.relu()), "changed its input work")
    assert_ok(bench(careless, x, work, reference=lambda x, work: x.relu(), scratch="work"))


@pytest.mark.parametrize("reference", [torch.mul, "y[i,j] = a[i,j] * b[i,j]"])
def test_strides_reach_the_callable(device, reference):
    seen = set()

    def product(a, b):
        seen.add((a.stride(), b.stride()))
        return a * b

    assert_ok(bench(product, randn(device, 30, 20).T, randn(device, 20, 64)[:, 4:34], reference=reference))
    assert seen == {((1, 20), (64, 1))}


def test_a_strided_output_is_checked(device):
    x, out = randn(device, 20, 30), torch.empty(30, 20, device=device).T
    assert_ok(bench(lambda x, out: out.copy_(x + 1), x, out, reference=lambda x: x + 1))
    assert_wrong(bench(lambda x, out: out.copy_(x + 2), x, out, reference=lambda x: x + 1), "wrong")


def test_nested_arguments_keywords_and_several_results(device):
    def both(parts, *, scale):
        return {"sum": (parts[0] + parts[1]) * scale, "top": parts[0].argmax(-1)}

    x = randn(device, 8, 40)
    result = bench(both, [x, x], reference=both, kwargs={"scale": randn(device, 40)})
    assert_ok(result)
    assert result.bytes == 4 * (2 * 320 + 40) + 8 * 8


def test_integers_are_exact(device):
    x = torch.randint(-128, 128, (999,), dtype=torch.int8, device=device)
    assert_ok(bench(torch.relu, x, reference=lambda x: x.clamp(min=0)))
    assert_wrong(bench(torch.relu, x, reference=lambda x: x.clamp(min=1)), "wrong")


class Doubling(torch.autograd.Function):
    @staticmethod
    def forward(context, x, slope):
        context.slope = slope
        return 2 * x

    @staticmethod
    def backward(context, gradient):
        return context.slope * gradient, None


def test_backward_checks_the_gradients(device):
    x = randn(device, 300)
    assert_ok(bench(Doubling.apply, x, 2, reference=lambda x, _: 2 * x, backward=True))
    assert_wrong(bench(Doubling.apply, x, 2.1, reference=lambda x, _: 2 * x, backward=True), "wrong")
    assert not x.requires_grad
    with torch.no_grad():
        assert_ok(bench(torch.sin, x, reference=torch.sin, backward=True))


def test_a_callable_may_run_its_own_backward_pass(device):
    def step(slope):
        return lambda x: Doubling.apply(x, slope).sin().sum().backward()

    x = randn(device, 300).requires_grad_()
    assert_ok(bench(step(2), x, reference=lambda x: (2 * x).sin().sum().backward()))
    assert_wrong(bench(step(3), x, reference=step(2)), "wrong")
    assert x.grad is None


@pytest.mark.parametrize("backward", [False, True])
def test_a_module_is_flushed_because_its_weights_do_not_rotate(device, backward):
    layer = torch.nn.Linear(256, 128, device=device)
    result = bench(layer, randn(device, 4, 256), reference=layer, backward=backward)
    assert_ok(result)
    assert result.method.cold_by == "flush" and result.gbps is None
    assert not any("fp64" in note for note in result.notes)


def test_a_reference_without_fp64_says_so():
    w = numpy.random.default_rng(0).normal(size=(64, 64)).astype("f4")
    result = bench(lambda x: x @ w, w[:8].copy(), reference=lambda x: x.astype("f4") @ w)
    assert_ok(result)
    assert any("does not run in fp64" in note for note in result.notes)


def test_a_closure_is_flushed_and_may_be_held_to_an_array(device):
    x = randn(device, 1000)
    result = bench(lambda: x.exp(), reference=x.double().exp().cpu().numpy())
    assert_ok(result)
    assert result.method.cold_by == "flush" and result.device.startswith(device)
    assert bench(lambda: x.exp()).status == "unverified"


def test_numpy_needs_no_pytorch():
    program = """
import sys, numpy, kgauge
x = numpy.random.default_rng(0).normal(size=(40, 50)).astype("f4")
results = [kgauge.bench(f, x[::-1], reference=r, samples=6, roofline=False) for f, r in
           [(numpy.sum, "y = sum[i,j](x[i,j])"), (numpy.tanh, numpy.tanh), (numpy.tanh, numpy.sin)]]
print([result.status for result in results], "torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.stdout == "['ok', 'ok', 'wrong'] False\n", done.stderr


def test_an_exception_is_a_result_with_the_line():
    def broken(x):
        raise KeyError("no such <b>tile</b>")

    result = bench(broken, numpy.ones(3))
    assert result.status == "crashed"
    assert f"test_bench.py:{broken.__code__.co_firstlineno + 1}: KeyError" in result.reason
    assert "<b>" not in result._repr_html_() and "&lt;b&gt;" in result._repr_html_()


@pytest.mark.parametrize("after", [0, 2, 8])
def test_ctrl_c_is_passed_on(after):
    calls = []

    def interrupted(x):
        calls.append(1)
        if len(calls) > after:
            raise KeyboardInterrupt
        return x + 1

    with pytest.raises(KeyboardInterrupt):
        bench(interrupted, numpy.ones(3))


def test_arrays_that_the_callable_keeps_stay_valid(device):
    kept = []
    bench(lambda x: kept.append(x) or x + 1, torch.full((100,), 5.0, device=device))
    assert kept[-1].sum() == 500


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reference": "y[i] = a[i] + b[i]"}, "the formula reads a, b, and the array arguments are x"),
        ({"reference": "y[i] = x[i] +"}, "test_bench.py:"),
        ({"reference": lambda x: 1 / 0}, "the reference failed"),
        ({"reference": lambda x: (x, x)}, "the reference gives 2 results, and the callable 1"),
        ({"outputs": ["out"]}, "no array argument is named 'out'"),
        ({"precision": "f17"}, "'f17' is not a float format"),
    ],
)
def test_a_mistake_is_an_error_that_says_why(options, words):
    result = bench(lambda x: x + 1, numpy.ones(3), **options)
    assert result.status == "error"
    assert words in result.reason


@pytest.mark.parametrize("options", [{"samples": 0}, {"budget": float("nan")}, {"cache": "hot"}, {"dim": 1}])
def test_a_bad_option_raises(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        kgauge.bench(numpy.exp, numpy.ones(3), **options)


def test_a_result_prints_as_the_table():
    text = str(bench(numpy.exp, numpy.arange(100.0) / 50, reference=numpy.exp))
    assert "exp on cpu" in text and "median" in text and max(map(len, text.splitlines())) <= 120


@needs_gpu
def test_cupy():
    cupy = pytest.importorskip("cupy")
    x = cupy.asarray(numpy.random.default_rng(0).normal(size=(64, 64)).astype("f4"))
    assert_ok(bench(cupy.tanh, x.T, reference=cupy.tanh))
    assert_wrong(bench(cupy.tanh, x, reference="y[i,j] = sin(x[i,j])"), "wrong")
