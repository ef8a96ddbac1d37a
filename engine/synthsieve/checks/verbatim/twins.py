"""Finding the filled-in form that a string equals.

If each of a filling's values is common, no seed points at it, and only the fillings that resemble it get regions.
"""

from functools import cached_property

import numpy as np

from synthsieve.checks.overlap import places
from synthsieve.checks.verbatim.positions import distinct, region_table
from synthsieve.support.columns import Flags
from synthsieve_kernels.copies.columns import Region
from synthsieve_kernels.copies.sharing import Sharing
from synthsieve_kernels.records.values import text_keys
from synthsieve_kernels.texts import Ints, Texts, slices

_LENGTHS = 1 << 16  # entries of the table of text lengths, which only spares hashing


class Twins:
    def __init__(self, reference: Texts, sharing: Sharing, is_form: Flags) -> None:
        self._reference, self._sharing, self._is_form = reference, sharing, is_form
        self._has_fillings = bool(len(sharing.keys) and is_form.any())

    def added_to(self, records: Texts, regions: Ints) -> Ints:
        """Return the regions, and one more wherever a string equals a filled-in form that none of them leads to."""
        if not self._has_fillings:
            return regions
        known = Region(*regions.T)
        strings, sources = self._equal_texts(records, distinct(known.string))
        of_twins = np.isin(known.string, strings, kind="table")
        wanted = ~np.isin(places(strings, sources), places(known.string[of_twins], known.source[of_twins]))
        wanted &= self._is_form[sources]
        if not wanted.any():
            return regions
        strings, sources = strings[wanted], sources[wanted]
        twins = region_table(
            strings=strings,
            spans=_whole(records, strings),
            sources=sources,
            reference_spans=_whole(self._reference, sources),
        )
        return np.vstack((regions, twins))

    def _equal_texts(self, records: Texts, strings: Ints) -> tuple[Ints, Ints]:
        """Return those of the strings that have the hash of a reference text, and the numbers of those texts."""
        starts, ends = _whole(records, strings)
        strings = strings[self._is_length[(ends - starts) % _LENGTHS]]
        keys = text_keys(slices(records.data, *_whole(records, strings)))
        rows = np.searchsorted(self._sharing.keys, keys).clip(max=len(self._sharing.keys) - 1)
        found = self._sharing.keys[rows] == keys
        return strings[found], self._sharing.texts[rows[found]]

    @cached_property
    def _is_length(self) -> Flags:
        """Return for each length, modulo _LENGTHS, whether some reference text has it."""
        return np.bincount(np.diff(self._reference.offsets) % _LENGTHS, minlength=_LENGTHS) > 0


def _whole(texts: Texts, numbers: Ints) -> tuple[Ints, Ints]:
    return texts.offsets[numbers], texts.offsets[numbers + 1]
