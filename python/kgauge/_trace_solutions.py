"""Builds the function of a solution.json."""

import importlib
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from kgauge import _extensions
from kgauge._errors import BuildError, described, shown
from kgauge._imports import attribute_of, import_source
from kgauge._trace_files import text_of

HOST_ENDINGS, DEVICE_ENDINGS = (".c", ".cc", ".cpp", ".cxx"), (".cu",)


def sources_of(solution: Mapping[str, Any], path: Path) -> dict[str, str]:
    """One that has no content is a file beside the solution."""
    sources = {}
    for source in solution["sources"]:
        name = source.get("path") if isinstance(source, dict) else None
        if not isinstance(name, str) or not name or Path(name).is_absolute() or ".." in Path(name).parts:
            raise BuildError(f"{shown(str(path))}: a source's `path` is {name!r}; give one inside the solution")
        beside = path.parent / name
        sources[name] = source.get("content") or (text_of(beside) if beside.is_file() else "")
    return sources


def write_sources(sources: Mapping[str, str], folder: Path) -> None:
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # A file that is as it was must not look new to ninja.
        if not (folder / name).is_file() or (folder / name).read_bytes() != text.encode():
            (folder / name).write_bytes(text.encode())


def compiled(spec: Mapping[str, Any], sources: Mapping[str, str]) -> Any:
    """FlashInfer's default binding is TVM-FFI, and SOL-ExecBench's is PyTorch's."""
    options = spec.get("compile_options") or {}
    uses_tvm = (spec.get("binding") or "tvm-ffi" * any("TVM_FFI" in text for text in sources.values())) == "tvm-ffi"
    cutlass = Path(os.environ.get("CUTLASS_DIR", "/usr/local/cutlass"))
    with _extensions.build_folder([sources, spec]) as folder:
        write_sources(sources, folder / "sources")
        host, device = (
            [str(folder / "sources" / n) for n in sources if n.endswith(e)] for e in (HOST_ENDINGS, DEVICE_ENDINGS)
        )
        include = [str(each) for each in (folder / "sources", cutlass / "include", cutlass / "tools/util/include")]
        flags = {
            "extra_cflags": options.get("cflags", []),
            "extra_cuda_cflags": options.get("cuda_cflags", ["-O3", "--use_fast_math"] if options else []),
            "extra_ldflags": options.get("ld_flags", ["-lcuda"] if options and device else []),
            "extra_include_paths": include,
            "build_directory": str(folder),
        }
        if not uses_tvm:
            flags |= {
                key: _extensions.without_old_standard(flags[key]) for key in ("extra_cflags", "extra_cuda_cflags")
            }
            return importlib.import_module("torch.utils.cpp_extension").load("solution", host + device, **flags)
        library = importlib.import_module("tvm_ffi.cpp").build("solution", cpp_files=host, cuda_files=device, **flags)
        return importlib.import_module("tvm_ffi").load_module(library)


def function_of(solution: Mapping[str, Any], path: Path) -> Callable[..., Any]:
    sources = sources_of(solution, path)
    file, _, name = str(solution["spec"].get("entry_point")).rpartition("::")
    if file not in sources:
        raise BuildError(f"{shown(str(path))}: `entry_point` names none of its sources; write it as kernel.py::run")
    if file.endswith(".py"):
        folder = Path(tempfile.mkdtemp(prefix="solution-"))
        write_sources(sources, folder)
        module = import_source(folder / file, root=folder)
    else:
        try:
            module = compiled(solution["spec"], sources)
        except Exception as error:
            raise BuildError(f"{shown(str(path))}: {described(error)}") from error
    function: Any = attribute_of(module, name, "correct `entry_point`")
    return function  # type: ignore[no-any-return]
