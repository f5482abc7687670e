"""Writes random ggml blocks, and what the gguf package decodes them to, into blocks/.

Needs `pip install gguf numpy`. The output is the same on every run.
"""

from pathlib import Path

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType
from gguf.quants import dequantize

# The offsets of each format's f16 fields.
HALF_FIELDS = {
    "q4_0": [0],
    "q4_1": [0, 2],
    "q5_0": [0],
    "q5_1": [0, 2],
    "q8_0": [0],
    "iq4_nl": [0],
    "mxfp4": [],
    "q2_K": [80, 82],
    "q3_K": [108],
    "q4_K": [0, 2],
    "q5_K": [0, 2],
    "q6_K": [208],
    "iq2_xxs": [0],
}
# Both zeros, the least and greatest subnormals, the least normal and the greatest numbers.
EDGE_HALVES = [0x0000, 0x8000, 0x0001, 0x83FF, 0x0400, 0x7BFF, 0xFBFF]
# The two that are subnormal as floats, the least normal one, and the greatest whose values are all finite.
EDGE_EXPONENTS = [0, 1, 2, 252]
GRID_BLOCKS = 8  # iq2_xxs blocks that name each of the 256 codebook entries once


def finite_halves(rng, count, edges_from):
    """Random finite f16 bit patterns, with the edge cases from position `edges_from` on."""
    halves = rng.integers(0, 0x7C00, count) | (rng.integers(0, 2, count) << 15)
    halves[edges_from : edges_from + len(EDGE_HALVES)] = EDGE_HALVES
    return halves.astype("<u2")


def random_blocks(rng, name, count, block_bytes):
    blocks = rng.integers(0, 256, (count, block_bytes), dtype=np.uint8)
    for field, offset in enumerate(HALF_FIELDS[name]):
        # The second field's edge cases are shifted by one, so that unlike ones meet.
        halves = finite_halves(rng, count, edges_from=field)
        blocks[:, offset : offset + 2] = halves.view(np.uint8).reshape(count, 2)
    if name == "mxfp4":
        blocks[:, 0] = rng.integers(0, max(EDGE_EXPONENTS), count)
        blocks[: len(EDGE_EXPONENTS), 0] = EDGE_EXPONENTS
    if name == "iq2_xxs":
        entries = [2 + 8 * group + entry for group in range(8) for entry in range(4)]
        blocks[-GRID_BLOCKS:, entries] = rng.permutation(256).reshape(GRID_BLOCKS, -1)
    return blocks


def main():
    folder = Path(__file__).parent / "blocks"
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(1)
    for name in HALF_FIELDS:
        kind = GGMLQuantizationType[name.upper()]
        block_values, block_bytes = GGML_QUANT_SIZES[kind]
        blocks = random_blocks(rng, name, 32 if block_values == 32 else 16, block_bytes)
        values = dequantize(blocks, kind)
        assert values.dtype == np.float32 and np.isfinite(values).all()
        np.save(folder / f"{name}_blocks.npy", blocks)
        np.save(folder / f"{name}_values.npy", values)


if __name__ == "__main__":
    main()
