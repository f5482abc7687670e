"""The C++ core. Its source is in python/native."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, overload

version: str
restart_code: int
time_options: dict[str, tuple[float, float, bool]]

class Error(RuntimeError): ...

class Loan:
    def end(self) -> None: ...

class Place:
    id: str
    name: str
    memory: str
    def borrow(self) -> Loan: ...
    def shows_activity(self, call: Callable[[], object], /) -> bool | None: ...

class Region:
    address: int
    size_bytes: int
    tensor: Any
    memory: str

class Timing:
    median_us: float
    mean_us: float
    min_us: float
    p10_us: float
    ci_us: list[float]
    samples_us: list[float]
    stable: bool
    timer: str
    cold_by: str
    notes: list[str]

class Bound:
    bound: str
    roof: str
    peak: float
    bound_us: float

class Buffer:
    dtype: str
    size_bytes: int
    address: int
    def write(self, data: bytes, /) -> None: ...
    def read(self) -> bytes: ...

class Arg:
    @overload
    def __init__(self, buffer: Buffer, /) -> None: ...
    @overload
    def __init__(self, dtype: str, number: float, /) -> None: ...
    @staticmethod
    def stream() -> Arg: ...
    @staticmethod
    def null() -> Arg: ...
    @staticmethod
    def local(size_bytes: int, /) -> Arg: ...

class Launch:
    def __call__(self) -> None: ...

class Kernel:
    def same_as(self, other: Kernel, /) -> bool: ...
    def bind(
        self, grid: Sequence[int], block: Sequence[int], args: Sequence[Arg], shared: int, at: tuple[str, int], /
    ) -> Launch: ...

class Library:
    def kernel(self, entry: str, constants: Mapping[str, Arg], at: tuple[str, int], /) -> Kernel: ...

class Device:
    def __init__(self, name: str, /) -> None: ...
    def load(
        self,
        path: str,
        defines: Mapping[str, str],
        flags: Sequence[str],
        include: Sequence[str],
        link: Sequence[str],
        at: tuple[str, int],
        /,
    ) -> Library: ...
    def buffer(self, dtype: str, elements: int, /) -> Buffer: ...
    def finish(self) -> None: ...
    def bound(self, size_bytes: float, flops: float, dtype: str, cold: bool, /) -> Bound: ...

def open_place(name: str, /) -> Place: ...
def open_bridge(
    id: str,
    name: str,
    why: str,
    synchronize: Callable[[], object] | None,
    dispatches: Callable[[], int] | None,
    tracer: Place | None,
    memory: object,
) -> Place: ...
def current_device() -> str | None: ...
def report_on(subjects: list[Any], options: object, baseline: str, /) -> list[str]: ...
def formula_names(formula: str, file: str, line: int, /) -> list[list[str]]: ...
def serve_script(script: object, restarts: bool, /) -> NoReturn: ...
def serve_specs(specs: object, restarts: bool, /) -> NoReturn: ...
def die_with_peer(socket: int, /) -> None: ...
def cache_folder() -> str: ...
def read_cached(key: str) -> str | None: ...
def write_cached(key: str, text: str) -> None: ...
def time(
    place: Place,
    call: Callable[[], object],
    before_sample: Callable[[], object] | None,
    cold: bool,
    values: dict[str, float],
) -> Timing: ...
