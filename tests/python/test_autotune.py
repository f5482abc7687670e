"""`kgauge.autotune`, in Triton's interpreter or on a GPU. The interpreter must be chosen before Triton is imported."""

import importlib.util
import json
import os
import subprocess
import sys
import uuid

import pytest
import torch

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="Triton is not installed")

SCRIPT = """
import json, warnings
import kgauge, torch, triton, triton.language as tl

@triton.jit
def scale(x, y, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    tl.static_assert(FAULT != 2)
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n - (FAULT == 1)
    tl.store(y + at, 2 * tl.load(x + at, mask=inside), mask=inside)

@triton.jit
def accumulate(x, y, n, BLOCK: tl.constexpr, FAULT: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(y + at, mask=at < n) + 2 * tl.load(x + at, mask=at < n), mask=at < n)

def attempt(choices, fn=scale, **options):
    configs = [triton.Config({"BLOCK": block, "FAULT": fault}) for block, fault in choices]
    kernel = kgauge.autotune(configs, ["n"], options={"cache": "warm", "budget": 0.05}, **options)(fn)
    x = torch.linspace(1, 2, 100, device="cuda" if torch.cuda.is_available() else "cpu")
    y = torch.zeros_like(x)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            kernel[lambda meta: (triton.cdiv(100, meta["BLOCK"]),)](x, y, n=100)
        except (kgauge.Error, TypeError) as error:
            return {"error": str(error)}
    told = [str(each.message) for each in caught if each.category is UserWarning]
    return {**kernel.best_config.kwargs, "right": bool((y == 2 * x).all()), "tried": len(kernel.results), "told": told}

MIXED = [(128, 1), (128, 2), (32, 0), (64, 0)]
double = lambda x: 2 * x
print(json.dumps({
    "reference": attempt(MIXED, reference=double),
    "again": attempt(MIXED, reference=double),
    "formula": attempt(MIXED, reference="y[i] = 2 * x[i]"),
    "majority": attempt(MIXED),
    "split": attempt([(128, 1), (128, 0)]),
    "all wrong": attempt([(128, 1)], reference=double),
    "misnamed": attempt(MIXED, reference=lambda z: z),
    "in place": attempt([(64, 0), (128, 0)], accumulate),
}))
"""


@pytest.fixture(scope="module")
def attempts(tmp_path_factory):
    script = tmp_path_factory.mktemp("autotune") / "script.py"
    # The choices of earlier test runs are in the cache, under the kernel's source.
    script.write_text(SCRIPT.replace("FAULT != 2)", f"FAULT != 2, '{uuid.uuid4()}')"))
    variables = {**os.environ, "TRITON_INTERPRET": "0" if torch.cuda.is_available() else "1"}
    done = subprocess.run([sys.executable, script], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("way", ["reference", "formula", "majority"])
def test_a_wrong_config_is_named_and_not_used_though_it_comes_first(attempts, way):
    assert attempts[way]["FAULT"] == 0 and attempts[way]["right"] and attempts[way]["tried"] == 4
    assert (
        len(attempts[way]["told"]) == 1 and "scale is not used with [BLOCK: 128, FAULT: 1" in attempts[way]["told"][0]
    )


def test_the_choice_is_kept_on_disk(attempts):
    assert attempts["again"] == {**attempts["reference"], "tried": 0, "told": []}


def test_tuning_leaves_the_callers_tensors_alone(attempts):
    assert attempts["in place"]["right"] and not attempts["in place"]["told"]


def test_no_config_runs_unless_one_can_be_trusted(attempts):
    assert "no result is given by most" in attempts["split"]["error"]
    assert "no config of scale passed" in attempts["all wrong"]["error"]
    assert "the reference takes 'z'" in attempts["misnamed"]["error"]
