import kgauge
import numpy
import pytest
from conftest import ROOT, needs_gpu

SOURCES = {
    "cpu": ("k.cpp", "void scale(const float* x, float* y, long n) { while (n--) y[n] = factor * x[n]; }"),
    "opencl": (
        "k.cl",
        "kernel void scale(global float* x, global float* y, long n) { while (n--) y[n] = factor * x[n]; }",
    ),
    "cuda": (
        "k.cu",
        "__constant__ float factor;\n"
        "__global__ void scale(float* x, float* y, long n) { while (n--) y[n] = factor * x[n]; }",
    ),
}


@pytest.mark.parametrize("name", ["cpu", "opencl", pytest.param("cuda", marks=needs_gpu)])
def test_the_lower_layer(project, name):
    project.write(*SOURCES[name])
    device = kgauge.Device(name)
    library = device.load(project.path / SOURCES[name][0])
    assert (
        library.kernel("scale", factor=2.5)
        == library.kernel("scale", factor=2.5)
        != library.kernel("scale", factor=3.0)
    )
    x, y = device.buffer(numpy.arange(4, dtype="f4")), device.buffer("f32", 4)
    geometry = {} if name == "cpu" else {"grid": 1, "block": 1}
    launch = library.kernel("scale", factor=2.5).bind(x, y, kgauge.scalar("i64", 4), **geometry)
    launch()
    assert y.numpy().tolist() == [0, 2.5, 5, 7.5]
    timing = device.time(launch, samples=7)
    assert len(timing.samples_us) == 7 and timing.cold_by == "flush" and "not verified" in repr(timing)


def test_a_bound():
    bound = kgauge.Device("cpu").bound(bytes=1e9)
    assert bound.bound == "memory" and bound.bound_us == pytest.approx(1e6 / bound.peak)


def test_mistakes_raise_with_the_line():
    device = kgauge.Device("cpu")
    with pytest.raises(kgauge.Error, match=r"test_device.py:\d+: there is no file 'nothing.cpp'"):
        device.load("nothing.cpp")
    with pytest.raises(kgauge.Error, match="holds f32, and these values are float64"):
        device.buffer("f32", 2).write(numpy.ones(1))
    with pytest.raises(kgauge.Error, match="did you mean 'cuda'"):
        kgauge.Device("cudo")


def test_run_takes_a_spec_and_the_flags():
    spec = ROOT / "examples/rmsnorm/rmsnorm.toml"
    report = kgauge.run(spec, device="cpu", axes={"rows": 8, "d": [64, 96], "T": "f32"}, samples=6, no_roofline=True)
    assert report.ok and [result.params["d"] for result in report if result.time_us] == [64, 96]
    assert "rmsnorm on cpu" in str(report) and "ok" in str(report[0])


def test_run_raises_on_bad_input():
    with pytest.raises(kgauge.Error, match="did you mean 'relu'"):
        kgauge.run("rellu")


def test_the_command_has_the_suites(project):
    done, cases = project.cases("run", "relu", "--device", "cpu", "--axis", "n=64", "--axis", "T=f32", "--samples", "6")
    assert done.returncode == 0 and {case["status"] for case in cases.values()} == {"ok"}
