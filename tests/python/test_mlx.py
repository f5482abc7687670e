"""MLX's arrays, on its CPU backend."""

import kgauge
import pytest
from conftest import QUICK
from kgauge import _mlx

mx = pytest.importorskip("mlx.core")


def softmax(x):
    e = mx.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_fused_op_is_held_to_a_formula(dtype):
    x, w = (mx.random.normal(shape).astype(getattr(mx, dtype)) for shape in ((16, 256), (256,)))
    formula = "y[i,j] = w[j] * x[i,j] / sqrt(sum[k](x[i,k]^2) / 256 + 1e-5)"
    result = kgauge.bench(lambda x, w: mx.fast.rms_norm(x, w, 1e-5), x, w, reference=formula, **QUICK)
    assert result.ok, result
    assert kgauge.bench(lambda x, w: mx.fast.rms_norm(x, w, 0.1), x, w, reference=formula, **QUICK).status == "wrong"


def test_the_reference_may_be_in_mlx_and_an_argument_a_view():
    x = mx.random.normal((64, 32)).T
    assert kgauge.bench(lambda x: mx.softmax(x, -1), x, reference=softmax, **QUICK).ok
    assert kgauge.bench(lambda x: 1.001 * mx.softmax(x, -1), x, reference=softmax, **QUICK).status == "wrong"


def test_a_kept_answer_is_wrong():
    x = mx.random.normal((8, 32))
    kept = softmax(x)
    assert kgauge.bench(lambda x: kept + 0, x, reference=softmax, **QUICK).status == "wrong"


def test_a_custom_kernel_is_evaluated_and_waited_for_on_a_gpu(monkeypatch):
    """`mx.fast.metal_kernel` is called like this, and gives a list of lazy arrays."""
    evaluated = []
    evaluate = _mlx.evaluate
    monkeypatch.setattr(_mlx, "on_gpu", lambda: True)
    monkeypatch.setattr(_mlx, "evaluate", lambda arrays: (evaluated.append(len(arrays)), evaluate(arrays)))

    def kernel(*, inputs, grid, output_shapes):
        return [2 * inputs[0], inputs[0] + 1]

    def call(x):
        return kernel(inputs=[x], grid=(x.size, 1, 1), output_shapes=[x.shape] * 2)

    result = kgauge.bench(call, mx.random.normal((99,)), reference="y[i] = 2 * x[i]; z[i] = x[i] + 1", **QUICK)
    assert (result.status, result.device, result.method.timer) == ("ok", "mlx", "synchronised-host-clock")
    assert set(evaluated) == {2} and len(evaluated) > 6
    assert kgauge.do_bench(lambda: mx.ones(9) * 2, warmup=1, rep=1) > 0
