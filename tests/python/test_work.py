"""The bytes that a callable is credited with, and how its cache is made cold."""

import kgauge
import pytest
import torch
from conftest import QUICK
from kgauge._arguments import held_by


def test_a_gather_is_credited_with_its_rows(device):
    table, rows = torch.randn(5000, 64, device=device), torch.randperm(5000, device=device)[:16]
    for lookup, written in (
        (lambda table, rows: table[rows], 16),
        (lambda table, rows: torch.nn.functional.embedding(rows, table), 16),
        (lambda table, rows: torch.nn.functional.embedding_bag(rows.view(2, 8), table, mode="sum"), 2),
    ):
        result = kgauge.bench(lookup, table, rows, reference=lookup, **QUICK)
        assert result.bytes == (16 + written) * 256 + 16 * 8
        assert "at_most" not in result.to_dict()


def test_a_gather_with_no_reference_is_timed_after_an_eviction():
    result = kgauge.bench(lambda table, rows: table[rows], torch.randn(40_000, 256), torch.arange(16), **QUICK)
    assert result.method.cold_by == "rotation+eviction"
    assert result.at_most.bytes
    assert any("upper limit" in note for note in result.notes)


def test_lengths_make_the_counts_upper_limits_and_targets_do_not():
    x, lengths = torch.randn(8, 64), torch.randint(1, 64, (8,))

    def ragged(x, lengths):
        return (x * (torch.arange(64) < lengths[:, None])).sum(1)

    assert kgauge.bench(ragged, x, lengths, reference=ragged, **QUICK).at_most == {"flops": True, "bytes": True}
    assert "at_most" not in kgauge.bench(ragged, x, lengths, reference=ragged, flops=1, bytes=1, **QUICK).to_dict()
    loss = torch.nn.functional.cross_entropy
    assert "at_most" not in kgauge.bench(loss, x, lengths, reference=loss, **QUICK).to_dict()


def test_only_the_globals_that_a_callable_reads_are_held(project):
    pytest.importorskip("triton")
    project.write(
        "script.py",
        """
        import torch, triton, triton.language as tl
        x, shape = torch.ones(1), torch.ones(2)

        @triton.jit
        def kernel(x):
            tl.store(x, 0)

        tuned = triton.heuristics({})(kernel)
        launch = lambda x: (kernel[x.shape](x), tuned[(1,)](x))
        nested = lambda: [x + i for i in range(2)]
        """,
    )
    path = project.path / "script.py"
    script = {}
    exec(compile(path.read_text(), path, "exec"), script)
    assert list(held_by(script["launch"])) == []
    assert [tensor.numel() for tensor in held_by(script["nested"])] == [1]
