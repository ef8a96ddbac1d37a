"""The entry point for Python strings, where making arrays in Python would cost more than the matching."""

import numpy as np

from synthsieve_kernels.jit import kernel
from synthsieve_kernels.ratio.blocks import NO_LIMIT, matching_blocks, total_length


@kernel
def matched_symbols(packed: bytearray, a_start: int, b_start: int) -> int:
    """Return the symbols that match. `packed` holds 32-bit symbols: a from a_start, then b to the end."""
    symbols = np.frombuffer(packed, np.int32)
    blocks, _ = matching_blocks(symbols[a_start:b_start], symbols[b_start:], np.int64(NO_LIMIT), np.int64(1))  # type: ignore[arg-type]
    return total_length(blocks)
