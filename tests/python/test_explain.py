import json

import jsonschema
import kgauge
import numpy
import pytest
import torch
from conftest import QUICK, ROOT, needs_gpu


def test_a_callable_is_explained_and_still_verified():
    x = numpy.linspace(0, 1, 1 << 17, dtype="f4")
    result = kgauge.explain(lambda x: x * 2, x, reference=lambda x: x + x, **QUICK)
    assert result.ok and result.resources[0].cores_busy > 0
    assert "cores busy" in str(result)
    assert {finding.cause for finding in result.findings} <= {"one-thread"}
    assert kgauge.explain(lambda x: x * 3, x, reference=lambda x: x + x, **QUICK).findings == []


def test_an_explanation_fits_the_schema(explained):
    jsonschema.validate(explained.load("why.json"), json.loads((ROOT / "schemas/results.schema.json").read_text()))


@needs_gpu
@pytest.mark.parametrize("counters", [False, True])
def test_a_frameworks_kernels_have_resources_and_their_gaps_are_seen(counters):
    def in_slices(x):
        return torch.cat([part * 2 for part in x.chunk(32)])

    x = torch.randn(1 << 20, device="cuda")
    result = kgauge.explain(in_slices, x, reference=lambda x: x * 2, counters=counters)
    assert result.resources[0].count == 32 and result.resources[0].registers > 0
    assert "launch-gaps" in [finding.cause for finding in result.findings]
