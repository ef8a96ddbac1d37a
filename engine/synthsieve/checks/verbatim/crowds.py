"""Passages that resemble a crowd of reference texts, as a filled-in form resembles every other filling.

Only the closest few are verified. If one of them matches, the record cannot pass, and the rest could only say the
same. If none does, the rest are verified too. A passage of a longer text is no form, and never waits.

A region's further tries follow its first try in the table. Together they are a *family*, which is never split.
"""

from collections.abc import Callable

import numpy as np

from synthsieve.support.columns import Flags
from synthsieve_kernels.copies.columns import FIRST_TRY, Region
from synthsieve_kernels.texts import Bytes, Ints, Texts

_PASSAGE_BITS = 6  # regions that start and end within the same 64 bytes are about one passage; this only affects cost

Verify = Callable[[Ints], tuple[Ints, Bytes]]


def closest_first(
    regions: Ints, records: Texts, sizes: Ints, is_stored: Flags, is_form: Flags, few: int, verify: Verify
) -> Ints:
    """Return the matches of the regions that need verifying.

    `verify` returns the matches of some regions, and a 1 for each of them that gave any.
    """
    region = Region(*regions.T)
    members = _crowded_forms(region, sizes, is_form, few)
    if len(members) <= few:
        matches, _ = verify(regions)
        return matches
    members, crowd, rank = _in_crowds(region, members, records, is_stored)
    family = np.cumsum(region.attempt == FIRST_TRY) - 1
    waits = rank >= few

    goes_first = ~_among(family, family[members[waits]])
    matches, fruitful = verify(regions[goes_first])

    has_matched = _among(family[members], family[goes_first][fruitful == 1])
    unanswered = members[waits & ~_among(crowd, crowd[has_matched])]
    if not len(unanswered):
        return matches
    later_matches, _ = verify(regions[_among(family, family[unanswered])])
    return np.concatenate((matches, later_matches))


def _crowded_forms(region: Region[Ints], sizes: Ints, is_form: Flags, few: int) -> Ints:
    """Return the rows of the first tries that cover half of a form or more, in strings that have over `few` of them."""
    rows = np.flatnonzero((region.attempt == FIRST_TRY) & is_form[region.source])
    strings = region.string[rows]
    is_crowded = np.bincount(strings)[strings] > few
    covers_half = 2 * (region.reference_end[rows] - region.reference_start[rows]) >= sizes[region.source[rows]]
    return np.asarray(rows[is_crowded & covers_half])


def _in_crowds(region: Region[Ints], rows: Ints, records: Texts, is_stored: Flags) -> tuple[Ints, Ints, Ints]:
    """Return the rows grouped by passage, each one's crowd, and its rank there, from 0 for the closest.

    The reference's readings make crowds of their own, or a text would take two of the few places.
    """
    strings, stored = region.string[rows], is_stored[region.source[rows]]
    starts = (region.start[rows] - records.offsets[strings]) >> _PASSAGE_BITS
    ends = (region.end[rows] - records.offsets[strings]) >> _PASSAGE_BITS
    order = np.lexsort((-region.estimate[rows], stored, strings, starts, ends))
    passages = np.stack((stored, strings, starts, ends))[:, order]
    opens_crowd = np.diff(passages, prepend=-1).any(axis=0)
    crowd = np.cumsum(opens_crowd) - 1
    rank = np.arange(len(rows)) - np.flatnonzero(opens_crowd)[crowd]
    return rows[order], crowd, rank


def _among(numbers: Ints, chosen: Ints) -> Flags:
    return np.isin(numbers, chosen, kind="table")
