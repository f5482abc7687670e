"""The few things that kgauge does with arrays, for NumPy, PyTorch and CuPy alike. It imports only NumPy."""

import contextlib
import ctypes
import importlib
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy

from kgauge import _mlx
from kgauge._core import Region

Array = Any

DTYPES = {
    "float64": "f64",
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
    "int8": "i8",
    "uint8": "u8",
    "int16": "i16",
    "int32": "i32",
    "uint32": "u32",
    "int64": "i64",
    "bool": "bool",
}
# Of an array, from which spare copies are worth avoiding.
LARGE_BYTES = 1 << 29
# Of a GPU's memory, PyTorch may keep this much that it does not use.
CACHED_SHARE = 1 / 32
NAMES = {ours: theirs for theirs, ours in DTYPES.items()}


def library_of(value: object) -> Any:
    """The module whose array this is, or None."""
    for name, kind in (("torch", "Tensor"), ("numpy", "ndarray"), ("cupy", "ndarray")):
        if isinstance(value, getattr(sys.modules.get(name), kind, ())):
            return sys.modules[name]
    return None


def is_torch(value: object) -> bool:
    return getattr(library_of(value), "__name__", "") == "torch"


def dtype_of(array: Array) -> str | None:
    return DTYPES.get(str(array.dtype).removeprefix("torch."))


def is_float(array: Array) -> bool:
    return (dtype_of(array) or "").startswith(("f", "bf"))


def is_plain(value: Any) -> bool:
    """Whether it is an array that the core can hold."""
    if library_of(value) is None or dtype_of(value) is None or math.prod(value.shape) == 0:
        return False
    if is_torch(value):
        torch = library_of(value)
        return value.layout == torch.strided and type(value) in (torch.Tensor, torch.nn.Parameter)
    return type(value) is library_of(value).ndarray and all(step % value.itemsize == 0 for step in value.strides)


def device_of(array: Array) -> str:
    if is_torch(array):
        return str(array.device)
    return "cpu" if library_of(array) is numpy else f"cuda:{array.device.id}"


def size_bytes(array: Array) -> int:
    return int(math.prod(array.shape) * (array.element_size() if is_torch(array) else array.itemsize))


def address_of(array: Array) -> int:
    return int(
        array.data_ptr() if is_torch(array) else array.ctypes.data if device_of(array) == "cpu" else array.data.ptr
    )


def strides_of(array: Array) -> tuple[int, ...]:
    return tuple(array.stride() if is_torch(array) else (step // array.itemsize for step in array.strides))


def is_same(a: Array, b: Array) -> bool:
    return all(of(a) == of(b) for of in (device_of, address_of, strides_of, dtype_of, lambda x: tuple(x.shape)))


def is_contiguous(array: Array) -> bool:
    return bool(array.is_contiguous() if is_torch(array) else array.flags.c_contiguous)


def strided(flat: Array, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Array:
    if is_torch(flat):
        return flat.as_strided(shape, strides, flat.storage_offset() + offset)
    steps = [step * flat.itemsize for step in strides]
    return library_of(flat).lib.stride_tricks.as_strided(flat[offset:], shape, steps)


def extent_of(array: Array) -> tuple[Array, int]:
    """All memory from its first byte to its last, as one row; and the place there of its element [0, 0, ..]."""
    reaches = [(size - 1) * step for size, step in zip(array.shape, strides_of(array), strict=True)]
    length = 1 + sum(map(abs, reaches))
    if is_torch(array):
        return strided(array.detach(), [length], [1]), 0
    lowest = array[(*(slice(None, None, -1 if reach < 0 else 1) for reach in reaches), ...)]
    flat = library_of(array).lib.stride_tricks.as_strided(lowest, [length], [array.itemsize])
    return flat, -sum(reach for reach in reaches if reach < 0)


def moved(array: Array, device: str | None = None, dtype: str | None = None) -> Array:
    """A copy."""
    if is_torch(array):
        wanted = getattr(library_of(array), NAMES[dtype]) if dtype else array.dtype
        # In two steps, because some devices have no fp64.
        return array.detach().to(device or array.device, copy=True).to(wanted)
    return array.astype(NAMES[dtype] if dtype else array.dtype)


def converted(array: Array, like: Array) -> Array:
    """A copy in the library and on the device of `like`, and if both are floats in its dtype."""
    library = library_of(like)
    if library is not library_of(array):
        if dtype_of(array) in ("bf16", "f8e4m3", "f8e5m2"):
            array = moved(array, dtype="f32")
        host = numpy.array(array.detach().cpu().numpy() if is_torch(array) else getattr(array, "get", array.view)())
        array = library.asarray(host)
    return moved(array, device_of(like), dtype_of(like) if is_float(array) and is_float(like) else None)


def bytes_in(flat: Array) -> Array:
    return flat.view(library_of(flat).uint8)


def same_bytes(a: Array, b: Array) -> bool:
    return bool(library_of(a).equal(bytes_in(a), bytes_in(b)) if is_torch(a) else (bytes_in(a) == bytes_in(b)).all())


class Exported:
    """Lends a region to an array library, which keeps it alive."""

    def __init__(self, region: Region) -> None:
        self.region = region
        interface = {"shape": (region.size_bytes,), "typestr": "|u1", "data": (region.address, False), "version": 3}
        if region.memory == "cpu":
            self.__array_interface__ = interface
        else:
            self.__cuda_array_interface__ = {**interface, "version": 2, "strides": None}


def flat_view(region: Region, dtype: str, library: Any) -> Array:
    """The region as one row. It is in `library` if that can reach it, and otherwise in one that can."""
    raw = region.tensor
    if raw is None and region.memory == "cpu":
        raw = numpy.asarray(Exported(region))
        raw = library.from_numpy(raw) if library.__name__ == "torch" else raw
    elif raw is None:
        library = library if library is not numpy else sys.modules.get("torch") or sys.modules["cupy"]
        options = {"device": region.memory} if library.__name__ == "torch" else {}
        raw = (library.as_tensor if options else library.asarray)(Exported(region), **options)
    return raw.view(getattr(library_of(raw), NAMES[dtype]) if is_torch(raw) else NAMES[dtype])


def store(array: Array, region: Region, dtype: str) -> None:
    """Writes it there, row-major."""
    library = library_of(array) if hasattr(numpy, NAMES[dtype]) or dtype_of(array) == dtype else sys.modules["torch"]
    assign(flat_view(region, dtype, library).reshape(array.shape), array)


def assign(target: Array, array: Array) -> None:
    if library_of(target) is not library_of(array):
        array = converted(array, target)
    if is_same(array, target):
        return
    if is_torch(target):
        source = array.detach()
        target.copy_(source if source.device == target.device else source.to(target.device))
    else:
        target[...] = array


def poison_free_memory(like: "Blank", byte: int) -> None:
    """Leaves the byte in the blocks that the allocator will next give to an array of this size."""
    blocks = [like.make() for _ in range(4 if like.size < LARGE_BYTES else 1)]
    for block in blocks:
        block[...] = byte


def gpu_memory_bytes(arrays: Sequence[Array]) -> int:
    """Of the CUDA device on which PyTorch has one of these, or 0."""
    device = next((array.device for array in arrays if is_torch(array) and array.is_cuda), None)
    return 0 if device is None else int(sys.modules["torch"].cuda.get_device_properties(device).total_memory)


def release_cached(arrays: Sequence[Array]) -> None:
    """Beside large arrays, the core needs the memory that PyTorch would keep for itself."""
    if memory_bytes := gpu_memory_bytes(arrays):
        cuda = sys.modules["torch"].cuda
        if cuda.memory_reserved() - cuda.memory_allocated() > CACHED_SHARE * memory_bytes:
            cuda.empty_cache()


class Blank:
    """Makes uninitialised bytes where an array was, without keeping the array."""

    def __init__(self, array: Array) -> None:
        self.library, self.size = library_of(array), size_bytes(array)
        self.options = {"device": array.device} if is_torch(array) else {}

    def make(self) -> Array:
        return self.library.empty(self.size, dtype=self.library.uint8, **self.options)


def leaves(tree: object) -> Iterator[Any]:
    if isinstance(tree, list | tuple | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves(item)
    else:
        yield tree


def mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    """The same lists, tuples and dicts, with each leaf changed. One that holds no array is left as it is."""
    if not isinstance(tree, list | tuple | dict):
        return change(tree)
    if not any(hasattr(leaf, "__dlpack__") for leaf in leaves(tree)):
        return tree
    if isinstance(tree, dict):
        return {key: mapped(item, change) for key, item in tree.items()}
    items = [mapped(item, change) for item in tree]
    return type(tree)(*items) if hasattr(tree, "_fields") else items if isinstance(tree, list) else tuple(items)


def is_foreign(value: object) -> bool:
    """Whether it is an array of another library, such as JAX, that kgauge reaches through DLPack."""
    return library_of(value) is None and hasattr(value, "__dlpack_device__") and not isinstance(value, type)


def native(value: Any) -> Any:
    """A view of an array in a library and a dtype that kgauge knows. Complex values are pairs."""
    if _mlx.is_mlx(value):
        value = _mlx.viewed(value)
    elif is_foreign(value):
        on_host = value.__dlpack_device__()[0] == 1
        known = str(value.dtype).startswith(("float16", "float32", "float64", "int", "uint", "bool", "complex"))
        value = (numpy if on_host and known else importlib.import_module("torch")).from_dlpack(value)
    if library_of(value) is None or "complex" not in str(value.dtype):
        return value
    if is_torch(value):
        return library_of(value).view_as_real(value.resolve_conj())
    return value[..., None].view(value.real.dtype)


def like_original(view: Array, original: Any) -> Any:
    """Undoes `native`, for a copy."""
    if "complex" in str(original.dtype):
        view = library_of(view).view_as_complex(view) if is_torch(view) else view.view(f"c{2 * view.itemsize}")[..., 0]
    if _mlx.is_mlx(original):
        return _mlx.copied(view)
    return original.__array_namespace__().from_dlpack(view) if is_foreign(original) else view


def named_arrays(result: Any, path: str = "") -> list[tuple[str, Array]]:
    """What a call returned, each under a name of its own. A number counts."""
    if isinstance(result, list | tuple | Mapping):
        items = result.items() if isinstance(result, Mapping) else enumerate(result)
        return [pair for key, item in items for pair in named_arrays(item, f"{path}.{key}" if path else str(key))]
    array = native(numpy.asarray(result) if isinstance(result, numpy.generic | int | float | complex) else result)
    if library_of(array) is None or math.prod(array.shape) == 0:
        return []
    return [(path if path[:1].isalpha() else f"result{path}", array)]


def arrays_in(result: Any) -> list[Array]:
    return [array for _, array in named_arrays(result)]


def is_lazy(value: Any) -> bool:
    """Whether its work may still be undone when the call returns."""
    plain = (library_of(value).Tensor, library_of(value).nn.Parameter) if is_torch(value) else ()
    return is_foreign(value) or (is_torch(value) and type(value) not in plain)


def forced(value: Any) -> Any:
    if is_foreign(value):
        return getattr(value, "block_until_ready", lambda: value)()
    return value.clone().as_subclass(library_of(value).Tensor) if is_lazy(value) else value


def all_forced(results: Any) -> Any:
    _mlx.evaluate([leaf for leaf in leaves(results) if _mlx.is_mlx(leaf)])
    return mapped(results, forced)


def forcing(call: Callable[[], Any]) -> Callable[[], Any]:
    return lambda: all_forced(call())


@contextlib.contextmanager
def quiet_floats() -> Iterator[None]:
    """Poison is NaN, which NumPy would warn of."""
    with numpy.errstate(all="ignore"):
        yield


class TorchMemory:
    """The memory of a device that only PyTorch can reach."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.torch = sys.modules["torch"]

    def allocate(self, size: int) -> Array:
        return self.torch.empty(size, dtype=self.torch.uint8, device=self.device)

    def on_host(self, address: int, size: int) -> Array:
        return self.torch.frombuffer((ctypes.c_char * size).from_address(address), dtype=self.torch.uint8)

    def write(self, target: Array, address: int) -> None:
        target.copy_(self.on_host(address, len(target)))

    def read(self, source: Array, address: int) -> None:
        self.on_host(address, len(source)).copy_(source)

    def copy(self, source: Array, target: Array) -> None:
        target.copy_(source)

    def set(self, target: Array, byte: int) -> None:
        target.fill_(byte)
