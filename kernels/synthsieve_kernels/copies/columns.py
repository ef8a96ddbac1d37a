"""The rows that the stages of the search hand on: candidates, regions and matches.

A table of regions or matches is a two-dimensional array of 64-bit integers. Its named tuple gives the order of the
columns. A kernel reads one row as `region_at(regions, number)`, which costs only the loads of the fields that it uses.
NumPy code takes all the columns as `Region(*regions.T)`.
"""

from typing import Generic, NamedTuple, TypeVar

from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.texts import Ints

Cell = TypeVar("Cell", int, Ints)  # one row's number, or a whole column

CANDIDATE_SHIFT = 32
REFERENCE_BITS = (1 << CANDIDATE_SHIFT) - 1

# The tries of a region. A repeat within the first can lead difflib astray, so narrower ones follow it in the table:
# a tight one without the margins, and one for each dense stretch of its trace.
FIRST_TRY, TIGHT_TRY, DENSE_TRY = range(3)

UNVERIFIED = -1  # stands in place of the symbols matched where the work limit was reached


class Candidate(NamedTuple):
    """A position in the records' normalised data, and the one in the reference's that its seeds vote for.

    It travels packed in one integer, with `at` in the upper half.
    """

    at: int
    reference_at: int


class Region(NamedTuple, Generic[Cell]):
    """A range of a string and a range of a reference text, verified together. They count bytes of normalised data."""

    string: Cell
    start: Cell
    end: Cell
    source: Cell  # the number of the reference text
    reference_start: Cell
    reference_end: Cell
    attempt: Cell  # FIRST_TRY, TIGHT_TRY or DENSE_TRY
    estimate: Cell  # about how many bytes match


class Match(NamedTuple, Generic[Cell]):
    """Two spans that meet the rule. They count code points of the original texts. The score is 2 * matched / length."""

    string: Cell
    start: Cell
    end: Cell
    source: Cell
    reference_start: Cell
    reference_end: Cell
    matched: Cell  # the normalised symbols that match, or UNVERIFIED
    length: Cell  # the normalised symbols of both spans together
    reference_from: Cell  # the reference's span again, in bytes of normalised data, to within a jamo's bytes
    reference_to: Cell


REGION_COLUMNS = len(Region._fields)
MATCH_COLUMNS = len(Match._fields)


@inlined
def pack_candidate(at: int, reference_at: int) -> int:
    return at << CANDIDATE_SHIFT | reference_at


@inlined
def unpack_candidate(packed: int) -> Candidate:
    return Candidate(at=packed >> CANDIDATE_SHIFT, reference_at=packed & REFERENCE_BITS)


@inlined
def region_at(regions: Ints, number: int) -> Region[int]:
    row = regions[number]
    return Region(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7])


@inlined
def match_at(matches: Ints, number: int) -> Match[int]:
    row = matches[number]
    return Match(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9])


@inlined
def put_row(rows: Ints, number: int, row: tuple[int, ...]) -> int:
    """Write a row of a table that is still growing, and so is a flat array. Return the next row's number."""
    for column, value in enumerate(row):
        rows[len(row) * number + column] = value
    return number + 1


@step
def longest_range(regions: Ints) -> int:
    """Return the bytes of the longest range that any region has, on either side."""
    longest = 0
    for number in range(len(regions)):
        region = region_at(regions, number)
        longest = max(longest, max(region.end - region.start, region.reference_end - region.reference_start))
    return longest
