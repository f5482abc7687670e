"""Finds and reads the files of FlashInfer Trace and of SOL-ExecBench."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kgauge._core import Error
from kgauge._errors import shown


def text_of(path: Path) -> str:
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except (OSError, UnicodeDecodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "this is not UTF-8"
        raise Error(f"{shown(str(path))}: {why}; name a file of text that can be read") from error


def parsed(text: str, path: Path, line: int, keys: Mapping[str, type]) -> dict[str, Any]:
    """An object that starts at this line, and has these keys."""
    try:
        found = json.loads(text)
    except json.JSONDecodeError as error:
        raise Error(f"{shown(str(path))}:{line + error.lineno - 1}: {error.msg}; correct the JSON") from error
    # The data set wraps each workload in a trace.
    found = found["workload"] if isinstance(found, dict) and "workload" in found else found
    for key, kind in keys.items():
        if not isinstance(found, dict) or not isinstance(found.get(key), kind):
            shape = {"dict": "an object", "list": "a list", "str": "a string"}[kind.__name__]
            raise Error(f"{shown(str(path))}:{line}: there is no `{key}` here; give it as {shape}")
    return dict(found)


def read_definition(path: Path) -> dict[str, Any]:
    return parsed(
        text_of(path), path, 1, {"name": str, "axes": dict, "inputs": dict, "outputs": dict, "reference": str}
    )


def read_solution(path: Path) -> dict[str, Any]:
    return parsed(text_of(path), path, 1, {"name": str, "spec": dict, "sources": list})


def read_workloads(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with its line."""
    for line, text in enumerate(text_of(path).split("\n"), 1):
        if text.strip():
            yield line, parsed(text, path, line, {"axes": dict, "inputs": dict})


def is_data_set(folder: Path) -> bool:
    return (folder / "definitions").is_dir() and (folder / "workloads").is_dir()


def definitions_in(target: Path) -> list[tuple[Path, Path]]:
    """Each with its file of workloads. A data set's definitions that have none are left out."""
    if is_data_set(target):
        workloads = {path.stem: path for path in (target / "workloads").rglob("*.jsonl")}
        paths = sorted((target / "definitions").rglob("*.json"))
        return [(path, workloads[path.stem]) for path in paths if path.stem in workloads]
    found = [target, target / "definition.json", *sorted(target.glob("*/definition.json"))]
    return [(p, p.with_name("workload.jsonl")) for p in found if p.name == "definition.json" and p.is_file()]


def solution_files(folder: Path) -> list[Path]:
    """Whatever they are called. In a data set, only its `solutions` are searched."""
    paths = sorted((folder / "solutions" if is_data_set(folder) else folder).rglob("*.json"))
    return [path for path in paths if '"entry_point"' in text_of(path)]


def blob_of(name: str, workloads: Path) -> Path:
    """Its path is from the data set's root, or from a folder above that."""
    for folder in (*workloads.absolute().parents, Path.cwd()):
        if (folder / name).is_file():
            return folder / name
    raise Error(f"there is no {name} in this folder or above; download the data set's blobs")
