"""What the benchmarks share: a measured figure beside its target."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Figure:
    name: str
    values: list[float]
    most: float | None = None
    least: float | None = None

    def met(self) -> bool:
        size = abs(statistics.median(self.values))
        return (self.most is None or size <= self.most) and (self.least is None or size >= self.least)

    def __str__(self) -> str:
        spread = f"{min(self.values):.3f} to {max(self.values):.3f}" if len(self.values) > 1 else ""
        target = ""
        for words, limit in (("at most", self.most), ("at least", self.least)):
            if limit is not None:
                target = f"{words} {limit:g}  {'met' if self.met() else 'MISSED'}"
        return f"{self.name:<62}{statistics.median(self.values):>9.3f}  {spread:<22}{target}"


def report(figures: Iterable[Figure]) -> int:
    """Prints each figure as it comes, and returns the exit code."""
    met = True
    print(f"{'':<62}{'median':>9}  {'range':<22}target")
    for figure in figures:
        print(figure, flush=True)
        met &= figure.met()
    return 0 if met else 1
