"""What the three ways of splitting a gap have in common."""

from typing import NamedTuple

from synthsieve_kernels.jit import inlined
from synthsieve_kernels.texts import Ints

# A list of blocks is a flat array with this many numbers to a block: i, j, length, and one that its user defines.
ROW = 4
EXTRA = 3  # the column of that last one


class Gap(NamedTuple):
    """text[i:i_end] against text[j:j_end], where no match is longer than `longest`."""

    i: int
    i_end: int
    j: int
    j_end: int
    longest: int


@inlined
def put(blocks: Ints, row: int, i: int, j: int, length: int) -> None:
    blocks[ROW * row] = i
    blocks[ROW * row + 1] = j
    blocks[ROW * row + 2] = length


@inlined
def get(blocks: Ints, row: int) -> tuple[int, int, int]:
    return blocks[ROW * row], blocks[ROW * row + 1], blocks[ROW * row + 2]
