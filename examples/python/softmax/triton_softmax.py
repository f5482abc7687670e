import torch
import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def softmax_kernel(x: tl.tensor, y: tl.tensor, d: tl.int32, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * d + columns
    row = tl.load(x + places, mask=columns < d, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(y + places, powers / tl.sum(powers), mask=columns < d)


def softmax(x: torch.Tensor) -> torch.Tensor:
    y = torch.empty_like(x)
    rows, d = x.shape
    softmax_kernel[(rows,)](x, y, d, triton.next_power_of_2(d))
    return y
