"""A PyTorch reference gives its own bound."""

import functools
import subprocess
import sys
from pathlib import Path

import kgauge
import numpy
import pytest
import torch
from conftest import QUICK
from kgauge import _reference, _state, _traced
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

bench = functools.partial(kgauge.bench, **QUICK, cache="warm")


def status(*args, **options):
    result = bench(*args, **options)
    return result.status if result.status in ("ok", "wrong") else f"{result.status}: {result.reason}"


def test_a_small_step_in_the_wrong_direction_is_wrong(device):
    def step(p, g, m, sign=1):
        m.mul_(0.9).add_(g, alpha=0.1)
        p.sub_(m, alpha=sign * 1e-4)

    state = [torch.randn(4096, device=device) for _ in range(3)]
    assert status(step, *state, reference=step) == "ok"
    assert status(lambda p, g, m: step(p, g, m, -1), *state, reference=step) == "wrong"


def test_a_loss_must_use_its_targets(device):
    x, labels = torch.rand(256, 512, device=device), torch.randint(512, (256,), device=device)

    def by_hand(x, labels):
        return (x.logsumexp(1) - x.gather(1, labels[:, None])[:, 0]).mean()

    assert status(by_hand, x, labels, reference=functional.cross_entropy) == "ok"
    assert status(lambda x, labels: by_hand(x, 0 * labels), x, labels, reference=functional.cross_entropy) == "wrong"


def test_flash_attention_passes_backward_and_a_factor_does_not(device):
    def flash(q, k, v, factor=1.0):
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            return functional.scaled_dot_product_attention(q, k, v, is_causal=True, scale=factor / 8)

    qkv = [torch.randn(1, 2, 128, 64, device=device).bfloat16() for _ in range(3)]
    result = bench(flash, *qkv, reference=flash, backward=True)
    assert result.ok and result.sensitivity.scale < 1.01, result
    assert [tensor["name"] for tensor in result.tensors][-3:] == ["q.grad", "k.grad", "v.grad"]
    assert status(functools.partial(flash, factor=1.02), *qkv, reference=flash, backward=True) == "wrong"


def test_the_result_says_at_which_level_it_passes(device):
    def eager(x):
        return (x + 8) - 8

    x = torch.randn(999, device=device).bfloat16()
    assert "as_written" not in bench(torch.clone, x, reference=eager).to_dict()
    loose = bench(eager, x, reference=eager)
    assert loose.ok and loose.as_written and any("as written" in note for note in loose.notes)
    assert status(eager, x, reference=lambda x: (x.float() + 8) - 8) == "wrong"


def test_the_tape_counts_the_flops_and_sees_weights_in_a_closure(device):
    w = torch.randn(128, 32, device=device).bfloat16()
    result = bench(lambda x: x @ w, torch.randn(64, 128, device=device).bfloat16(), reference=lambda x: x @ w)
    assert result.ok and result.flops == 2 * 64 * 128 * 32 and not any("fp64" in note for note in result.notes)


@pytest.mark.parametrize("library", [torch, numpy])
def test_the_bound_of_an_elementwise_function_does_not_grow_with_its_size(library):
    x = library.asarray(numpy.random.default_rng(0).normal(size=1 << 17).astype("f4"))
    assert bench(library.tanh, x, reference=library.tanh).sensitivity.scale < 1.00002


def test_a_long_scan_is_judged_closely_where_it_is_still_small(device):
    x = torch.rand(1 << 18, device=device)
    assert status(lambda x: x.cumsum(0) - x, x, reference=lambda x: x.cumsum(0)) == "wrong"


def test_a_numpy_reference_allows_another_order_of_summation():
    x = numpy.random.default_rng(0).random((80, 4096), "f4")
    assert status(lambda x: x.cumsum(1)[:, -1], x, reference=lambda x: x.sum(1)) == "ok"
    assert status(lambda x: x[:, 4:].sum(1), x, reference=lambda x: x.sum(1)) == "wrong"


@pytest.mark.filterwarnings("ignore")
def test_a_custom_operation_in_a_reference_is_taken_at_its_word():
    @torch.library.custom_op("kgauge_tests::double", mutates_args=())
    def double(x: torch.Tensor) -> torch.Tensor:
        assert x.dtype == torch.float32
        return 2 * x

    x = torch.randn(500)
    assert status(lambda x: (x + x).sin(), x, reference=lambda x: double(x).sin()) == "ok"
    assert status(lambda x: (2.01 * x).sin(), x, reference=lambda x: double(x).sin()) == "wrong"


def test_a_reference_that_goes_through_numpy_is_not_taken_for_exact():
    x = torch.randn(999)
    assert status(torch.tanh, x, reference=lambda x: torch.from_numpy(numpy.tanh(x.numpy()))) == "ok"


@pytest.mark.parametrize("kind", ["lstm", "bias before a norm"])
def test_modules_are_traced(device, kind):
    layers = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8))
    module = (torch.nn.LSTM(8, 8) if kind == "lstm" else layers).to(device)
    result = bench(
        lambda x: module(x)[0], torch.randn(6, 8, device=device), reference=lambda x: module(x)[0], backward=True
    )
    assert result.ok and not any("traced" in note for note in result.notes), result


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(_reference, "TILE_ELEMENTS", 1000)
    monkeypatch.setattr(_reference, "GPU_BYTES_AN_ELEMENT", 1 << 40)


def test_indices_that_tie_are_settled_tile_by_tile(device, small_tiles, monkeypatch):
    def counted(tape, *request):
        sizes.append(max(map(len, tape.leaves.values())))
        return expect(tape, *request)

    def last_row_off(x):
        found = x.argmax(1)
        found[-1] = x[-1].argmin()
        return found

    sizes, expect, x = [], _traced.expect, torch.randn(8, 512, device=device).round()
    monkeypatch.setattr(_traced, "expect", counted)
    assert status(lambda x: 511 - x.flip(1).argmax(1), x, reference=lambda x: x.argmax(1)) == "ok"
    assert status(last_row_off, x, reference=lambda x: x.argmax(1)) == "wrong"
    assert max(sizes) <= 1000


def test_indices_that_tie_are_all_right_but_must_differ(device):
    def by_sort(x):
        return [each[:, :8] for each in x.sort(descending=True, stable=True)]

    def from_the_end(x):
        values, indices = by_sort(x.flip(1))
        return values, (x.shape[1] - 1 - indices).int()

    x = torch.randn(16, 512, device=device).round()
    assert status(from_the_end, x, reference=by_sort) == "ok"
    assert (
        status(lambda x: (by_sort(x)[0], by_sort(x)[1][:, [0, 1, 2, 3, 4, 5, 6, 6]]), x, reference=by_sort) == "wrong"
    )
    assert status(lambda x: from_the_end(x)[1][:, 0], x, reference=lambda x: x.argmax(1)) == "ok"
    assert status(lambda x: x[:, 1:].argmax(1), x, reference=lambda x: x.argmax(1)) == "wrong"


@pytest.mark.parametrize("dtype", [torch.int8, torch.float8_e4m3fn])
def test_a_quantiser_may_round_a_tie_either_way_and_nothing_else(device, dtype):
    def quantise(x, divide=torch.div):
        step = x.float().abs().amax(1, keepdim=True) / 127
        scaled = divide(x.float(), step)
        return (scaled if dtype.is_floating_point else scaled.round()).to(dtype), step

    x = torch.randn(32, 1024, device=device).bfloat16()
    assert status(lambda x: quantise(x, lambda a, b: a * (1 / b)), x, reference=quantise) == "ok"
    assert status(lambda x: quantise(x, lambda a, b: a / b * 0.98), x, reference=quantise) == "wrong"


def test_random_operations_get_one_generator_state_or_are_unverified(device):
    x, drop = torch.randn(64, 64, device=device), torch.nn.Dropout(0.2)
    before = torch.get_rng_state()
    assert status(drop, x, reference=drop) == "ok"
    assert "the reference is random" in status(lambda x: x * (x.sin() > -0.8) / 0.8, x, reference=drop)
    assert torch.equal(torch.get_rng_state(), before)


def test_noise_that_only_shrinks_a_result_does_not_excuse_a_larger_one(device):
    def noisy(x):
        return functional.layer_norm(x + 1e6 - 1e6, x.shape[1:])

    x = torch.randn(64, 1024, device=device)
    assert status(noisy, x, reference=noisy) == "ok"
    assert status(lambda x: functional.layer_norm(x, x.shape[1:]), x, reference=noisy) == "ok"
    assert "together they are 1.00" in bench(lambda x: 1.008 * noisy(x), x, reference=noisy).reason


@pytest.mark.parametrize(("offset", "noted"), [(0, False), (3e6, True)])
def test_noise_that_would_hide_a_factor_of_a_few_percent_gets_a_note(device, offset, noted):
    def noisy(x):
        return functional.layer_norm(x + offset - offset, x.shape[1:])

    x = torch.randn(64, 1024, device=device)
    result = bench(noisy, x, reference=noisy)
    assert result.ok and (result.sensitivity["scale"] > 1.02) == noted
    assert any("rounding noise is so large that result could be" in note for note in result.notes) == noted


COMPILED_LATE = """
import sys, kgauge, torch
x = torch.randn(4, 64)
kgauge.check(torch.sin, x, reference=torch.sin)
assert "torch._dynamo" not in sys.modules
for _ in range(2):
    assert not kgauge.check(torch.sin, x, reference=lambda x: torch.compile(torch.sin, backend="eager")(x)).notes
"""


def test_the_compiler_is_imported_only_by_a_reference_that_uses_it():
    done = subprocess.run([sys.executable, "-c", COMPILED_LATE], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_other_signs_and_scales_are_tried_unless_fills_are_named(device):
    def naive(x):
        return x.exp() / x.exp().sum(1, keepdim=True)

    x, softmax = torch.randn(8, 300, device=device), functools.partial(torch.softmax, dim=1)
    assert "with x times 32" in bench(naive, x, reference=softmax).reason
    assert status(naive, x, reference=naive) == "ok"
    assert status(naive, x, reference=softmax, fills="uniform(-5, 5)") == "ok"
    assert "normal(0, 100)" in bench(naive, x, reference=softmax, fills={"x": ["normal(0, 100)"]}).reason
    assert "negated" in bench(torch.clone, x.abs(), reference=torch.relu).reason
    assert status(lambda x: x.abs().sqrt(), x.abs(), reference=torch.sqrt) == "ok"


@pytest.mark.parametrize("reference", [torch.matmul, lambda a, b: a @ b - a.mean(0)])
def test_a_large_reference_is_evaluated_in_tiles_if_its_rows_are_apart(device, small_tiles, reference):
    def one_row_off(a, b):
        c = reference(a, b)
        c[50] *= 1.01
        return c

    a, b = torch.randn(2, 64, 64, device=device)
    assert status(reference, a, b, reference=reference) == "ok"
    assert "row 50 wrong" in bench(one_row_off, a, b, reference=reference).reason


@pytest.fixture
def full_device(monkeypatch):
    def on_host_only(*request):
        if not request[-1]:
            raise torch.OutOfMemoryError
        return expect(*request)

    expect = _traced.expect
    monkeypatch.setattr(_traced, "expect", on_host_only)


def test_a_replay_that_does_not_fit_the_device_goes_to_the_host_and_says_so(device, full_device):
    x = torch.randn(8, 64, device=device)
    result = bench(torch.sin, x, reference=torch.sin)
    assert result.ok and any("ran on the host" in note for note in result.notes)
    assert status(lambda x: 1.01 * x.sin(), x, reference=torch.sin) == "wrong"


def test_a_replay_too_large_for_the_host_too_is_left_out_unless_it_has_products(
    device, full_device, small_tiles, monkeypatch
):
    def normalised(x):
        return x / x.norm()

    def last_row_off(x):
        return torch.cat([normalised(x)[:-1], 1.02 * normalised(x)[-1:]])

    monkeypatch.setattr(_reference, "MOST_HOST_ELEMENTS", 1000)
    x = torch.rand(65, 64, device=device)
    result = bench(lambda x: x * (1 + 1e-6) * x.square().sum().rsqrt(), x, reference=normalised)
    assert result.ok and any("no room" in note and "dtype alone" in note for note in result.notes)
    assert any("added values are left out" in note for note in result.notes)
    assert "last row wrong" in bench(last_row_off, x, reference=normalised).reason
    assert status(lambda x: 1.001 * normalised(x), x, reference=normalised) == "wrong"
    assert status(lambda x: 1.02 * x.mean(), x, reference=torch.mean) == "wrong"
    for other in (lambda x: normalised(x @ x.T), lambda x: (x / x.max()).to(torch.float8_e4m3fn)):
        assert any("ran on the host" in note for note in bench(other, x, reference=other).notes)


@pytest.mark.parametrize("change", [lambda w: w[-1, -1].add_(1), torch.Tensor.neg_, lambda w: w.copy_(w.T.clone())])
def test_weights_that_are_kept_on_the_host_are_put_back_too(device, monkeypatch, change):
    monkeypatch.setattr(_state, "MOST_DEVICE_SHARE", 0)
    monkeypatch.setattr(_state, "ALWAYS_ON_DEVICE_BYTES", 0)
    model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.BatchNorm1d(256)).to(device)
    weight = model[0].weight.data
    before, state = weight.clone(), _state.State([model])
    assert not state.restore()
    change(weight)
    assert state.restore() and torch.equal(weight, before)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_wrong_result_takes_no_more_memory_than_a_right_one():
    def most_blocks(factor):
        def counted(x, factor=1):
            spans = [line.split()[0].split("-") for line in Path("/proc/self/maps").read_text().splitlines()]
            sizes = [int(end, 16) - int(start, 16) for start, end in spans]
            counts.append((sizes.count(x.nbytes), sizes.count(2 * x.nbytes)))
            return factor * x.sin()

        counts = []
        found = status(functools.partial(counted, factor=factor), x, reference=counted, rotate=False)
        return found, [*map(max, zip(*counts, strict=True))]

    x = torch.randn(37, 1 << 14)
    _, blocks = most_blocks(1)
    assert blocks[1] == 1, "the expected values"
    assert most_blocks(2) == ("wrong", blocks)


def test_heavy_weights_alone_do_not_cut_a_reference_into_tiles(device, monkeypatch):
    def rows_seen(rows):
        seen = set()

        def reference(x):
            seen.add(len(x))
            return layer(x)

        assert status(layer, torch.randn(rows, 64, device=device), reference=reference) == "ok"
        return seen

    monkeypatch.setattr(_reference, "TILE_ELEMENTS", 100)
    monkeypatch.setattr(_reference, "GPU_BYTES_AN_ELEMENT", 1 << 40)
    layer = torch.nn.Linear(64, 64, device=device).requires_grad_(False)
    assert rows_seen(16) == {16}
    assert rows_seen(64) == {64, 16}
    assert rows_seen(128) == {128, 16}, "an argument is no weight"
