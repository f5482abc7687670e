"""The pytest plugin: a fixture whose failures fail the test, swept axes, and the results of all calls at the end."""

import ast
import contextlib
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pytest

from kgauge import _bench, _command, _recording
from kgauge._results import Report, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

FORMATS = ("json", "html", "markdown", "csv")


def require_sound(results: Iterable[Result], has_reference: bool) -> None:
    __tracebackhide__ = True
    excused = ("skipped",) if has_reference else ("skipped", "unverified")
    failed = [r for r in results if not r.ok and (r.status not in excused or r.cause == "differs")]
    if failed:
        raise AssertionError("\n".join(map(_bench.complaint_about, failed)))


class Gauge:
    """kgauge's own functions, but a result that fails, or has a reference and is not verified, fails the test."""

    check = staticmethod(_bench.check)

    def bench(
        self, fn: Callable[..., Any], *args: Any, reference: Any = None, **options: "Unpack[_bench.Options]"
    ) -> Result:
        __tracebackhide__ = True
        result = _bench.bench(fn, *args, reference=reference, **options)
        require_sound([result], reference is not None)
        return result

    def compare(self, callables: Mapping[str, Any], *args: Any, reference: Any = None, **options: Any) -> Report:
        __tracebackhide__ = True
        report = _bench.compare(callables, *args, reference=reference, **options)
        require_sound(report, reference is not None)
        return report


@pytest.fixture
def gauge() -> Gauge:
    """Verifies and times kernels: `gauge.bench(fn, x, reference=..)`, `gauge.compare` and `gauge.check`."""
    return Gauge()


def pytest_addoption(parser: Any) -> None:
    group = parser.getgroup("kgauge")
    for name in FORMATS:
        group.addoption(f"--kgauge-{name}", metavar="FILE", help=f"write the results of kgauge's calls as {name}")
    group.addoption("--kgauge-axis", metavar="NAME=V,..", action="append", default=[], help="replace an axis's values")
    group.addoption("--kgauge-check-only", action="store_true", help="verify the kernels, and time none")


def literal(text: str) -> object:
    with contextlib.suppress(ValueError, SyntaxError):
        return ast.literal_eval(text)
    return text


def replaced_axes(config: Any) -> dict[str, list[str]]:
    parts = [text.partition("=") for text in config.getoption("kgauge_axis")]
    for name, _, values in parts:
        if not values:
            raise pytest.UsageError(f"--kgauge-axis {name} gives no values; write --kgauge-axis {name}=1,33")
    return {name: values.split(",") for name, _, values in parts}


def pytest_configure(config: Any) -> None:
    config.addinivalue_line("markers", "axes(**values): run the test at each point of these axes (kgauge)")
    replaced_axes(config)
    config.pluginmanager.register(Collector(config))


def pytest_generate_tests(metafunc: Any) -> None:
    marks = reversed([*metafunc.definition.iter_markers("axes")])
    replaced = replaced_axes(metafunc.config)
    for name, given in {name: values for mark in marks for name, values in mark.kwargs.items()}.items():
        values = list(given) if isinstance(given, list | range) else [given]
        known = {str(_recording.axis_value(value)): value for value in values}
        if name in replaced:
            values = [known.get(text, literal(text)) for text in replaced[name]]
        metafunc.parametrize(name, values, ids=[f"{name}={_recording.axis_value(value)}" for value in values])


class Collector:
    """The results travel on each test's report, so that they reach the main process under pytest-xdist too."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.current: list[dict[str, Any]] = []
        self.documents: list[dict[str, Any]] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, None, None]:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        owners = [item.path.stem, *([item.cls.__name__] if getattr(item, "cls", None) else [])]
        listener = _recording.Listener(
            ".".join([*owners, getattr(item, "originalname", item.name)]),
            {name: _recording.axis_value(value) for name, value in parameters.items()},
            not self.config.getoption("kgauge_check_only"),
        )
        _recording.listeners.append(listener)
        yield
        self.current = _recording.listeners.pop().documents

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if self.current:
            report.kgauge, self.current = self.current, []

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.documents += getattr(report, "kgauge", [])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self.documents or hasattr(self.config, "workerinput"):
            return
        files = {name: self.config.getoption(f"kgauge_{name}") for name in FORMATS}
        flags = [f"--{name}={file}" for name, file in files.items() if file]
        terminalreporter.section("kgauge")
        terminalreporter.write(_command.reported(_command.merged(self.documents), flags))
