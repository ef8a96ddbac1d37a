"""A text's static vector: the weighted sum of its words' vectors."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.semantic.windows import Bags
from synthsieve_kernels.texts import Ints

Floats = NDArray[np.float32]

UNIT = 400  # the length of a unit vector stored as int8; whitened components stay under a third of it


class WordTable(NamedTuple):
    """Row r stands for weights[r] * vectors[r] / UNIT. Weights lie in [0, 1], and are highest for rare words."""

    vectors: NDArray[np.int8]
    weights: Floats


@step
def _sum_rows(table: WordTable, rows: NDArray[np.int32], out: Floats) -> None:
    for k in range(len(out)):
        out[k] = 0
    for row in rows:
        vector, weight = table.vectors[row], table.weights[row] * np.float32(1 / UNIT)
        for k in range(len(out)):
            out[k] += weight * np.float32(vector[k])


@intrinsic  # type: ignore[untyped-decorator]
def _add_in_any_order(typing_context: Any, a: Any, b: Any) -> Any:
    """A sum that the compiler may regroup, and so vectorise."""
    return a(a, b), lambda context, builder, signature, values: builder.fadd(*values, flags=("reassoc", "contract"))


@step
def _dot(a: Floats, b: NDArray[Any]) -> np.float32:
    total = np.float32(0)
    for k in range(len(a)):
        total = _add_in_any_order(total, a[k] * np.float32(b[k]))
    return total


@kernel
def pool(bags: Bags, chosen: Ints, table: WordTable) -> Floats:
    """The unit vectors of the chosen bags; zero for an empty one."""
    out = np.empty((len(chosen), table.vectors.shape[1]), np.float32)
    for i in range(len(chosen)):
        vector = out[i]
        _sum_rows(table, bags.rows[bags.offsets[chosen[i]] : bags.offsets[chosen[i] + 1]], vector)
        scale = np.float32(1 / np.sqrt(_dot(vector, vector) + 1e-20))
        for k in range(len(vector)):
            vector[k] *= scale
    return out
