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
HALVES = 2  # extra cells of a row; a row that differs in one column still agrees in one half

# Tuning values, with no derivation. They bound how many reference rows a record is compared with.
_SHORT_LIST = 32  # rows; those of a code with no more are always compared
_LONG_LIST = 512  # rows; those of a code with more are compared only for a record that lacks columns
_RAREST = 3  # codes of a record whose rows are compared, in between

_ALL_BUT_ONE = 0.8  # the least share of their bits that the cells keep if only one differs


class Table(NamedTuple):
    """The reference's rows as codes. The rows that hold a code are postings[firsts[code]:firsts[code + 1]]."""

    cells: Codes  # a row for each reference row, whose last HALVES stand for its even and its odd columns together
    firsts: Ints
    postings: Codes
    bits: Floats  # what agreeing on each code is worth
    kept: Floats  # kept[column, earlier] is the share of a column's bits that is news once an earlier column agrees


@step
def _surplus(table: Table, record: Codes, reference: Codes, least: float) -> float:
    """Return the surplus of two rows. If that is under `least`, any number under `least` may be returned."""
    columns, compared, agreed, plain = len(table.kept), 0, 0, 0.0
    for column in range(columns):
        compared += record[column] != EMPTY
        if record[column] >= 0 and record[column] == reference[column]:
            agreed, plain = agreed + 1, plain + table.bits[record[column]]
    cost = math.log2(len(table.cells))
    if agreed < 2 or plain - cost < least:
        return -np.inf
    if agreed == compared:
        return plain - cost
    for chosen in range(min(agreed, compared - agreed)):
        cost += math.log2((compared - chosen) / (chosen + 1))
    news = 0.0
    for column in range(columns if plain - cost >= least else 0):
        if record[column] >= 0 and record[column] == reference[column]:
            share = 1.0
            for earlier in range(column):
                if record[earlier] >= 0 and record[earlier] == reference[earlier]:
                    share = min(share, table.kept[column, earlier])
            news += share * table.bits[record[column]]
    # Where each customer has several rows, every column implies the others. A near-copy must still count.
    return max(news, _ALL_BUT_ONE * plain if agreed == compared - 1 else 0.0) - cost


@step
def _choose_lists(table: Table, record: Codes, lengths: Ints, chosen: Ints, least: float) -> int:
    """Write the codes whose rows are to be compared, and return their number.

    A row that differs in one cell is always among those rows.
    """
    columns, complete, most = len(table.kept), True, 0.0
    for column in range(columns):
        code = record[column]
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
            chosen[count], count = record[column], count + 1
    for half in range(columns, columns + HALVES):
        if record[half] >= 0:
            chosen[count], count = record[half], count + 1
    return count


@kernel
def match_rows(table: Table, cells: Codes, least: float) -> tuple[Ints, Floats]:
    """Return for each row of `cells` the first reference row of the highest surplus, and that surplus.

    The row is -1 if no surplus reaches `least`.
    """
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
