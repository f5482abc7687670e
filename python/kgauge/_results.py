"""Results, as the JSON of docs/results.md with its keys as attributes."""

import html
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any


class Fields(dict[str, Any]):
    """A JSON object whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no '{name}'; there are: {', '.join(self)}")
        value = self[name]
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return [Fields(each) for each in value]
        return Fields(value) if isinstance(value, dict) else value


class Printed:
    """Shows the command line's own table, in a terminal and in a notebook."""

    _text: str

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre; overflow-x: auto">{html.escape(repr(self))}</pre>'


class Result(Printed):
    """One case. Besides the keys named here it has the others of the JSON, and `result["key"]` works too."""

    id: str
    kernel: str
    device: str
    status: str
    cause: str | None
    reason: str
    notes: list[str]
    time_us: Fields | None
    samples_us: list[float]
    gbps: float | None
    gflops: float | None
    launches: int | None
    speedup: float | None
    error: Fields | None
    roofline: Fields | None
    resources: list[Fields]
    findings: list[Fields]

    def __init__(self, fields: dict[str, Any], text: str | None = None) -> None:
        self._fields = Fields(fields)
        time = "" if self.median_us is None else f", {self.median_us:.4g} µs"
        self._text = text or f"{self.id} on {self.device}: {self.status}{time}\n{self.reason}"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._fields, name)

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    @property
    def ok(self) -> bool:
        """Whether it was verified."""
        return self.status == "ok"

    @property
    def median_us(self) -> float | None:
        """None if it failed: a wrong answer has no speed."""
        return None if self.time_us is None else float(self.time_us["median"])

    def to_dict(self) -> dict[str, Any]:
        return dict(self._fields)


class Report(Printed):
    """Several results, in order. `report["name"]` finds one by its id or by its kernel's name."""

    def __init__(self, document: dict[str, Any], text: str, texts: Sequence[str] = ()) -> None:
        self._document = document
        self._text = text
        self.results = [Result(case, texts[i] if texts else None) for i, case in enumerate(document["cases"])]

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, key: int | str) -> Result:
        if isinstance(key, int):
            return self.results[key]
        found = [result for result in self.results if key in (result.id, result.kernel)]
        if len(found) != 1:
            raise KeyError(f"{len(found)} results are named '{key}'; there are: {', '.join(r.id for r in self)}")
        return found[0]

    @property
    def ok(self) -> bool:
        """Whether something ran and nothing failed, or differs from the baseline of a comparison."""
        statuses = {result.status for result in self.results} - {"skipped"}
        differs = any(result.to_dict().get("cause") == "differs" for result in self.results)
        return bool(statuses) and statuses <= {"ok", "unverified"} and not differs

    def fast_p(self, p: float) -> float:
        """KernelBench's score: the share of solutions that are right, and over `p` times as fast as the reference."""
        solutions = [r for r in self if r.kernel != "reference" and r.status != "skipped"]
        fast = [r for r in solutions if r.ok and (p == 0 or (r.speedup or 0) > p)]
        return len(fast) / max(len(solutions), 1)

    def to_dict(self) -> dict[str, Any]:
        return dict(self._document)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the JSON that `kgauge compare` and `kgauge report` read."""
        Path(path).write_text(json.dumps(self._document, indent=1) + "\n", "utf-8")
