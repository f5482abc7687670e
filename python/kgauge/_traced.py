"""The expected values of a PyTorch reference, from its tape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from kgauge._arrays import Array, is_float, is_torch
from kgauge._operations import CASTS, PRODUCTS, SELECTIONS, chain_of
from kgauge._replay import DOUBT, NoisyReplay, Replay, signs_on, typical, unit_of
from kgauge._scales import CHUNK_TERMS, UNITS, Expectation, Level, Spread, finite, flat_doubles, rms
from kgauge._tape import Tape, View

# A truth that is further than this from the reference's own result is of another function.
FARTHEST_SHARE = 0.5
CANCELLED = 4


class Untraceable(Exception):
    """The tape does not hold all that the reference did."""


@dataclass
class Ties:
    """Knows which other indices are as good as those of a sort, a top-k or an argmax."""

    scores: Array  # a row for each selection
    rows: Array  # of each index
    indices: Array
    doubt: float  # as a share of a score

    def settled(self, got: Array) -> Array:
        """The kernel's indices, with the reference's in place of any that tie with them."""
        given = torch.as_tensor(got).to(self.scores.device).reshape(self.indices.shape).long()
        width = self.scores.shape[1]
        theirs, ours = self.scores[self.rows, given.clamp(0, width - 1)], self.scores[self.rows, self.indices]
        reach = self.doubt * (ours.abs() + typical(ours)) if self.doubt else 0
        _, where, counts = (self.rows * width + given).unique(return_inverse=True, return_counts=True)
        near = (theirs == ours) | ((theirs - ours).abs() <= reach)
        return torch.where(near & (given >= 0) & (given < width) & (counts[where] == 1), self.indices, given)


@dataclass
class TiledTies:
    shape: Sequence[int]
    parts: list[tuple[Any, Ties]] = field(default_factory=list)  # each with its index into the result

    def settled(self, got: Array) -> Array:
        settled = torch.as_tensor(got).to(self.parts[0][1].scores.device, torch.int64, copy=True).reshape(self.shape)
        for where, ties in self.parts:
            settled[where] = ties.settled(settled[where])
        return settled


def allocate_lasting(arrays: Sequence[Array]) -> None:
    """The noise's signs and cuBLAS's workspace. Cut from a large free block, each would keep it from being released."""
    for device in {array.device for array in arrays if is_torch(array) and array.is_cuda}:
        pair = signs_on(device)[:2].double()
        pair.dot(pair)


def longest_plain_sum(tape: Tape, results: Sequence[Array]) -> int:
    """0 if the results cannot stand for the truth: a product may be in tf32, and an index or 8 bits may tie."""
    is_smooth = all(is_float(result) and result.itemsize > 1 for result in results)
    if not is_smooth or any(step.name in PRODUCTS for step in tape.steps):
        return 0
    return max(map(chain_of, tape.steps))


def origin_of(tape: Tape, view: View) -> list[int]:
    """The places on the tape of the selection that made these indices, and of the copies since. Or none."""
    places: list[int] = []
    storage = view.storage
    for place in range(len(tape.steps) - 1, -1, -1) if not view.is_real else ():
        step = tape.steps[place]
        if all(result.storage != storage for result in step.results):
            continue
        places.insert(0, place)
        if step.name in SELECTIONS and len(step.reads) == 1 and (step.name.startswith("arg") or len(step.results) == 2):
            return places if step.results[-1].storage == storage else []
        if step.name not in CASTS | {"clone"}:
            break
        storage = step.reads[-1].storage
    return []


def ties_of(truth: Replay, noise: dict[int, float], view: View, places: list[int]) -> Ties:
    step = truth.tape.steps[places[0]]
    scores = truth.scores[places[0]]
    dim = step.argument("dim", None if step.name.startswith("arg") else -1)
    made = step.results[-1]
    if dim is None:
        scores, rows = scores.reshape(1, -1), torch.zeros(made.shape, dtype=torch.int64, device=scores.device)
    else:
        shape = list(scores.shape)
        shape[dim] = 1
        rows = torch.arange(math.prod(shape), device=scores.device).view(shape)
        rows = rows.expand(made.shape) if len(made.shape) == len(shape) else rows.squeeze(dim)
        scores = scores.movedim(dim, -1).reshape(-1, scores.shape[dim])
    # The rows' numbers go the way that the indices went.
    follower = Replay(truth.tape, truth.level, [view], truth.host)
    follower.keep(made, rows.clone())
    for place in places[1:]:
        copy = truth.tape.steps[place]
        follower.keep(copy.results[0], follower.value(copy.reads[-1]).expand(copy.results[0].shape).clone())
    return Ties(
        scores, follower.value(view).long(), truth.value(view).long(), DOUBT * noise.get(step.reads[0].storage, 0)
    )


def check_agreement(spread: Spread, working: Array, level: Level) -> None:
    theirs = flat_doubles(working)
    # A result that cancels to nothing is all noise.
    noise = CANCELLED * max(unit_of(working.dtype) / level.unit, 1) * math.sqrt(float(spread.squares.mean()))
    far = rms(spread.errors_of(theirs)) > max(FARTHEST_SHARE * rms(finite(theirs)), noise)
    if far or bool((spread.truth.isnan() & theirs.isfinite()).any()):
        raise Untraceable("in fp64 it gives another answer")


def expect(
    tape: Tape, results: Sequence[Array], dtypes: Sequence[str], level: Level, host: bool
) -> tuple[list[Expectation], dict[int, Ties]]:
    """`results` are the reference's own, and `dtypes` the kernel's."""
    found = [tape.find(result) for result in results]
    if not tape.whole or any(view is None and dtype in UNITS for view, dtype in zip(found, dtypes, strict=True)):
        raise Untraceable("it works outside PyTorch")
    views = [view for view in found if view is not None]
    origins = {i: places for i, view in enumerate(found) if view is not None and (places := origin_of(tape, view))}
    truth = Replay(tape, level, views, host)
    truth.wanted_scores = {places[0] for places in origins.values()}
    values = iter(truth.run())
    spreads, workings = [], []
    for view, result, dtype in zip(found, results, dtypes, strict=True):
        value = torch.as_tensor(result) if view is None else next(values)
        workings.append(torch.as_tensor(result).detach().to(value.device))
        spreads.append(Spread(value, dtype))
    for seed in range(level.runs(results)):
        noisy = NoisyReplay(tape, level, views, host, seed)
        noisy.unrounded = {
            v.storage for v, t in zip(found, dtypes, strict=True) if v and unit_of(v.dtype) <= UNITS.get(t, 0)
        }
        values = iter(noisy.run())
        for i, view in enumerate(found):
            value = next(values) if view is not None else None
            if view is not None and i not in origins:
                spreads[i].add(value, noisy.gain)
    for spread, working in zip(spreads, workings, strict=True):
        if working.is_floating_point():
            check_agreement(spread, working, level)
    # A kernel that sums in chunks keeps its states in the inputs' type, which a plain reference never shows.
    sums = any(chain_of(step) > 1 for step in tape.steps)
    floor = max(noisy.narrow, level.noise_of_sum(CHUNK_TERMS)) if level.as_written and sums else 0
    expectations = [
        spread.expectation(spread.truth if i in origins else working, level, floor)
        for i, (spread, working) in enumerate(zip(spreads, workings, strict=True))
    ]
    return expectations, {
        i: ties_of(truth, noisy.noise, view, origins[i]) for i, view in enumerate(found) if view and i in origins
    }
