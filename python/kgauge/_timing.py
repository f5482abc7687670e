"""The options of a timing. The core holds their meanings, defaults and limits."""

from collections.abc import Mapping
from typing import Any, TypedDict

from kgauge import _core


class TimeOptions(TypedDict, total=False):
    sustained: float
    budget: float
    interval: float
    pause: float
    warmup: int | None
    samples: int | None
    batch: int | None


def time_values(options: Mapping[str, Any]) -> dict[str, float]:
    """Those of them that are set."""
    return {name: options[name] for name in _core.time_options if options.get(name) is not None}
