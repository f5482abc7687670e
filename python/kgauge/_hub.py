"""Kernels on Hugging Face's Hub. Their builds and benchmarks are on the branches v1, v2 and so on."""

import importlib
import re
from pathlib import Path

from kgauge._core import Error


def newest_version(repository: str) -> str:
    hub = importlib.import_module("huggingface_hub")
    branches = [branch.name for branch in hub.list_repo_refs(repository, repo_type="kernel").branches]
    versions = [name for name in branches if re.fullmatch(r"v[0-9]+", name)]
    return max(versions, key=lambda name: int(name[1:]), default="main")


def benchmarks_of(repository: str, revision: str) -> Path:
    """A folder with the repository's `benchmarks` alone. All of its builds together can be gigabytes."""
    hub = importlib.import_module("huggingface_hub")
    patterns = ["benchmarks/*", "benchmark*.py"]
    folder = Path(hub.snapshot_download(repository, repo_type="kernel", revision=revision, allow_patterns=patterns))
    if not any(any(folder.glob(pattern)) for pattern in patterns):
        raise Error(f"{repository} has no benchmarks at {revision}; name a script, or give another --version")
    return folder
