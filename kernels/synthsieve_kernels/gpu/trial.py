"""The least work that shows whether torch and Triton can run on a device."""

import torch
import triton
import triton.language as tl

from synthsieve_kernels.gpu.lanes import Value, grid, lanes


@triton.jit
def _add_lane(numbers: Value, count: Value) -> None:
    at = lanes()
    tl.store(numbers + at, tl.load(numbers + at, at < count, 0) + at, at < count)


def run_trial(device: str) -> None:
    """Run a kernel of each library, and raise whatever they raise."""
    numbers = torch.ones(3, dtype=torch.int32, device=device)
    _add_lane[grid(len(numbers))](numbers, len(numbers))
    if numbers.tolist() != [1, 2, 3]:
        raise RuntimeError("a trial kernel gave a wrong result")
