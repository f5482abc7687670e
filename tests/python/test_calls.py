"""`check`, `sweep`, the pytest plugin, and the gate on scripts and pytest files of calls."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import kgauge
import numpy
import pytest
from conftest import NASTY, QUICK, ROOT
from kgauge import _rounds, _sides

X = numpy.linspace(-1, 1, 64, dtype="f4")
TWICE = "y[i] = 2 * x[i]"


def test_check_verifies_and_does_not_time():
    result = kgauge.check(lambda x: x + x, X, reference=TWICE)
    assert result.ok and result.time_us is None and result.sensitivity.blind_to == []


@pytest.mark.parametrize(
    ("fn", "reference", "said"),
    [
        (lambda x: 2.02 * x, TWICE, r"wrong: 64 of 64 elements of y are wrong(.|\n)*1\.01 times the reference"),
        (lambda x: x[99], TWICE, r"crashed: .*test_calls.py:\d+: IndexError"),
        (lambda x: x + x, None, "unverified: no reference"),
    ],
)
def test_check_raises_unless_it_is_verified(fn, reference, said):
    with pytest.raises(AssertionError, match=said):
        kgauge.check(fn, X, reference=reference)


def test_a_sweep_has_a_result_at_each_point_and_a_chart_with_a_gap_for_each_failure():
    callables = {"add": lambda x: x + x, NASTY: lambda x: x + x * (len(x) != 16)}
    axes = {"T": numpy.float32, "n": [8, 16, 32]}
    swept = kgauge.sweep(callables, lambda n, T: X[:n].astype(T), axes, reference=TWICE, cache="warm", **QUICK)
    assert [r.ok for r in swept] == [True, True, True, False, True, True]
    assert swept["compare/add/T=f32,n=32"].speedup == 1
    chart = ElementTree.fromstring(swept.svg())
    assert len(chart.findall("{*}circle")) == 5
    assert {"add", NASTY, "n", "8", "32"} <= {text.text for text in chart.findall("{*}text")}
    assert swept._repr_html_().startswith("<svg") and "6 cases: 5 ok, 1 wrong" in repr(swept)
    alone = kgauge.sweep(callables["add"], lambda n: (X[:n],), {"n": range(8, 10)}, cache="warm", **QUICK)
    assert len(ElementTree.fromstring(alone.svg("gbps")).findall("{*}circle")) == 2


TESTS = """
import numpy, pytest, kgauge
from kernel import twice

@pytest.mark.axes(n=[8, 33], T=[numpy.float32])
def test_twice(gauge, n, T):
    gauge.bench(twice, numpy.linspace(-1, 1, n, dtype=T), reference="y[i] = 2 * x[i]", samples=3, roofline=False)

def test_plain():
    for _ in range(2):
        kgauge.check(twice, numpy.linspace(-1, 1, 5), reference=lambda x: 2 * x)
"""
KERNEL = "import time\ndef twice(x):\n    time.sleep({})\n    return x + x * (len(x) != {})\n"


def run_pytest(project, *words):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *words]
    return subprocess.run(command, cwd=project.path, capture_output=True, text=True, check=False)


def test_the_plugin_fails_the_wrong_shape_and_reports_all_calls(project):
    project.write("test_k.py", TESTS)
    project.write("kernel.py", KERNEL.format(0, 33))
    done = run_pytest(project, "--kgauge-json", "out.json", "--kgauge-html", "out.html")
    assert "1 failed, 2 passed" in done.stdout and "FAILED test_k.py::test_twice[n=33-T=f32]" in done.stdout
    assert "4 cases: 3 ok, 1 wrong" in done.stdout and "site-packages" not in done.stdout
    assert {case["id"]: case["status"] for case in project.load("out.json")["cases"]} == {
        "test_k.test_twice/twice/n=8,T=f32": "ok",
        "test_k.test_twice/twice/n=33,T=f32": "wrong",
        "test_k.test_plain/twice/input=f64[5]": "ok",
        "test_k.test_plain/twice/input=f64[5],call=2": "ok",
    }
    assert "test_twice" in (project.path / "out.html").read_text()

    done = run_pytest(
        project, "-k", "twice", "--kgauge-axis", "n=7", "--kgauge-check-only", "--kgauge-json", "out.json"
    )
    assert done.returncode == 0, done.stdout
    assert [(case["params"]["n"], case["time_us"]) for case in project.load("out.json")["cases"]] == [(7, None)]


def test_the_example_passes_under_pytest(project, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    done = run_pytest(project, str(ROOT / "examples/python/softmax"), "--kgauge-axis", "d=33", "--kgauge-check-only")
    assert "1 passed" in done.stdout, done.stdout


def verdicts(project, *words):
    done = project.run("gate", *words, "--base", "HEAD", "--cache", "warm", "--json", "out.json")
    return done, {pair["id"]: pair["verdict"] for pair in project.load("out.json")["cases"]}


def test_a_pytest_file_is_gated_as_it_is(project):
    project.write("test_k.py", TESTS)
    project.write("kernel.py", KERNEL.format(0, 0))
    project.commit()
    project.write("kernel.py", KERNEL.format(0.003, 33))
    done, found = verdicts(project, "test_k.py")
    assert done.returncode == 1
    assert found["test_k.test_twice/twice/n=8,T=f32"] == "REGRESSION"
    assert found["test_k.test_twice/twice/n=33,T=f32"] == "CORRECTNESS"
    assert len(found) == 2, "a check that passes has nothing to compare"


SCRIPT = """
import os
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import ctypes, kgauge, numpy, kernel
assert len(os.listdir("/proc/self/task")) <= 2 or not os.path.exists("/proc")
x = numpy.random.default_rng().normal(size=16).astype("f4")
quick = dict(reference="y[i] = 2 * x[i]", samples=3)
print(kgauge.bench(lambda x: kernel.twice(x), x, **quick))
{}
"""


def test_a_script_is_gated_as_it_is(project, monkeypatch):
    project.write(
        "bench.py",
        SCRIPT.format(
            "kgauge.bench(lambda x: x + x, x, name='b', **quick)\nkgauge.bench(lambda x: x + x, x[:8], **quick)"
        ),
    )
    project.write("src/kernel.py", KERNEL.format(0, 0))
    project.commit()
    project.write("bench.py", SCRIPT.format("kgauge.bench(lambda x: x + x, x, name='b', rtol=0.01, **quick)"))
    project.write("src/kernel.py", KERNEL.format(0.003, 0))
    monkeypatch.setenv("PYTHONPATH", "src")
    done, found = verdicts(project, "bench.py", "--trials", "5")
    assert found == {
        "lambda/lambda/input=f32[16]": "REGRESSION",
        "b/lambda/input=f32[16]": "WEAKENED",
        "lambda/lambda/input=f32[8]": "MISSING",
    }, done.stdout


@pytest.mark.parametrize(("ending", "said"), [("ctypes.string_at(0)", "SIGSEGV"), ("while True: pass", "--timeout")])
def test_a_script_that_crashes_or_hangs_blocks(project, ending, said):
    project.write("bench.py", SCRIPT.format(""))
    project.write("kernel.py", KERNEL.format(0, 0))
    project.commit()
    project.write("bench.py", SCRIPT.format(ending))
    done, found = verdicts(project, "bench.py", "--timeout", "4", "--trials", "1")
    assert set(found.values()) == {"CORRECTNESS"} and said in done.stdout


ENDS_LATE = """
import atexit, threading, time, kgauge, numpy
log = open({!r}, "a")
atexit.register(lambda: log.write("exit "))
threading.Thread(target=lambda: (time.sleep(0.2), log.write("thread "))).start()
kgauge.bench(lambda x: x + x, numpy.arange(4, dtype="f4"), reference="y[i] = 2 * x[i]", samples=3)
"""


def test_a_round_ends_as_python_would_and_leaves_no_files(project, monkeypatch, tmp_path_factory):
    log, temporary = project.path / "log.txt", tmp_path_factory.mktemp("temporary")
    project.write("bench.py", ENDS_LATE.format(str(log)))
    project.commit()
    monkeypatch.setenv("TMPDIR", str(temporary))
    verdicts(project, "bench.py", "--trials", "5")
    assert log.read_text() == "thread exit " * 10
    assert not [*temporary.iterdir()]


def test_a_slow_import_is_made_ahead_once_a_round_has_needed_it(project):
    log = project.path / "log.txt"
    noting = f"import sys; print('sympy' in sys.modules, file=open({str(log)!r}, 'a')); import sympy\n"
    project.write("bench.py", noting + ENDS_LATE.format(os.devnull))
    project.commit()
    verdicts(project, "bench.py", "--trials", "2")
    assert log.read_text().split() == ["False", "True", "True", "True"]


def test_the_calls_of_any_command_are_gated(project):
    project.write("bench.py", SCRIPT.format(""))
    project.write("kernel.py", KERNEL.format(0, 0))
    project.commit()
    project.write("kernel.py", KERNEL.format(0, 16))
    _, found = verdicts(project, "--run", f"'{sys.executable}' bench.py", "--trials", "1")
    assert found == {"lambda/lambda/input=f32[16]": "CORRECTNESS"}


@pytest.mark.parametrize("is_installed", [True, False])
def test_only_installed_plugins_and_their_packages_are_imported_ahead(project, monkeypatch, is_installed):
    project.write("late_one-1.dist-info/METADATA", "Name: late-one\n")
    project.write("late_one-1.dist-info/entry_points.txt", "[pytest11]\nlate = _late_plugin\n")
    project.write("_late_plugin.py", "")
    project.write("late_one.py", "")
    monkeypatch.syspath_prepend(project.path)
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", raising=False)
    monkeypatch.setattr(_sides, "INSTALLED", (str(project.path),) if is_installed else ())
    assert _rounds.installed_plugins.__wrapped__() == (["_late_plugin", "late_one"] if is_installed else [])
