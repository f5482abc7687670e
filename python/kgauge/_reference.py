"""Gives the core a callable reference's expected values and their scales of error."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from kgauge import _perturbed
from kgauge._arguments import Trial
from kgauge._arrays import Array, dtype_of, gpu_memory_bytes, is_float, is_torch, moved, release_cached
from kgauge._core import Error
from kgauge._errors import Wrong, described
from kgauge._scales import Expectation, Level, Unsound, from_dtype_alone

# The most elements in any tensor of a tile. A replay holds about ten such, in fp64.
TILE_ELEMENTS = 1 << 23
# A large GPU would wait for the launches of such tiles, so its own have an element for so many bytes of its memory.
GPU_BYTES_AN_ELEMENT = 1 << 11
# Each tile converts all of a model's weights again, so it has at least this share of their elements.
SHARE_OF_WEIGHTS = 0.25
# The host would take minutes over a replay with larger tensors, and may not have the memory either.
MOST_HOST_ELEMENTS = 1 << 27

# A part of every result, as an index; and what is expected there.
Part = tuple[Any, list[Expectation]]


@dataclass
class NoRoom(Exception):
    """For a replay, which the reference's own result can do without."""

    longest_sum: int


@dataclass
class Reference:
    """`on_memory` and `on_arrays` run it on their own copies of the arguments' memory, or on parts of the arrays."""

    on_memory: Callable[[Sequence[Array], bool], list[Array]]
    note: Callable[[str], None]
    on_arrays: Callable[[Sequence[Array]], list[Array]] | None = None
    traceable: bool = False
    has_f64: bool = True
    longest_sum: float = 1
    tile_count: int = 0  # if it is large enough to be cut
    ties: dict[int, Any] = field(default_factory=dict)
    own_results: list[Array] = field(default_factory=list)  # kept if `keeps_results`
    keeps_results: bool = False
    tape: Any = None  # of a reference that is run only once
    prepare: Callable[[], None] = lambda: None  # before each run

    def parts(
        self, flats: Sequence[Array], arrays: Sequence[Array], outputs: Sequence[Any], level: Level
    ) -> Iterator[Part]:
        """`arrays` are the arguments over `flats`, and `outputs` the kernel's results as the core has them."""
        self.ties, self.own_results = {}, []
        dtypes = [output.dtype for output in outputs]

        def prepared_call() -> Callable[[], list[Array]]:
            copies = [moved(flat) for flat in flats]
            return lambda: self.guarded(lambda: self.on_memory(copies, False), outputs, level)

        self.prepare()
        longest_sum = 0
        if self.traceable:
            from kgauge._traced import Untraceable, allocate_lasting

            release_cached(flats)
            allocate_lasting(flats)
            try:
                tiled = self.tile_count > 2 and not self.keeps_results
                if not (tiled and (yield from self.tiles(prepared_call()(), arrays, dtypes, level))):
                    yield ..., self.traced(prepared_call(), dtypes, level)
                return
            except Untraceable as why:
                if level.added:
                    raise Unsound from why
                self.note(f"the reference cannot be traced, so the bound is from perturbed inputs: {why}")
            except NoRoom as lack:
                if level.added:
                    self.note("the GPU had no room for the reference in fp64, so added values are left out")
                    raise Unsound from None
                longest_sum = lack.longest_sum
                self.note("the GPU had no room for the reference in fp64, so the bound follows from the dtype alone")
        self.prepare()
        results = prepared_call()()
        if not longest_sum and (expectations := self.perturbed(results, flats, dtypes, level)):
            yield ..., expectations
            return
        spans = (len(flat) / math.prod(result.shape) for flat in flats for result in results)
        longest = max([longest_sum, self.longest_sum, *spans])
        for where in slabs_of(results, self.tile_count):
            parts = zip(results, dtypes, strict=True)
            yield where, [from_dtype_alone(r[where], dtype, level, longest, longest_sum) for r, dtype in parts]

    def guarded(self, call: Callable[[], list[Array]], outputs: Sequence[Any], level: Level) -> list[Array]:
        try:
            results = call()
        except Exception as error:
            raise (Unsound() if level.added else Error(f"the reference failed: {described(error)}")) from error
        for result, output in zip(results, outputs, strict=True):
            if tuple(result.shape) != output.shape:
                raise Wrong(f"{output.name} has the shape {list(output.shape)}, and the reference {list(result.shape)}")
            if is_float(result) and not output.dtype.startswith(("f", "bf")):
                raise Wrong(f"{output.name} is {output.dtype}, and the reference gives {dtype_of(result)}; cast one")
        self.own_results = results if self.keeps_results else []
        return results

    def traced(self, call: Callable[[], list[Array]], dtypes: Sequence[str], level: Level) -> list[Expectation]:
        from kgauge._tape import Tape
        from kgauge._traced import Untraceable, expect, longest_plain_sum

        torch, tape = sys.modules["torch"], self.tape or Tape()
        self.prepare()
        results = call() if self.tape else tape.record(call)
        host = any(leaf.device.type not in ("cpu", "cuda") for leaf in tape.leaves.values())  # they may lack fp64
        with torch.no_grad(), torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            while True:
                try:
                    expectations, self.ties = expect(tape, results, dtypes, level, host)
                    return expectations
                except Unsound:
                    raise
                except Exception as error:  # any operation at all may be on the tape
                    if host or not isinstance(error, torch.OutOfMemoryError):
                        raise Untraceable(str(error).partition("\n")[0]) from error
                largest = max(view.size for step in tape.steps for view in step.reads + step.results)
                if largest > MOST_HOST_ELEMENTS and (longest_sum := longest_plain_sum(tape, results)):
                    raise NoRoom(longest_sum)
                host = True
                self.note("the GPU had no room for the reference in fp64, so that ran on the host, which is slow")

    def tiles(self, whole: list[Array], arrays: Sequence[Array], dtypes: Sequence[str], level: Level) -> Any:
        """Yields the parts of a reference whose rows do not depend on each other. Returns whether it is one."""
        from kgauge._tiles import cuts_of
        from kgauge._traced import TiledTies

        assert self.on_arrays is not None
        calls = cuts_of(self.on_arrays, arrays, whole, self.tile_count)
        shapes = [result.shape for result in whole]
        whole.clear()
        ties: dict[int, TiledTies] = {}
        for where, call in calls:
            yield where, self.traced(call(), dtypes, level)
            for number, part in self.ties.items():
                ties.setdefault(number, TiledTies(shapes[number])).parts.append((where, part))
            self.ties = {}
        self.ties = ties
        return bool(calls)

    def perturbed(
        self, results: list[Array], flats: Sequence[Array], dtypes: Sequence[str], level: Level
    ) -> list[Expectation]:
        """Empty if the reference does not run in fp64."""

        def run(wide: Sequence[Array]) -> list[Array]:
            self.prepare()
            return self.on_memory(wide, True)

        if self.has_f64:
            try:
                return _perturbed.expect(run, flats, results, dtypes, level, self.longest_sum)
            except Unsound:
                raise
            except Exception as error:
                why = error if isinstance(error, _perturbed.NoTruth) else described(error)
                if not level.added:
                    self.note(f"the reference does not run in fp64, so the bound follows from the dtype alone: {why}")
        return []


def slabs_of(results: Sequence[Array], count: int) -> list[Any]:
    """About `count` indices that together cover every result."""
    lead = {tuple(result.shape[:1]) for result in results}
    if count < 2 or len(lead) > 1 or () in lead:
        return [...]
    rows = len(results[0])
    step = max(rows // count, 1)
    return [slice(first, first + step) for first in range(0, rows, step)]


def tile_count_of(tape: Any, arrays: Sequence[Array]) -> int:
    """From the largest tensor that cutting the arguments would make smaller."""
    weights = tape.leaves.keys() - {tape.view_of(array).storage for array in arrays if is_torch(array)}
    views = [view for step in tape.steps for view in step.results + step.reads]
    heaviest = max((view.size for view in views if view.storage in weights), default=0)
    largest = max((view.size for view in views if view.storage not in weights), default=0)
    tile = max(TILE_ELEMENTS, gpu_memory_bytes(arrays) / GPU_BYTES_AN_ELEMENT, SHARE_OF_WEIGHTS * heaviest)
    return math.ceil(largest / tile)


def survey(reference: Reference, call: Callable[[], Trial], flats: Sequence[Array]) -> tuple[Trial, Any]:
    """Runs the reference once, on a tape if PyTorch is loaded. Returns what it gave, and its work if known.

    `flats` are the arguments' memory, of which `call` makes its own copies.
    """
    if "torch" not in sys.modules:
        return call(), None
    from kgauge._tape import Tape
    from kgauge._traffic import work_of

    tape = Tape()
    given = tape.record(call)
    results = given.results()
    reference.traceable = tape.whole and any(is_torch(r) or tape.find(r) is not None for r in results)
    if not reference.traceable:
        return given, None
    reference.tile_count = tile_count_of(tape, flats)
    return given, work_of(tape, given)
