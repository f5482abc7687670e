"""Picks the fastest of many callables that should do the same, among those that do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kgauge import _core
from kgauge._bench import compare
from kgauge._results import Result

# Each callable in a comparison has buffers of its own, so they are compared a few at a time.
AT_ONCE = 4
FINALISTS = 3
QUICK = {"warmup": 1, "samples": 5}
# A callable that has one of these causes is as right as the check can tell.
UNCHECKED = ("no-reference", "weak-check")


def passed(result: Result) -> bool:
    return result.median_us is not None and (result.ok or result.cause in UNCHECKED)


@dataclass
class Contest:
    callables: Mapping[str, Callable[..., Any]]
    args: Sequence[Any]
    reference: Any
    options: Mapping[str, Any]
    results: dict[str, Result] = field(default_factory=dict)
    # With no reference, the callable that the others are checked against.
    anchor: list[str] = field(default_factory=list)

    def run(self, names: Sequence[str], sampling: Mapping[str, Any]) -> None:
        callables = {name: self.callables[name] for name in (*self.anchor, *names)}
        options: dict[str, Any] = {"roofline": False, **sampling, **self.options}
        report = compare(callables, *self.args, reference=self.reference, **options)
        self.results.update(zip(callables, report, strict=True))

    def screen(self, names: Sequence[str]) -> None:
        for first in range(0, len(names), AT_ONCE):
            self.run(names[first : first + AT_ONCE], QUICK)

    def find_majority(self) -> None:
        """Leaves the results of a check against a callable that more than half of those that run agree with."""
        tried: set[str] = set()
        for name in self.callables:
            if name in tried:
                continue
            self.anchor = [name]
            self.run([], QUICK)
            if not passed(self.results[name]):
                continue
            self.screen([other for other in self.callables if other != name])
            agreeing = {other for other, result in self.results.items() if passed(result)}
            differing = {other: result for other, result in self.results.items() if result.cause == "differs"}
            if len(agreeing) > len(differing):
                return
            tried |= agreeing
            if differing.keys() <= tried:
                other, result = next(iter(differing.items()))
                raise _core.Error(f"no result is given by most of the configs. Of {other}, {result.reason}")

    def winner(self) -> str | None:
        """The finalists are timed again, in turn, so that the choice does not rest on one lucky sample."""
        self.screen(list(self.callables)) if self.reference is not None else self.find_majority()
        final: set[str] = set()
        while True:
            sound = [name for name, result in self.results.items() if passed(result)]
            sound.sort(key=lambda name: self.results[name].median_us or 0)
            if final & set(sound) or not sound:
                return next((name for name in sound if name in final), None)
            final = set(sound[:FINALISTS])
            self.run(sound[:FINALISTS], {})
