"""A spec's tensors and values as those of an array library."""

import importlib
import importlib.util
import math
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy

from kgauge import _arrays
from kgauge._arrays import NAMES, Array
from kgauge._core import Error, Region

WIDE_UNSIGNED = {"u16": "uint16", "u64": "uint64"}


def library_for(module: ModuleType) -> str:
    """The one that the module imports. Beside any other, NumPy is taken to be a helper."""
    homes = (
        value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        for value in vars(module).values()
    )
    imported = {home.split(".")[0].replace("triton", "torch") for home in homes if isinstance(home, str)}
    usual = "torch" if importlib.util.find_spec("torch") else "numpy"
    return next((name for name in ("torch", "cupy", "jax", "numpy") if name in imported), usual)


def dtype_in(library: str, name: str) -> Any:
    """`library` may also be "triton". A dtype that it has no name for stays kgauge's name."""
    module = importlib.import_module({"triton": "triton.language", "jax": "jax.numpy"}.get(library, library))
    own = {"f8e4m3": "float8e4nv", "f8e5m2": "float8e5", "bool": "int1"} if library == "triton" else {}
    return getattr(module, {**NAMES, **WIDE_UNSIGNED, **own}.get(name, name), name)


@dataclass
class Declared:
    """A tensor of the spec. A complex one's last dimension holds its two parts."""

    name: str
    dtype: str
    shape: list[int]
    layout: list[int]  # the dimensions in memory, slowest first; empty for row-major
    input: bool
    output: bool
    complex: bool

    @property
    def is_packed(self) -> bool:
        """The libraries have no such dtype, so it is given as the bytes of each row."""
        return self.dtype not in NAMES and self.dtype not in WIDE_UNSIGNED

    def flat(self, region: Region, library: str) -> Array:
        """In `library` if that can hold it, and otherwise in PyTorch."""
        holder = library if library != "jax" else "numpy"
        if holder != "torch" and self.dtype.startswith(("bf", "f8")):
            holder = "torch"
        if region.memory != "cpu" and holder == "numpy":
            holder = "torch" if importlib.util.find_spec("torch") else "cupy"
        try:
            raw = _arrays.flat_view(region, "u8", importlib.import_module(holder))
        except ImportError as error:
            raise Error(f"{self.name} needs {holder}; install it: {sys.executable} -m pip install {holder}") from error
        return raw if self.is_packed else raw.view(dtype_in(holder, self.dtype))

    def shaped(self, flat: Array) -> Array:
        if self.is_packed:
            return flat.reshape(*self.shape[:-1], -1)
        order = [*self.layout, *range(len(self.layout), len(self.shape))]
        strides = [math.prod(self.shape[d] for d in order[order.index(own) + 1 :]) for own in range(len(self.shape))]
        return _arrays.strided(flat, self.shape, strides)

    def given(self, array: Array, library: str) -> Any:
        """What the user's function gets for `shaped`'s array. It is a copy only where NumPy cannot hold the tensor."""
        if self.complex and _arrays.is_torch(array):
            array = sys.modules["torch"].view_as_complex(array)
        elif self.complex:
            array = array.view(f"c{2 * array.itemsize}")[..., 0]
        if library == "jax":
            return importlib.import_module("jax.numpy").from_dlpack(array)
        if library == "numpy" and _arrays.library_of(array) is not numpy:
            narrow = (_arrays.dtype_of(array) or "").startswith(("bf", "f8"))
            return (array.float() if narrow else array).cpu().numpy() if _arrays.is_torch(array) else array.get()
        return array

    def require_shared(self, region: Region, library: str) -> None:
        """A kernel must work on the memory itself."""
        on_host = region.memory == "cpu"
        if library == ("cupy" if on_host else "numpy"):
            backend = "cuda" if on_host else "cpu"
            raise Error(f'{library} cannot reach the memory of {region.memory}; add backend = "{backend}"')
        if library in ("numpy", "cupy") and self.dtype.startswith(("bf", "f8")):
            raise Error(f'{self.name} is {self.dtype}, which {library} lacks; use another dtype, or arrays = "torch"')
