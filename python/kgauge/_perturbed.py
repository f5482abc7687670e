"""The expected values of a reference that cannot be traced, from its runs on perturbed inputs in fp64."""

import math
from collections.abc import Callable, Sequence

import numpy

from kgauge._arrays import Array, converted, dtype_of, is_float, library_of, moved
from kgauge._scales import UNITS, Expectation, Level, Spread, finite, flat_doubles, rms

NUDGE = 2.0**-30
# One input element in this many is nudged, to see how many each result depends on.
SPARSENESS = 64
FARTHEST_SHARE = 0.5


class NoTruth(Exception):
    """The reference has no fp64 form."""


def nudged(flats: Sequence[Array], seed: int, sparseness: int = 1) -> list[Array]:
    random = numpy.random.default_rng(seed)

    def nudge(flat: Array) -> Array:
        draws = random.integers(2 * sparseness, size=len(flat), dtype="u1")
        signs = (draws == 0).astype("i1") - (draws == 1)
        return flat * (1 + NUDGE * moved(converted(signs, flat), dtype="f64"))

    return [nudge(flat) if is_float(flat) else moved(flat) for flat in flats]


def agrees(truth: Array, working: Array) -> bool:
    if tuple(truth.shape) != tuple(working.shape) or library_of(truth) is not library_of(working):
        return False
    theirs = flat_doubles(working)
    return not is_float(working) or rms(finite(flat_doubles(truth) - theirs)) <= FARTHEST_SHARE * rms(finite(theirs))


def expect(
    run: Callable[[Sequence[Array]], list[Array]],
    flats: Sequence[Array],
    results: Sequence[Array],
    dtypes: Sequence[str],
    level: Level,
    longest_sum: float,
) -> list[Expectation]:
    """`run` is the reference on the arguments' memory, and `results` are what it gave at working precision."""
    wide = [moved(flat, dtype="f64") if is_float(flat) else flat for flat in flats]
    truths = run([moved(flat) for flat in wide])
    if len(truths) != len(results) or not all(map(agrees, truths, results)):
        raise NoTruth("in fp64 it gives another answer")
    if any(is_float(truth) and dtype_of(truth) != "f64" for truth in truths):
        raise NoTruth("it does not stay in fp64")
    spreads = [Spread(truth, dtype) for truth, dtype in zip(truths, dtypes, strict=True)]
    narrow = max((UNITS[dtype_of(flat) or ""] for flat in flats if is_float(flat)), default=0)
    noises = []
    for spread, probe in zip(spreads, run(nudged(wide, 0, SPARSENESS)), strict=True):
        still = float(moved(spread.errors_of(probe) == 0, dtype="f64").mean())
        longest = max(longest_sum, max(map(len, flats), default=1) / len(spread.truth))
        terms = -SPARSENESS * math.log(still) if still > 1 / 2 and len(spread.truth) >= SPARSENESS else longest
        # How many operations there are is not known.
        noises.append(4 * level.operand_unit + level.noise_of_sum(terms) + (narrow if level.added else 0))
    for seed in range(level.runs(results)):
        for spread, noise, result in zip(spreads, noises, run(nudged(wide, seed + 1)), strict=True):
            spread.add(result, NUDGE / noise)
    expectations = []
    for spread, noise, result in zip(spreads, noises, results, strict=True):
        if not spread.is_stepped:
            # The errors of terms of one sign do not cancel as the nudges do.
            spread.squares += len(spread.slopes) * (noise * spread.sizes) ** 2
        expectations.append(spread.expectation(result, level, narrow if level.as_written else 0))
    return expectations
