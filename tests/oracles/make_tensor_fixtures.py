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


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_readable_npy()
    write_unreadable()
    write_safetensors()
    write_narrow_values()
