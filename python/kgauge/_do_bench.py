"""A stand-in for `triton.testing.do_bench`."""

import contextlib
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from kgauge import _core, _mlx
from kgauge._arrays import arrays_in, device_of, forcing, is_lazy, leaves
from kgauge._places import Hints, borrowed, choose_place, for_mlx, traced

SUMMARIES: dict[str, Callable[[list[float]], Any]] = {
    "min": min,
    "max": max,
    "mean": statistics.fmean,
    "median": statistics.median,
    "all": list,
}
# The rest is for the first calls, and for starting the timer.
SAMPLING_SHARE = 0.6


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """The time of `fn()` in milliseconds, from a flushed cache. Nothing is verified, and what `fn` raises is passed on.

    `warmup` and `rep` together are the most time to spend, in milliseconds: sampling ends sooner once the median is
    known to 0.5%. It returns a float, or a list for `return_mode="all"` and for several `quantiles`.
    """
    if return_mode not in SUMMARIES:
        raise ValueError(f"'{return_mode}' is not a return_mode; give one of: {', '.join(SUMMARIES)}")
    if quantiles is not None and not all(0 <= share <= 1 for share in quantiles):
        raise ValueError(f"the quantiles {quantiles} will not do; give shares from 0 to 1")

    def clear_gradients() -> None:
        for tensor in grad_to_none or ():
            tensor.grad = None

    first = fn()
    if any(map(is_lazy, leaves(first))):
        fn = forcing(fn)
    devices = [device for device in map(device_of, arrays_in(first)) if device != "cpu"]
    hints = for_mlx(Hints()) if any(map(_mlx.is_mlx, leaves(first))) else Hints()
    del first
    current = traced(_core.current_device() or "cpu")
    with borrowed(current) if isinstance(current, _core.Place) else contextlib.nullcontext():
        place = choose_place(devices, hints, fn)
        budget_s = max(SAMPLING_SHARE * (warmup + rep) / 1000, 0.001)
        timing = _core.time(
            place, fn, clear_gradients if grad_to_none else None, True, {"budget": budget_s, "batch": 1}
        )
    times_ms = [time_us / 1000 for time_us in timing.samples_us]
    if quantiles is None:
        return SUMMARIES[return_mode](times_ms)
    found = [float(numpy.quantile(times_ms, share)) for share in quantiles]
    return found[0] if len(found) == 1 else found
