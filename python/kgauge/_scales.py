"""Turns noisy runs of a reference into each element's scale of error. docs/bounds.md has the reasons."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kgauge import _arrays
from kgauge._arrays import Array, library_of, moved
from kgauge._core import Region

UNITS = {"f64": 2.0**-53, "f32": 2.0**-24, "f16": 2.0**-11, "bf16": 2.0**-8, "f8e4m3": 2.0**-4, "f8e5m2": 2.0**-3}
SAFETY = 4  # the core's bound is this many scales
SCALES_IN_A_DEVIATION = 1.5
NEIGHBOURS = 64
MOST_BEYOND_NEIGHBOURS = 64
# A kernel may work in chunks of this many terms, where the reference goes one by one.
CHUNK_TERMS = 1024
# The slope of a few noisy runs is taken this many times.
SLOPES = 2.5
# Runs lean one way if their mean slope is this many times their deviation. The other way, it is then taken once.
ONE_WAY = 8
VANISHING = 1e-6
# On added values only a plain fault counts: this share of a value. Beyond the second, it need only be finite.
PLAIN_FAULT, ILL_CONDITIONED = 0.05, 0.02


class Level(NamedTuple):
    """The arithmetic that a kernel is held to."""

    unit: float
    operand_unit: float
    sum_unit: float
    longest_chain: float
    rounds_fp8: bool
    as_written: bool  # each operation may round to its own dtype
    added: bool  # the inputs are of kgauge's choosing

    def noise_of_sum(self, terms: float, of_products: bool = True) -> float:
        # Tensor cores truncate. A narrow accumulator rounds to nearest, and would otherwise pass almost anything.
        factor = 1.5 if of_products and self.sum_unit <= UNITS["f32"] else 0.5
        return factor * self.sum_unit * math.sqrt(min(terms, self.longest_chain, 1 << 16))

    def runs(self, results: Sequence[Array]) -> int:
        """A few elements cannot lend each other their noise."""
        return 2 if self.added else 8 if any(math.prod(r.shape) < NEIGHBOURS for r in results) else 4


class Unsound(Exception):
    """The reference would fail its own check on these added values."""


@dataclass
class Expectation:
    """For one result, or for a run of its elements. The arrays are flat."""

    values: Array
    scales: Array
    slope: float = 0  # that rounding can give, to either side of the middle one
    middle_slope: float = 0

    def vanishes(self) -> bool:
        """Whether its terms cancel whatever the inputs are, as for the gradient of a bias before a norm."""
        return rms(finite(self.values)) < VANISHING * rms(finite(self.scales))


def flat_doubles(array: Array) -> Array:
    return (array if _arrays.dtype_of(array) == "f64" else moved(array, dtype="f64")).reshape(-1)


def finite(values: Array) -> Array:
    return library_of(values).nan_to_num(values, nan=0.0, posinf=0.0, neginf=0.0) if values.shape else values


def rms(values: Array) -> float:
    return math.sqrt(float((values * values).mean()))


def among_neighbours(squares: Array) -> Array:
    """For each element, the mean over its run of neighbours."""
    whole = len(squares) // NEIGHBOURS * NEIGHBOURS
    means = library_of(squares).empty_like(squares)
    means[:whole].reshape(-1, NEIGHBOURS)[...] = squares[:whole].reshape(-1, NEIGHBOURS).mean(1)[:, None]
    means[whole:] = squares[-NEIGHBOURS:].mean()
    return means


class Spread:
    """Gathers how far noisy runs are from the truth."""

    def __init__(self, truth: Array, dtype: str) -> None:
        self.truth, self.dtype = flat_doubles(truth), dtype
        self.xp = library_of(self.truth)
        self.is_stepped = dtype not in UNITS or dtype.startswith("f8")
        self.sizes = finite(self.truth)
        self.power = float(self.sizes @ self.sizes)
        self.squares = self.xp.zeros_like(self.truth)
        self.slopes: list[float] = []

    def errors_of(self, other: Array) -> Array:
        return finite(flat_doubles(other) - self.truth)

    def slope_of(self, errors: Array) -> float:
        return float(errors @ self.sizes) / self.power if self.power > 0 else 0.0

    def add(self, noisy: Array, gain: float = 1) -> None:
        errors = self.errors_of(noisy)
        errors /= 1 if self.is_stepped else gain
        self.slopes.append(self.slope_of(errors))
        errors *= errors
        self.squares = self.xp.maximum(self.squares, errors) if self.is_stepped else self.squares + errors

    def deviations(self, level: Level, floor: float) -> Array:
        variance = self.squares / max(len(self.slopes), 1)
        if len(variance) < NEIGHBOURS:
            return self.xp.sqrt(2 * variance + variance.mean())
        # A few runs can leave an element's own noise far too low, so it borrows from others.
        total, powers = float(variance.sum()), self.sizes * self.sizes
        local = among_neighbours(variance + floor**2 * powers if floor else variance)
        pooled = variance + local + (total / self.power / 4 if self.power > 0 else 0) * powers
        if level.as_written:
            # Another algorithm may cancel terms as large as any, where this one has small ones or none.
            wide = (total / 16 + (level.noise_of_sum(CHUNK_TERMS) ** 2 * self.power if floor else 0)) / len(variance)
            pooled += self.xp.where(local > 0, (MOST_BEYOND_NEIGHBOURS**2 * local).clip(0, wide), wide)
        return self.xp.sqrt(pooled)

    def range_of_slopes(self) -> tuple[float, float]:
        """Half its width, and its middle. Noise in a deep network of norms can only shrink the result, for one."""
        size = math.sqrt(statistics.fmean([s * s for s in self.slopes] or [0]))
        if len(self.slopes) < 2 or not math.isfinite(size):
            return SLOPES * size, 0
        mean = statistics.fmean(self.slopes)
        middle = (SLOPES - 1) / 2 * mean if abs(mean) > ONE_WAY * statistics.stdev(self.slopes) else 0
        return SLOPES * size - abs(middle), middle

    def expectation(self, working: Array, level: Level, floor: float = 0) -> Expectation:
        """`working` is the reference's own result. `floor` is noise that no run shows, as a share of nearby values."""
        xp = self.xp
        own = self.errors_of(working) if level.as_written else None
        if level.added and not bool((xp.isfinite(self.truth) & xp.isfinite(flat_doubles(working))).all()):
            raise Unsound
        if self.is_stepped:
            steps = xp.sqrt(self.squares)
            return Expectation(self.truth, (steps if own is None else xp.maximum(steps, abs(own))) / SAFETY)
        scales = SCALES_IN_A_DEVIATION * self.deviations(level, floor)
        slope, middle = self.range_of_slopes()
        slope += 2 * level.operand_unit + level.noise_of_sum(NEIGHBOURS)  # truncation leans
        if own is None:
            return Expectation(self.truth, scales, slope, middle)
        ulps = 2 * UNITS[self.dtype] * abs(self.sizes)
        if level.added:
            size = rms(self.sizes)
            ill = rms(scales) > ILL_CONDITIONED * SCALES_IN_A_DEVIATION * size
            # A loss is an average, in which a plain fault is small.
            share = 0 if len(scales) < NEIGHBOURS and self.dtype in ("f32", "f64") else PLAIN_FAULT
            scales = scales + share / SAFETY * (abs(self.sizes) + size) + (1e30 if ill else 0)
            if not bool((abs(own) <= SAFETY * scales + ulps + self.least_step()).all()):
                raise Unsound
            return Expectation(self.truth, scales)
        # The reference passes its own check, even where it adds in a narrow type.
        beyond = (abs(own) - ulps - self.least_step()).clip(0)
        scales = scales * max(3 * rms(finite(beyond / scales)), 1)
        slope = max(slope, abs(1.5 * self.slope_of(own) - middle))
        return Expectation(self.truth, xp.maximum(scales, beyond / 2), slope, middle)

    def least_step(self) -> float:
        return 2.0**-24 if self.dtype == "f16" else 0


def exactly(result: Array) -> Expectation:
    values = flat_doubles(result)
    return Expectation(values, library_of(values).zeros_like(values))


def from_dtype_alone(working: Array, dtype: str, level: Level, longest_sum: float, common_sum: int) -> Expectation:
    """Where the only truth is a result at working precision, whose error is unknown.

    Every element may rest on one sum of `common_sum` terms, as on a norm.
    """
    spread = Spread(working, dtype)
    if level.added:
        raise Unsound
    if spread.is_stepped:
        return exactly(working)
    own = _arrays.dtype_of(working) or "f64"
    unit = 0 if own == "f64" else max(UNITS.get(own, 0), UNITS[dtype])
    powers = spread.sizes * spread.sizes
    sizes = spread.xp.sqrt(spread.xp.maximum(powers, among_neighbours(powers)).clip(float(powers.mean())))
    share = 1.5 * unit + 4 * level.operand_unit + 3 * level.noise_of_sum(longest_sum)
    return Expectation(spread.truth, share * sizes, 2 * unit + 2 * level.operand_unit + level.noise_of_sum(common_sum))


def write(expectation: Expectation, region: Region, dtype: str, where: Any = slice(None), shape: Any = (-1,)) -> None:
    """As kg::expected_at reads it. The expectation is for the part `where` of a tensor of this shape."""
    values, scales = expectation.values, expectation.scales
    xp = library_of(values)
    if dtype in UNITS and dtype != "f64":
        top_bits = (moved(scales, dtype="f32").view(xp.int32) + 0xFFFF) >> 16
        words = (values + 0).view(xp.int64) >> 16 << 16 | top_bits
        target = _arrays.flat_view(region, "i64", xp).reshape(shape)[where]
    else:
        words = xp.stack([values, scales], -1)
        target = _arrays.flat_view(region, "f64", xp).reshape(*shape, 2)[where]
    _arrays.assign(target, words.reshape(target.shape))
