"""What is known of PyTorch's operations: which round, how long their sums are, and what they cost."""

import math

import torch

from kgauge._tape import Step, Tape, View

# These only move, choose or make values.
EXACT_NAMES = """
    _to_copy _unsafe_index abs amax amin aminmax arange as_strided_scatter cat ceil clamp clamp_max clamp_min clone
    complex constant_pad_nd copy cummax cummin diag_embed diagonal_scatter embedding eye fill flip floor full full_like
    gather hardtanh hardtanh_backward index index_copy index_fill index_select kthvalue masked_fill masked_scatter
    masked_select max max_pool2d_with_indices max_pool3d_with_indices maximum median min minimum neg new_full new_ones
    new_zeros ones ones_like pixel_shuffle reflection_pad1d reflection_pad2d relu repeat replication_pad1d
    replication_pad2d roll round scalar_tensor scatter select_backward select_scatter sgn sign slice_backward
    slice_scatter sort stack take threshold_backward topk tril triu trunc where zero zeros zeros_like"""
EXACT = set(EXACT_NAMES.split())
EMPTY = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}
CASTS = {"_to_copy", "copy"}
# The result jumps as the first argument crosses a threshold.
STEPS = {"ceil", "floor", "floor_divide", "ge", "gt", "le", "lt", "round", "sgn", "sign", "trunc"}
SELECTIONS = {"argmax", "argmin", "kthvalue", "max", "median", "min", "sort", "topk"}
MATRIX_PRODUCTS = {"_scaled_mm", "addbmm", "addmm", "addmv", "baddbmm", "bmm", "dot", "mm", "mv"}
PRODUCTS = MATRIX_PRODUCTS | {"convolution", "convolution_backward"}
# Kernels often form these as a difference from 1, so their error is absolute.
SATURATING = {"cos", "erf", "expm1", "log", "log1p", "log2", "sin", "tanh"}
# A sum inside these is of one sign, and only scales the result.
NORMALISING = ("softmax", "_norm", "logsumexp")


def is_exact(step: Step) -> bool:
    return step.name in EXACT | EMPTY or (step.name == "index_put" and not step.argument("accumulate"))


def is_pointwise(step: Step) -> bool:
    sizes = {view.size for view in step.reads + step.results}
    return (
        torch.Tag.pointwise in step.op.tags
        or "_foreach_" in str(step.op)
        or (step.name.endswith("_backward") and step.name not in PRODUCTS and len(sizes) == 1)
    )


def chain_of(step: Step) -> int:
    """The length of its sums."""
    if is_exact(step) or is_pointwise(step) or not step.reads or not any(view.size for view in step.results):
        return 1
    if step.name in MATRIX_PRODUCTS:
        first: View = step.args[1 if "add" in step.name else 0]
        return first.shape[-1]
    if step.name.startswith("nll_loss"):
        return step.reads[1].size if step.name.endswith("forward") else 1
    if step.name == "convolution":
        return int(math.prod(step.args[1].shape[1:]))
    largest = max(step.reads, key=lambda view: view.size)
    smallest = min(view.size for view in step.results if view.size > 0)
    dim = step.argument("dim", -1)
    along = largest.shape[dim] if isinstance(dim, int) and -len(largest.shape) <= dim < len(largest.shape) else 1
    if step.name == "convolution_backward":
        return int(max(view.size // view.shape[1] for view in (step.args[0], step.args[2])))
    return largest.size // smallest if largest.size > smallest else along


def flops_of(tape: Tape) -> float | None:
    """None if an operation is not PyTorch's own. Like a formula's, a function of one element counts 1."""
    total = 0.0
    for step in tape.steps:
        if step.op.namespace != "aten":
            return None
        results = [view for view in step.results if view.is_real and view.size > 0]
        if not results or is_exact(step) or step.known:
            continue
        if step.name == "convolution_backward":
            flops = 2 * step.args[0].size * math.prod(step.args[2].shape[1:]) * sum(step.args[-1][:2])
        elif step.name in PRODUCTS:
            rows = step.args[0] if step.argument("transposed") else results[0]
            flops = 2 * rows.size * chain_of(step)
        else:
            flops = max(view.size for view in step.reads + results)
        total += flops / 2 if step.masked and step.name == "bmm" else flops
    return total
