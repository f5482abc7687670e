"""`sweep`: callables at each point of some axes."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kgauge import _bench, _command
from kgauge._chart import chart_of
from kgauge._recording import axis_value
from kgauge._results import Report


class Sweep(Report):
    """A Report that a notebook shows as a chart above its table."""

    def __init__(self, document: dict[str, Any], axis: str) -> None:
        super().__init__(document, _command.reported(document))
        self.axis = axis

    def svg(self, y: str = "time_us") -> str:
        """A chart of `time_us`, `gbps`, `gflops` or `speedup` along the first axis that has several values."""
        return chart_of(self.results, self.axis, y)

    def _repr_html_(self) -> str:
        return self.svg() + super()._repr_html_()


def sweep(
    callables: Callable[..., Any] | Mapping[str, Any],
    arguments: Callable[..., Any],
    axes: Mapping[str, Iterable[Any]],
    *,
    reference: Any = None,
    **options: Any,
) -> Sweep:
    """Does `bench` for a callable, or `compare` for a dict of them, on `arguments(**point)` at each point of `axes`."""
    values = {
        name: list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        for name, given in axes.items()
    }
    if not values or not all(values.values()):
        raise ValueError("an axis has no values, or there is none; give some, as in axes={'n': [256, 1024]}")
    documents = []
    for chosen in itertools.product(*values.values()):
        point = dict(zip(values, chosen, strict=True))
        made = arguments(**point)
        args = made if isinstance(made, tuple) else (made,)
        own = {**options, "axes": {name: axis_value(value) for name, value in point.items()}}
        if isinstance(callables, Mapping):
            report = _bench.compare(callables, *args, reference=reference, **own)
        else:
            name = _bench.name_of(callables)
            candidates = {name: _bench.Candidate(callables, *args)}
            report = _bench.run_call(candidates, reference, "", name, _bench.checked(own, _bench.Options))
        documents.append(report.to_dict())
    return Sweep(_command.merged(documents), next((name for name in values if len(values[name]) > 1), [*values][0]))
