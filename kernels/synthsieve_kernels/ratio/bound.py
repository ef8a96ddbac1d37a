"""Whether two texts can hold spans that difflib would score highly: a local alignment within a band of diagonals.

difflib's blocks form a common subsequence. If two spans match m symbols and score above a threshold t, they leave
fewer than m * 2 * (1 - t) / t unmatched. So for any cost per unmatched symbol, the best local alignment (Smith and
Waterman) has a least value. Cost 1 discards a single stock phrase, and cost 2 a long but loose likeness.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from synthsieve_kernels.jit import step
from synthsieve_kernels.machine import _BYTE, _INT, _LONG, _call, _load, _operation, _store
from synthsieve_kernels.texts import Bytes

LANES = 128  # the band reaches almost this many diagonals to each side
MARGIN = 2 * LANES  # bytes that may be read before and after a text
STATE = 4 * LANES

_STEPS = 32
_COSTS = (1, 2)
_CELLS = ir.VectorType(_BYTE, LANES)


def _shuffled(builder: Any, cells: Any, lanes: range) -> Any:
    """Return the cells in the order of `lanes`, with zero for a lane beyond either end."""
    order = ir.Constant(ir.VectorType(_INT, LANES), [lane % (2 * LANES) for lane in lanes])
    return builder.shuffle_vector(cells, ir.Constant(_CELLS, None), order)


@_operation(types.int64)
def _advance(builder: Any, state: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """_advance(state, a, i, b, j): fill 2 * _STEPS antidiagonals. Return each cost's best value, a byte each.

    Lane l of the first holds the cell of a[i + l] and b[j - l]; of the second, that of a[i + l] and b[j - l + 1].
    `state` has the latest two for each cost.
    """
    zero = ir.Constant(_CELLS, None)

    def each(name: str, cells: Any, other: Any) -> Any:
        other = ir.Constant(_CELLS, [other] * LANES) if isinstance(other, int) else other
        return _call(builder, f"llvm.{name}.v{LANES}i8", _CELLS, cells, other)

    places = [_LONG(LANES * number) for number in range(2 * len(_COSTS))]
    rows = [cgutils.alloca_once_value(builder, _load(builder, state, at, _CELLS)) for at in places]
    bests = [cgutils.alloca_once_value(builder, zero) for _ in _COSTS]
    with cgutils.for_range(builder, _LONG(_STEPS)) as loop:
        from_a = _load(builder, a, builder.add(i, loop.index), _CELLS)
        for odd in (0, 1):
            from_b = _load(builder, b, builder.add(builder.add(j, loop.index), _LONG(odd + 1 - LANES)), _CELLS)
            equal = builder.icmp_unsigned("==", from_a, _shuffled(builder, from_b, range(LANES - 1, -1, -1)))
            for number, cost in enumerate(_COSTS):
                row, previous = rows[2 * number + odd], rows[2 * number + 1 - odd]
                matched = builder.select(equal, each("uadd.sat", builder.load(row), 1), zero)
                skipped = each("usub.sat", builder.load(previous), cost)
                beside = _shuffled(builder, skipped, range(1 - 2 * odd, LANES + 1 - 2 * odd))
                builder.store(each("umax", beside, each("umax", matched, skipped)), row)
                builder.store(each("umax", builder.load(bests[number]), matched), bests[number])
    for row, at in zip(rows, places, strict=True):
        _store(builder, state, at, builder.load(row))
    low, high = (
        builder.zext(_call(builder, f"llvm.vector.reduce.umax.v{LANES}i8", _BYTE, builder.load(best)), _LONG)
        for best in bests
    )
    return builder.or_(low, builder.shl(high, _LONG(8)))


@step
def may_match(a: Bytes, b: Bytes, diagonal: int, least: float, threshold: float, state: Bytes) -> bool:
    """Return False only if no spans near `j - i == diagonal` match `least` symbols and score above `threshold`.

    The texts have a byte for each symbol and MARGIN bytes at each end. `state` is STATE bytes of room.
    """
    unmatched = 2 * (1 - threshold) / threshold
    first, second = min(least * (1 - unmatched), 254.0), min(least * (1 - 2 * unmatched), 254.0)
    for lane in range(STATE):
        state[lane] = np.uint8(0)
    half, best_first, best_second = LANES // 2, 0, 0
    low = max(MARGIN + max(0, -diagonal) - half, MARGIN + (-diagonal >> 1))
    end_a, end_b = len(a) - MARGIN, len(b) - MARGIN - diagonal
    high = min(min(end_a, end_b) + half, (end_a + end_b) // 2)
    for middle in range(low, high, _STEPS):
        values = _advance(state, a, middle - half, b, middle + diagonal + half)
        best_first, best_second = max(best_first, values & 255), max(best_second, values >> 8)
        if best_first >= first and best_second >= second:
            return True
        # A step adds one match at most, and an alignment that has lately had none has lost two a step.
        if best_first < first and max(values & 255, best_first - 2 * _STEPS) + high - middle - _STEPS < first - 1:
            return False
    return False
