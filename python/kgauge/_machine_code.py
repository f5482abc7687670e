"""The machine code of the Triton kernels that a call launches, for `explain` to find their lines in."""

import sys
from collections.abc import Callable
from typing import Any
from unittest import mock


def launched_cubins(replay: Callable[[], object]) -> list[bytes]:
    """Triton asks a compiled kernel for its metadata at each launch, which tells an autotuner's choice too."""
    compiled = getattr(sys.modules.get("triton.compiler.compiler"), "CompiledKernel", None)
    if compiled is None:
        return []
    original = compiled.launch_metadata
    launched: dict[int, Any] = {}

    def noting(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        launched[id(kernel)] = kernel
        return original(kernel, *args, **kwargs)

    with mock.patch.object(compiled, "launch_metadata", noting):
        replay()
    return [kernel.asm["cubin"] for kernel in launched.values() if "cubin" in kernel.asm]
