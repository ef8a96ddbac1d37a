"""What the Triton kernels with one lane for each byte, hit or token share."""

from typing import TypeAlias

import triton
import triton.language as tl

Value: TypeAlias = tl.tensor  # a number, a pointer, or a block of either

_LANES = 512
BLOCK = tl.constexpr(_LANES)


def grid(count: int) -> tuple[int]:
    """Enough blocks for so many lanes."""
    return (max(-(-count // _LANES), 1),)


@triton.jit
def lanes() -> Value:
    return tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def load8(words: Value, at: Value, mask: Value) -> Value:
    """The eight bytes from byte `at` of an int64 array, little-endian. It must have a word to spare."""
    shift = (at % 8 * 8).to(tl.uint64)
    low = tl.load(words + at // 8, mask, 0).to(tl.uint64, bitcast=True)
    high = tl.load(words + at // 8 + 1, mask, 0).to(tl.uint64, bitcast=True)
    return low >> shift | high << 1 << 63 - shift
