"""The lower layer, for one-off experiments. It verifies nothing."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import NDArray

from kgauge import _core
from kgauge._arrays import NAMES, dtype_of
from kgauge._core import Arg, Bound, Error, Launch, Timing
from kgauge._errors import caller
from kgauge._timing import TimeOptions, time_values

if TYPE_CHECKING:
    from typing_extensions import Unpack

STREAM = Arg.stream()


def scalar(dtype: str, number: float) -> Arg:
    """A number of a named dtype, as an argument or a constant: `scalar("i64", n)`."""
    return Arg(dtype, number)


def local(size_bytes: int) -> Arg:
    """OpenCL's local memory, as an argument."""
    return Arg.local(size_bytes)


class Buffer:
    """Memory on a device."""

    def __init__(self, native: _core.Buffer, shape: Sequence[int]) -> None:
        self._native = native
        self.shape, self.dtype, self.size_bytes = tuple(shape), native.dtype, native.size_bytes

    def write(self, values: NDArray[Any] | bytes) -> None:
        if not isinstance(values, bytes) and dtype_of(values) != self.dtype:
            raise Error(
                f"the buffer holds {self.dtype}, and these values are {values.dtype}; convert them, or pass bytes"
            )
        self._native.write(values if isinstance(values, bytes) else values.tobytes())

    def tobytes(self) -> bytes:
        return self._native.read()

    def numpy(self) -> NDArray[Any]:
        if not hasattr(numpy, NAMES.get(self.dtype, "")):
            raise Error(f"NumPy has no {self.dtype}; use tobytes()")
        return numpy.frombuffer(self.tobytes(), NAMES[self.dtype]).reshape(self.shape).copy()


def arg_of(value: object) -> Arg:
    if isinstance(value, Arg):
        return value
    if isinstance(value, Buffer):
        return Arg(value._native)
    if isinstance(value, numpy.generic):
        return Arg(dtype_of(value) or str(value.dtype), value.item())
    if isinstance(value, int):
        return Arg("bool" if isinstance(value, bool) else "i32", int(value))
    if isinstance(value, float):
        return Arg("f32", value)
    if value is None:
        return Arg.null()
    raise Error(
        f"a {type(value).__name__} cannot be passed to a kernel; pass a number, or a Buffer from Device.buffer()"
    )


class Kernel:
    """An entry of a library, with its constants."""

    def __init__(self, native: _core.Kernel) -> None:
        self._native = native

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and self._native.same_as(other._native)

    def bind(
        self, *args: object, grid: int | Sequence[int] = (), block: int | Sequence[int] = (), shared_bytes: int = 0
    ) -> Launch:
        """Builds it and checks the arguments. An int is i32 and a float f32. With no grid, it is a host function."""
        grid, block = ([extents] if isinstance(extents, int) else extents for extents in (grid, block))
        return self._native.bind(grid, block, [arg_of(arg) for arg in args], shared_bytes, caller())


class Library:
    """A source file."""

    def __init__(self, native: _core.Library) -> None:
        self._native = native

    def kernel(self, entry: str, /, **constants: object) -> Kernel:
        """Cached by the constants' values. They are __constant__ symbols, function constants or typed macros."""
        return Kernel(self._native.kernel(entry, {name: arg_of(value) for name, value in constants.items()}, caller()))


class Device:
    """`Device("cpu")`, `Device("cuda")` or `Device("opencl:1")`."""

    def __init__(self, name: str) -> None:
        self._native, self._place = _core.Device(name), _core.open_place(name)
        self.id, self.name = self._place.id, self._place.name

    def __repr__(self) -> str:
        return f"{self.id} ({self.name})"

    def load(
        self,
        source: str | os.PathLike[str],
        *,
        defines: Mapping[str, object] | None = None,
        flags: Sequence[str] = (),
        include: Sequence[str | os.PathLike[str]] = (),
        link: Sequence[str] = (),
    ) -> Library:
        macros = {
            name: str(int(value) if isinstance(value, bool) else value) for name, value in (defines or {}).items()
        }
        return Library(
            self._native.load(
                os.fspath(source), macros, flags, [os.fspath(folder) for folder in include], link, caller()
            )
        )

    def buffer(self, values: NDArray[Any] | str, elements: int = 1) -> Buffer:
        """A copy of a NumPy array; or, given a dtype and a count, zeros."""
        if isinstance(values, str):
            return Buffer(self._native.buffer(values, elements), [elements])
        made = Buffer(self._native.buffer(dtype_of(values) or str(values.dtype), values.size), values.shape)
        made.write(values)
        return made

    def finish(self) -> None:
        self._native.finish()

    def time(self, launch: Callable[[], object], *, cold: bool = True, **options: "Unpack[TimeOptions]") -> Timing:
        """Of whatever `launch` enqueues. Unless `cold` is false, the cache is flushed before each launch."""
        for name in options.keys() - _core.time_options.keys():
            raise TypeError(f"there is no option '{name}'; use cold, {', '.join(_core.time_options)}")
        return _core.time(self._place, launch, None, cold, time_values(options))

    def bound(self, bytes: float = 0, flops: float = 0, dtype: str = "f32", *, cold: bool = True) -> Bound:
        """The least time for this work. The first call on a machine measures the device's ceilings."""
        return self._native.bound(bytes, flops, dtype, cold)
