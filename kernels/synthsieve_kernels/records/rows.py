"""The reference row that a table row agrees with most, and by how much that exceeds chance.

A cell is a *code*, which stands for one value of one column. Agreeing on it is worth its rarity in bits, less
what an earlier agreeing column already implies, as a postcode implies its town. From the sum go the bits that it
takes to say which row, and which of the columns, agreed. What is left is the *surplus*: a fresh row reaches a
surplus of s with a chance of about 2^-s.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.texts import Ints

Codes = NDArray[np.int32]
Floats = NDArray[np.float64]

EMPTY, UNKNOWN = -1, -2  # in place of a code: no value, and one that the reference lacks
HALVES = 2

_SHORT_LIST, _LONG_LIST = 32, 512
_RAREST = 3
_ALL_BUT_ONE = 0.8  # the least share of their bits that the cells keep if only one differs


class Table(NamedTuple):
    """cells: a row of codes for each reference row. Its last HALVES stand for its even and its odd columns together.

    The rows that hold a code are postings[firsts[code]:firsts[code + 1]], and it is worth bits[code].
    kept[column, earlier]: the share of a column's bits that is news once an earlier column agrees.
    """

    cells: Codes
    firsts: Ints
    postings: Codes
    bits: Floats
    kept: Floats


@step
def _surplus(table: Table, ours: Codes, theirs: Codes, least: float) -> float:
    """Any number under `least` where it is under that."""
    columns, compared, agreed, plain = len(table.kept), 0, 0, 0.0
    for column in range(columns):
        compared += ours[column] != EMPTY
        if ours[column] >= 0 and ours[column] == theirs[column]:
            agreed, plain = agreed + 1, plain + table.bits[ours[column]]
    cost = math.log2(len(table.cells))
    if agreed < 2 or plain - cost < least:
        return -np.inf
    if agreed == compared:
        return plain - cost
    for chosen in range(min(agreed, compared - agreed)):
        cost += math.log2((compared - chosen) / (chosen + 1))
    news = 0.0
    for column in range(columns if plain - cost >= least else 0):
        if ours[column] >= 0 and ours[column] == theirs[column]:
            share = 1.0
            for earlier in range(column):
                if ours[earlier] >= 0 and ours[earlier] == theirs[earlier]:
                    share = min(share, table.kept[column, earlier])
            news += share * table.bits[ours[column]]
    # Where each customer has several rows, every column implies the others. A near-copy must still count.
    return max(news, _ALL_BUT_ONE * plain if agreed == compared - 1 else 0.0) - cost


@step
def _choose_lists(table: Table, ours: Codes, lengths: Ints, chosen: Ints, least: float) -> int:
    """Write the codes whose rows are to be compared. A row that differs in one cell is always among them."""
    columns, complete, most = len(table.kept), True, 0.0
    for column in range(columns):
        code = ours[column]
        complete &= code != EMPTY
        most += table.bits[code] if code >= 0 else 0.0
        lengths[column] = table.firsts[code + 1] - table.firsts[code] if code >= 0 else 0 if code == UNKNOWN else -1
    if most - math.log2(len(table.cells)) < least:
        return 0
    count = 0
    for column in range(columns):
        rank = 0
        for other in range(columns if lengths[column] > _SHORT_LIST else 0):
            rank += 0 <= lengths[other] < lengths[column] + (other < column)
        if lengths[column] > 0 and rank < (_RAREST if lengths[column] <= _LONG_LIST else 0 if complete else 2):
            chosen[count], count = ours[column], count + 1
    for half in range(columns, columns + HALVES):
        if ours[half] >= 0:
            chosen[count], count = ours[half], count + 1
    return count


@kernel
def match_rows(table: Table, cells: Codes, least: float) -> tuple[Ints, Floats]:
    """For each row of `cells`, the first reference row of the highest surplus, and that. -1 if it is under `least`."""
    rows, surpluses = np.empty(len(cells), np.int64), np.empty(len(cells), np.float64)
    # Each column and each half is chosen once at most.
    lengths, chosen = np.empty(cells.shape[1], np.int64), np.empty(cells.shape[1], np.int64)
    for row in range(len(cells)):
        best, highest = -1, least
        for turn in range(_choose_lists(table, cells[row], lengths, chosen, least)):
            for posting in range(table.firsts[chosen[turn]], table.firsts[chosen[turn] + 1]):
                other = table.postings[posting]
                surplus = _surplus(table, cells[row], table.cells[other], highest)
                if surplus > highest or (surplus == highest and (best < 0 or other < best)):
                    best, highest = other, surplus
        rows[row], surpluses[row] = best, highest
    return rows, surpluses
