import inspect

import kgauge
import pytest
import torch
from conftest import needs_gpu


def test_it_takes_tritons_arguments():
    testing = pytest.importorskip("triton.testing")
    theirs, ours = (inspect.signature(f).parameters.values() for f in (testing.do_bench, kgauge.do_bench))
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


def test_what_it_returns(device):
    x = torch.randn(1000, device=device)
    assert all(type(kgauge.do_bench(x.relu, 1, 5, return_mode=mode)) is float for mode in ("min", "mean", "median"))
    assert len(kgauge.do_bench(x.relu, 1, 5, return_mode="all")) >= 3
    middle, low, high = kgauge.do_bench(x.relu, 1, 5, quantiles=(0.5, 0.2, 0.8))
    assert 0 < low <= middle <= high
    assert type(kgauge.do_bench(x.relu, 1, 5, quantiles=[0.5])) is float


def test_gradients_do_not_accumulate(device):
    x = torch.ones(10, device=device, requires_grad=True)
    kgauge.do_bench(lambda: (3 * x).sum().backward(), 1, 5, grad_to_none=[x])
    assert x.grad.tolist() == [3] * 10


@pytest.mark.parametrize("after", [0, 4])
def test_an_exception_is_passed_on_as_it_is(after):
    """Triton's autotuner drops a configuration by the type of what it raises."""
    calls = []

    def failing():
        calls.append(1)
        if len(calls) > after:
            raise MemoryError("out of resources")

    with pytest.raises(MemoryError, match="out of resources"):
        kgauge.do_bench(failing)


@pytest.mark.parametrize("options", [{"return_mode": "best"}, {"quantiles": [50]}])
def test_a_bad_option_raises(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        kgauge.do_bench(lambda: None, **options)


@needs_gpu
def test_pytorchs_profiler_still_works_afterwards():
    x = torch.randn(1000, device="cuda")
    kgauge.do_bench(x.relu)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA], acc_events=True) as profile:
        x.relu()
        torch.cuda.synchronize()
    assert any(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events())
    assert kgauge.do_bench(x.relu) > 0
