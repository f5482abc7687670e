import functools
import json
import subprocess
import sys

import kgauge
import numpy
import pytest
import torch
from conftest import QUICK, ROOT, needs_gpu
from kgauge import _places

compare = functools.partial(kgauge.compare, **QUICK)


def test_the_others_are_held_to_the_baseline_and_a_failure_costs_only_itself(device):
    x = torch.randn(100, 100, device=device)
    report = compare(
        {"clamp": lambda x: x.clamp(min=0), "torch": torch.relu, "abs": torch.abs, "broken": lambda x: x.nothing},
        x,
        baseline="torch",
    )
    assert [result.status for result in report] == ["ok", "unverified", "unverified", "crashed"]
    assert report["clamp"].speedup == pytest.approx(report["torch"].median_us / report["clamp"].median_us)
    assert report["clamp"].error.max_abs == 0 and report["broken"].speedup is None and not report.ok
    assert "does not match torch" in report["abs"].reason
    assert report["clamp"].launches == (None if device == "cpu" else 1)
    assert "speed-up" in str(report)


def test_with_a_reference_a_wrong_one_has_no_speed(device):
    report = compare({"abs": torch.abs, "relu": torch.relu}, torch.randn(99, device=device), reference=torch.relu)
    assert [(result.status, result.speedup) for result in report] == [("wrong", None), ("ok", None)]


def test_a_baseline_may_work_in_place(device):
    report = compare({"in place": torch.relu_, "new": torch.relu}, torch.randn(99, device=device))
    assert [result.status for result in report] == ["unverified", "ok"]


def test_the_callables_take_turns():
    order = []
    sides = {name: lambda name=name: order.append(name) for name in "ab"}
    assert kgauge.compare(sides, samples=40, batch=1, cache="warm").to_dict()["pairing"] == "interleaved"
    assert sum(a != b for a, b in zip(order, order[1:], strict=False)) > 10


def test_one_that_fails_among_the_samples_leaves_the_rest_timed():
    calls = []

    def tiring(x):
        calls.append(1)
        assert len(calls) < 20
        return x + 1

    report = kgauge.compare({"b": lambda x: x + 1, "a": tiring}, numpy.ones(9), samples=30, batch=1, roofline=False)
    assert report["a"].status == "crashed" and len(report["b"].samples_us) == 30


def test_sides_may_differ_in_library_device_and_dtype(device):
    x = numpy.random.default_rng(0).normal(size=(50, 60)).astype("f4")
    narrow = torch.from_numpy(x).to(device, torch.bfloat16)
    report = compare({"numpy": (numpy.tanh, x), "torch": (torch.tanh, narrow), "sin": (torch.sin, narrow)})
    assert [result.status for result in report] == ["unverified", "ok", "unverified"]
    assert report["torch"].speedup > 0 and report["torch"].device.startswith(device)


def test_closures_are_compared_too(device):
    x = torch.randn(1000, device=device)
    report = compare({"a": lambda: x * 2, "b": lambda: x + x, "c": lambda: x * x})
    assert [result.status for result in report] == ["unverified", "ok", "unverified"]


def test_a_gpu_side_that_ran_on_the_cpu_is_reported():
    report = compare({"cpu": torch.relu, "gpu": torch.relu}, torch.randn(100), reference=torch.relu)
    assert report["cpu"].ok and report["gpu"].status == "wrong"
    assert "fell back to the CPU" in report["gpu"].reason


@needs_gpu
def test_the_driver_sees_a_fall_back_and_a_bridge():
    x = torch.randn(1000)
    report = compare(
        {"back": (lambda x: x.cpu().relu().cuda(), x.cuda()), "bridge": (lambda x: x.cuda().relu().cpu(), x)},
        reference=torch.relu,
    )
    assert "fell back to the CPU" in report["back"].reason
    assert report["bridge"].ok and report["bridge"].launches == 1
    assert (report["bridge"].device, report["bridge"].method.timer) == ("cuda:0", "synchronised-host-clock")


@pytest.mark.parametrize("dispatched", [2, 0])
def test_a_bridge_is_synchronised_and_counts_its_dispatches(dispatched):
    counts = {"dispatches": 0, "pending": 0}

    def bridged(x):
        counts["dispatches"] += dispatched
        counts["pending"] += 1
        return x + 1

    result = kgauge.bench(
        bridged,
        numpy.arange(50.0),
        reference=lambda x: x + 1,
        device="webgpu",
        synchronize=lambda: counts.update(pending=0),
        dispatches=lambda: counts["dispatches"],
        **QUICK,
    )
    assert result.device == "webgpu" and counts["pending"] == 0
    if dispatched:
        assert result.ok and result.launches == 2 and result.method.timer == "synchronised-host-clock"
        assert any("cannot trace webgpu" in note for note in result.notes)
    else:
        assert result.status == "wrong" and "no GPU activity" in result.reason


def test_memory_that_only_pytorch_can_reach(monkeypatch, device):
    """The path of mps and xpu, on a device that is at hand."""
    monkeypatch.setattr(
        _places, "place_of_data", lambda device, hints: _places.bridge(device, "it is a test", hints, own_memory=True)
    )
    monkeypatch.setattr(
        "kgauge._callable.choose_place", lambda devices, hints, _: _places.place_of_data(devices[0], hints)
    )
    x = torch.randn(40, 50, device=device)
    report = compare({"right": torch.tanh, "in place": torch.tanh_, "wrong": torch.sin}, x, reference=torch.tanh)
    assert [result.status for result in report] == ["ok", "ok", "wrong"], report
    assert report["right"].method.timer == "synchronised-host-clock" and report["right"].launches is None


def test_a_saved_report_is_read_by_the_command(project):
    compare({"a": numpy.exp}, numpy.arange(9.0), reference=numpy.exp).save(project.path / "saved.json")
    assert json.loads((project.path / "saved.json").read_text())["schema"] == 1
    _, cases = project.cases("compare", "saved.json", "saved.json")
    assert list(cases) == ["compare/a"]


def test_the_offload_example_says_when_the_gpu_path_is_off():
    command = [sys.executable, ROOT / "examples/python/offload.py", "--no-gpu", "--only", "32x512x512"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    rows = done.stdout.splitlines()[1:]
    assert done.returncode == 1 and len(rows) == 2, done.stderr
    assert all(row.endswith("fell back to the CPU") and row.split()[3] != "-" == row.split()[4] for row in rows)
