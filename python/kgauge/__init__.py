"""Says whether a compute kernel is right, how long it takes, and how far that is from the hardware's limit."""

from kgauge._autotune import autotune
from kgauge._bench import Candidate, bench, check, compare, explain
from kgauge._command import run
from kgauge._core import Bound, Error, Launch, Timing
from kgauge._core import version as __version__
from kgauge._device import STREAM, Buffer, Device, Kernel, Library, local, scalar
from kgauge._do_bench import do_bench
from kgauge._judge import Judge, Judgement
from kgauge._results import Report, Result
from kgauge._sweep import Sweep, sweep

__all__ = [
    "STREAM",
    "Bound",
    "Buffer",
    "Candidate",
    "Device",
    "Error",
    "Judge",
    "Judgement",
    "Kernel",
    "Launch",
    "Library",
    "Report",
    "Result",
    "Sweep",
    "Timing",
    "__version__",
    "autotune",
    "bench",
    "check",
    "compare",
    "do_bench",
    "explain",
    "local",
    "run",
    "scalar",
    "sweep",
]
