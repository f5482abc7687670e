"""Writes tiny tensor files into tensors/ with NumPy and the safetensors package.

Needs `pip install numpy ml_dtypes safetensors`.
"""

import pickle
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

FOLDER = Path(__file__).parent / "tensors"
NUMPY_TYPES = ["f8", "f4", "f2", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "b1"]
NARROW_TYPES = {
    "bf16": ml_dtypes.bfloat16,
    "f8e4m3": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
}


def counting(dtype, shape=(2, 3)):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def write_readable_npy():
    for code in NUMPY_TYPES:
        np.save(FOLDER / f"{code}.npy", counting(code))
    for version in (2, 3):
        with open(FOLDER / f"version{version}.npy", "wb") as file:
            np.lib.format.write_array(file, counting("f4"), version=(version, 0))
    np.save(FOLDER / "fortran.npy", np.asfortranarray(counting("f4", (2, 3, 4))))
    np.save(FOLDER / "big_endian.npy", counting(">f8"))
    np.save(FOLDER / "big_endian_fortran_u2.npy", np.asfortranarray(counting(">u2")))
    np.save(FOLDER / "scalar.npy", np.float32(2.5))
    np.save(FOLDER / "vector.npy", counting("i4", (3,)))
    np.save(FOLDER / "no_elements.npy", counting("f4", (0, 3)))


def write_unreadable():
    np.save(FOLDER / "bfloat16.npy", counting(ml_dtypes.bfloat16))
    np.save(FOLDER / "float8.npy", counting(ml_dtypes.float8_e5m2))
    np.save(FOLDER / "complex.npy", counting("c8"))
    np.save(FOLDER / "objects.npy", counting(object))
    np.save(FOLDER / "records.npy", np.zeros(2, dtype=[("a", "f4"), ("b", "i4")]))
    np.save(FOLDER / "huge_u8.npy", np.array([1, 2**63], dtype="u8"))
    np.save(FOLDER / "rank9.npy", counting("f4", (1,) * 9))
    np.savez(FOLDER / "archive.npz", x=counting("f4"))
    (FOLDER / "list.pkl").write_bytes(pickle.dumps([1.0, 2.0], protocol=4))


def write_safetensors():
    tensors = {code: counting(code) for code in NUMPY_TYPES}
    tensors |= {name: counting(dtype) for name, dtype in NARROW_TYPES.items()}
    tensors |= {"scalar": np.array(2.5, "f4"), "complex": counting("c8")}
    save_file(tensors, FOLDER / "many.safetensors", metadata={"note": '{["'})
    one = {"layer.weight": counting("f4")}
    save_file(one, FOLDER / "one.safetensors", metadata={"format": "pt"})


def write_narrow_values():
    """What every code of the 8-bit floats stands for."""
    for name in ("f8e4m3", "f8e5m2"):
        codes = np.arange(256, dtype="u1").view(NARROW_TYPES[name])
        np.save(FOLDER / f"{name}_values.npy", codes.astype("f4"))


def write_coarse_codes():
    """What every code of the other narrow types stands for, and the codes of numbers on and around each tie."""
    types = {"f4e2m1": ml_dtypes.float4_e2m1fn, "e8m0": ml_dtypes.float8_e8m0fnu}
    for name, kind in (types | {"i4": ml_dtypes.int4, "u4": ml_dtypes.uint4}).items():
        values = np.arange(256 if name == "e8m0" else 16, dtype="u1").view(kind).astype("f4")
        np.save(FOLDER / f"{name}_values.npy", values)
        known = np.unique(values[np.isfinite(values)]).astype("f8")
        ties = ((known[1:] + known[:-1]) / 2).astype("f4")
        near = [ties, np.nextafter(ties, np.float32(-np.inf)), np.nextafter(ties, np.float32(np.inf))]
        given = np.concatenate([values[np.isfinite(values)], *(near if name in types else [])])
        # Below 2^-126, ml_dtypes rounds every f32 above e8m0's least value up, and not to nearest.
        given = given[(given >= 2.0**-126) | (given == 2.0**-127)] if name == "e8m0" else given
        np.save(FOLDER / f"{name}_codes.npy", np.stack([given, given.astype(kind).view("u1").astype("f4")]))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_readable_npy()
    write_unreadable()
    write_safetensors()
    write_narrow_values()
    write_coarse_codes()
