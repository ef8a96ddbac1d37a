"""An upper bound on the symbols that difflib matches: its blocks form a common subsequence."""

import numpy as np

from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.machine import count_ones
from synthsieve_kernels.ratio.lanes import WORD, Symbols

_CLASSES = 256


@inlined
def _class(symbol: int) -> int:
    return (symbol ^ symbol >> 8 ^ symbol >> 16) & _CLASSES - 1


@kernel
def common_subsequence(a: Symbols, b: Symbols) -> int:
    """The length of the longest common subsequence: exact for symbols below 256, else never too small.

    Bit-parallel, over strips of 64 symbols of a, in about len(a) * len(b) / 64 steps.
    """
    places, carries = np.empty(_CLASSES, np.uint64), np.empty(len(b), np.uint8)
    for j in range(len(b)):
        carries[j] = 0
    length = 0
    for start in range(0, len(a), WORD):
        for symbol in range(_CLASSES):
            places[symbol] = 0
        for i in range(min(WORD, len(a) - start)):
            places[_class(a[start + i])] |= np.uint64(1 << i)
        flat = ~np.uint64(0)
        for j in range(len(b)):
            hits = flat & places[_class(b[j])]
            total = flat + hits + carries[j]
            carries[j] = (hits | flat & ~total) >> np.uint64(63)
            flat = total | flat - hits
        length += count_ones(~flat)
    return length
