import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
os.environ.setdefault("KGAUGE_CACHE_DIR", os.path.join(tempfile.gettempdir(), f"kgauge-tests-{os.getuid()}"))
for name in ("GITHUB_STEP_SUMMARY", "GITHUB_BASE_REF"):
    os.environ.pop(name, None)

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
QUICK = {"samples": 6, "warmup": 1, "roofline": False}


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    torch.manual_seed(0)
    return request.param


class Project:
    def __init__(self, path):
        self.path = path

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text))

    def run(self, *words):
        command = [sys.executable, "-m", "kgauge", *words]
        return subprocess.run(command, cwd=self.path, capture_output=True, text=True, check=False)

    def cases(self, *words):
        done = self.run(*words, "--json", "-")
        assert done.stdout, done.stderr
        return done, {case["id"]: case for case in json.loads(done.stdout)["cases"]}

    def commit(self):
        git = ["git", "-c", "user.name=kgauge", "-c", "user.email=", "-c", "commit.gpgsign=false"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "base"]):
            subprocess.run(git + words, cwd=self.path, check=True)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
