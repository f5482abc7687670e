"""A stand-in for `triton.autotune`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kgauge._bench import Options, checked


def autotune(
    configs: Sequence[Any],
    key: Sequence[str],
    prune_configs_by: Mapping[str, Any] | None = None,
    reset_to_zero: Sequence[str] | None = None,
    restore_value: Sequence[str] | None = None,
    pre_hook: Callable[..., Any] | None = None,
    post_hook: Callable[..., Any] | None = None,
    warmup: float | None = None,
    rep: float | None = None,
    use_cuda_graph: bool = False,
    do_bench: Callable[..., Any] | None = None,
    cache_results: bool = True,
    *,
    reference: Any = None,
    options: Options | None = None,
) -> Callable[[Any], Any]:
    """Decorates a Triton kernel, so that it runs with the fastest of `configs` that is right.

    `reference` is a formula over the kernel's parameters, or a function whose parameters are named as some of the
    kernel's. Without one, the configs are checked against each other. `options` are those of `kgauge.bench`. The
    timing is kgauge's own, so `warmup`, `rep`, `use_cuda_graph` and `do_bench` are not used. Nor is `restore_value`:
    the configs run on copies.
    """
    from kgauge._triton import VerifyingAutotuner  # Triton is optional, and slow to import

    hooks = {"pre_hook": pre_hook, "post_hook": post_hook, "prune_configs_by": prune_configs_by}
    own = checked(options or {}, Options)
    return lambda fn: VerifyingAutotuner(fn, configs, key, reset_to_zero, hooks, reference, own, cache_results)
