"""All that a call gives is checked, on arguments that are as the caller's were."""

import copy
import functools

import kgauge
import numpy
import pytest
import torch
from conftest import QUICK
from kgauge import _arrays

bench = functools.partial(kgauge.bench, **QUICK, cache="warm")
X = numpy.random.default_rng(0).normal(size=256).astype("f4")


def test_dicts_go_by_key():
    def ours(x):
        return {"a": x * 2, "b": x * 3}

    assert bench(ours, X, reference=lambda x: {"b": x * 3, "a": x * 2}).ok
    assert "of b " in bench(ours, X, reference=lambda x: {"b": x * 2, "a": x * 3}).reason
    assert "use the same keys" in bench(ours, X, reference=lambda x: {"a": x * 2, "c": x * 3}).reason


@pytest.mark.parametrize("library", [torch, numpy])
def test_a_number_beside_an_array_is_checked(library):
    def with_loss(x):
        return x * 2, float((x * x).sum())

    x = library.asarray(X)
    assert bench(with_loss, x, reference=with_loss).ok
    assert "result1" in bench(lambda x: (x * 2, float((x * x).sum()) + 5), x, reference=with_loss).reason
    assert bench(lambda x: (7, x * 2), x, reference=lambda x: x + x).ok


def test_the_gradient_of_a_weight_is_checked(device):
    layer = torch.nn.Linear(32, 16, device=device)
    broken = copy.deepcopy(layer)
    broken.bias.register_hook(lambda gradient: 1.01 * gradient)
    x = torch.randn(8, 32, device=device)
    assert bench(copy.deepcopy(layer), x, reference=layer, backward=True).ok
    assert "of bias.grad" in bench(broken, x, reference=layer, backward=True).reason
    assert (
        "of bias.grad"
        in bench(lambda x: broken(x).sum().backward(), x, reference=lambda x: layer(x).sum().backward()).reason
    )
    assert layer.bias.grad is None and broken.bias.grad is None


def test_a_module_is_left_as_it_was_found(device):
    norm = torch.nn.BatchNorm1d(16, device=device)
    before = copy.deepcopy(norm.state_dict())
    assert bench(norm, torch.randn(32, 16, device=device) + 3, reference=norm).ok
    assert all(torch.equal(value, before[key]) for key, value in norm.state_dict().items())


def test_a_view_of_a_written_argument_is_a_result(device):
    def total(x, out):
        return out.copy_(x.sum())[0]

    x, out = torch.randn(999, device=device), torch.zeros(1, device=device)
    assert bench(total, x, out, reference=lambda x, out: x.sum()).ok
    assert bench(total, x, out, reference=lambda x, out: x[1:].sum()).status == "wrong"


@pytest.mark.parametrize("library", [torch, numpy])
def test_complex_arguments_get_new_values(library):
    z = library.asarray(X.view("c8"))
    first = library.fft.fft(z)
    assert bench(library.fft.fft, z, reference=library.fft.fft).ok
    assert "on new values" in bench(lambda z: first + 0, z, reference=library.fft.fft).reason


def test_copies_keep_alignment_and_overlap(device):
    seen = set()

    def difference(a, b):
        seen.add((a.data_ptr() % 64, b.data_ptr() - a.data_ptr()))
        return b - a

    x = torch.randn(501, device=device)
    assert bench(difference, x[1:-1], x[2:], reference=lambda a, b: b - a).ok
    assert seen == {(4, 4)}


def test_a_lazy_result_is_read_inside_the_call():
    class Later(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            reads.append(func.__name__)
            return super().__torch_function__(func, types, args, kwargs)

    reads, calls = [], []
    result = bench(lambda x: calls.append(1) or (x + 1).as_subclass(Later), torch.asarray(X), reference=lambda x: x + 1)
    assert result.ok and "may be lazy" in result.notes[0]
    assert reads.count("clone") == len(calls)


def test_jax_arrays_are_checked():
    jax = pytest.importorskip("jax")
    x = jax.device_put(X.reshape(16, 16), jax.devices("cpu")[0])
    assert bench(jax.jit(lambda x: x @ x), x, reference=lambda x: x @ x).ok
    assert bench(jax.jit(lambda x: x @ x.T), x, reference=lambda x: x @ x).status == "wrong"


def test_a_tolerance_may_be_for_one_result():
    def rough(x):
        return x * 2, x * 3.01

    reference = lambda x: (x * 2, x * 3)  # noqa: E731
    assert bench(rough, X, reference=reference, tolerance={"result1": {"rtol": 0.01}}).ok
    assert bench(rough, X, reference=reference, tolerance={"result0": {"rtol": 0.01}}).status == "wrong"
    assert "there are: result0, result1" in bench(rough, X, reference=reference, tolerance={"y": (1, 1)}).reason


def test_a_function_may_judge_a_result():
    def same_set(got, expected):
        return (numpy.sort(got) == numpy.sort(expected)).all()

    assert bench(lambda x: x[::-1].copy(), X, reference=numpy.sort, check=same_set).ok
    assert "`check` rejects result" in bench(numpy.abs, X, reference=numpy.sort, check=same_set).reason
    assert bench(numpy.abs, X, reference=numpy.sort, check=lambda got, expected: True).status == "unverified"


def test_one_that_differs_from_the_baseline_has_no_speedup():
    report = kgauge.compare({"tanh": numpy.tanh, "mine": lambda x: x + 7}, X, **QUICK)
    assert not report.ok and report["mine"].cause == "differs" and report["mine"].speedup is None


def test_an_exception_keeps_its_traceback_and_our_own_is_not_the_kernels(monkeypatch):
    def inner(x):
        return x.nothing

    assert ", in inner" in bench(lambda x: inner(x), X).reason
    assert bench(numpy.linalg.inv, X).status == "crashed"
    monkeypatch.setattr(_arrays, "flat_view", None)
    result = bench(numpy.exp, X, reference=numpy.exp)
    assert result.status == "error" and "kgauge's own code" in result.reason


def test_advice_is_in_pythons_words():
    a = torch.randn(64, 64)
    assert 'pass precision="tf32"' in bench(lambda a: a.half().float() @ a, a, reference=lambda a: a @ a).reason
