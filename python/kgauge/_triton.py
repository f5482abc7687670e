"""The kernel object that `kgauge.autotune` returns."""

import contextlib
import contextvars
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
import triton

from kgauge import _core
from kgauge._contest import Contest, passed
from kgauge._results import Result


def with_parameters(fn: Callable[..., Any], names: Sequence[str]) -> Callable[..., Any]:
    """A function of these positional parameters, which passes them to `fn` as one dict."""

    def named(*values: Any) -> Any:
        return fn(dict(zip(names, values, strict=True)))

    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    vars(named)["__signature__"] = inspect.Signature(parameters)
    return named


def source_of(fn: Any) -> str:
    """Triton's own digest also covers the functions and constants that a kernel uses."""
    while hasattr(fn, "fn") and not hasattr(fn, "cache_key"):
        fn = fn.fn
    if hasattr(fn, "cache_key"):
        return str(fn.cache_key)
    try:
        return inspect.getsource(fn)
    except (OSError, TypeError):
        return repr(fn)


class VerifyingAutotuner(triton.runtime.Autotuner):  # type: ignore[misc]
    def __init__(
        self,
        fn: Any,
        configs: Sequence[Any],
        key: Sequence[str],
        reset_to_zero: Sequence[str] | None,
        hooks: Mapping[str, Any],
        reference: Any,
        options: Mapping[str, Any],
        keeps_results: bool,
    ) -> None:
        super().__init__(fn, fn.arg_names, list(configs), key, reset_to_zero, None, **hooks)
        self.reference, self.options, self.keeps_results = reference, options, keeps_results
        # Of the last tuning, for each config.
        self.results: dict[Any, Result] = {}

    def run(self, *args: Any, **kwargs: Any) -> Any:
        named = dict(zip(self.arg_names, args, strict=False)) | kwargs
        arguments = {name: named.pop(name) for name in self.arg_names if name in named}
        key = (
            *(arguments[name] for name in self.keys if name in arguments),
            *(str(value.dtype) for value in arguments.values() if hasattr(value, "dtype")),
        )
        if key not in self.cache:
            self.nargs = dict(zip(self.arg_names, args, strict=False))
            configs = self.prune_configs(kwargs)
            self.nargs = {}
            self.cache[key] = self.choose(configs, key, arguments, named)
            self.pre_hook(arguments | named | self.cache[key].all_kwargs(), reset_only=True)
        self.best_config = self.cache[key]
        return self.launch(self.best_config, arguments | named)

    def launch(self, config: Any, named: Mapping[str, Any]) -> Any:
        if config.pre_hook is not None:
            config.pre_hook({**named, **config.all_kwargs()})
        return self.fn.run(**named, **config.all_kwargs())

    def choose(self, configs: Sequence[Any], key: object, arguments: dict[str, Any], settings: dict[str, Any]) -> Any:
        """The config that an earlier process chose, or else the winner of a tuning."""
        on_gpu = [value.device for value in arguments.values() if getattr(value, "is_cuda", False)]
        device = torch.cuda.get_device_name(on_gpu[0]) if on_gpu else "cpu"
        versions = [_core.version, triton.__version__]
        sources = [source_of(fn) for fn in (self.fn, self.reference, *(config.pre_hook for config in configs))]
        facts = repr(["autotune", versions, device, sources, key, self.options, list(map(str, configs))])
        if self.keeps_results and (saved := _core.read_cached(facts)) is not None:
            return configs[int(saved)]
        self.compile_ahead(configs, arguments | settings)
        index = self.tune(configs, arguments, settings)
        if self.keeps_results:
            _core.write_cached(facts, str(index))
        return configs[index]

    def compile_ahead(self, configs: Sequence[Any], named: Mapping[str, Any]) -> None:
        """What goes wrong here is met again, and reported, when its config is launched."""

        def compile_all() -> None:
            with contextlib.suppress(Exception), ThreadPoolExecutor() as pool, triton.AsyncCompileMode(pool):
                for config in configs:
                    with contextlib.suppress(Exception):
                        self.launch(config, {**named, "warmup": True})

        # After a config that does not compile, Triton 3.6 leaves that mode on, in a context variable.
        contextvars.copy_context().run(compile_all)

    def trial_of(self, config: Any, names: Sequence[str], settings: Mapping[str, Any]) -> Callable[..., Any]:
        def trial(arguments: dict[str, Any]) -> None:
            everything = arguments | {**settings} | config.all_kwargs()
            self.pre_hook(everything)
            self.launch(config, {**arguments, **settings})
            self.post_hook(everything, exception=None)

        return with_parameters(trial, names)

    def reference_for(self, names: Sequence[str]) -> Any:
        reference = self.reference
        if not callable(reference):
            return reference
        wanted = inspect.signature(reference).parameters
        for name, parameter in wanted.items():
            if name not in names and parameter.default is parameter.empty:
                raise TypeError(f"the reference takes '{name}'; name its parameters as some of: {', '.join(names)}")
        return with_parameters(lambda given: reference(**{n: given[n] for n in wanted if n in given}), names)

    def tune(self, configs: Sequence[Any], arguments: dict[str, Any], settings: dict[str, Any]) -> int:
        kernel, names = self.base_fn.__name__, list(arguments)
        indices = {f"[{config}]": index for index, config in enumerate(configs)}
        trials = {label: self.trial_of(configs[index], names, settings) for label, index in indices.items()}
        contest = Contest(trials, list(arguments.values()), self.reference_for(names), {"name": kernel, **self.options})
        winner = contest.winner()
        self.results = {configs[indices[label]]: result for label, result in contest.results.items()}
        failures = {label: result for label, result in contest.results.items() if not passed(result)}
        if winner is None:
            label, result = next(iter(failures.items()))
            raise _core.Error(f"no config of {kernel} passed. {label} is {result.status}: {result.reason}")
        # One that raises, as for lack of shared memory, is passed over in silence, as Triton does.
        for label, result in failures.items():
            if result.status in ("wrong", "unverified"):
                warnings.warn(
                    f"{kernel} is not used with {label}, which is {result.status}: {result.reason}", stacklevel=5
                )
        best = contest.results[winner]
        if not any(result.ok for result in contest.results.values()):
            warnings.warn(f"the config of {kernel} is unverified: {best.reason}", stacklevel=5)
        return indices[winner]
