"""Comparisons of many 32-bit symbols at once. They read past the range of interest, so the text is padded."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined
from synthsieve_kernels.machine import _INT, _LONG, _load, _operation, _splat, leading_zeros, trailing_zeros

Symbols = NDArray[np.int32]

WORD = 64
LANES = 16


@_operation(types.int64)
def equal_symbols(builder: Any, text: Any, i: Any, j: Any) -> Any:
    """equal_symbols(text, i, j): bit t tells whether text[i] == text[j + t], for WORD symbols."""
    block = _load(builder, text, j, ir.VectorType(_INT, WORD))
    return builder.bitcast(
        builder.icmp_unsigned("==", block, _splat(builder, _load(builder, text, i, _INT), WORD)), _LONG
    )


@_operation(types.int64)
def _differences(builder: Any, text: Any, i: Any, j: Any) -> Any:
    """_differences(text, i, j): bit t tells whether text[i + t] != text[j + t], for LANES symbols."""
    first, second = (_load(builder, text, at, ir.VectorType(_INT, LANES)) for at in (i, j))
    return builder.zext(builder.bitcast(builder.icmp_unsigned("!=", first, second), ir.IntType(LANES)), _LONG)


@inlined
def equal_after(text: Symbols, i: int, j: int, most: int) -> int:
    """Return how many symbols agree from i and j on."""
    count = 0
    while count < most:
        differences = _differences(text, i + count, j + count)
        if differences:
            count += trailing_zeros(differences)
            break
        count += LANES
    return min(count, most)


@inlined
def equal_before(text: Symbols, i: int, j: int, most: int) -> int:
    """Return how many symbols agree just before i and j."""
    count = 0
    while count < most:
        differences = _differences(text, i - count - LANES, j - count - LANES)
        if differences:
            count += leading_zeros(differences) - (WORD - LANES)
            break
        count += LANES
    return min(count, most)
