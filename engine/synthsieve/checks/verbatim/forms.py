"""Forms: reference texts that are mostly a template, which is wording that many of them share.

A record that holds only the template is no leak of any one text. So a match stays a copy unless its source is mostly
shared there and the record does not have what is particular to that source. The kernels' `copies/templates.py` weighs
those particulars.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from synthsieve.checks.overlap import places
from synthsieve.checks.verbatim.positions import distinct, normalised_spans, region_table
from synthsieve.support.columns import Flags
from synthsieve_kernels.copies.columns import UNVERIFIED, Match, Region
from synthsieve_kernels.copies.landmarks import Side
from synthsieve_kernels.copies.ranks import rank_matches
from synthsieve_kernels.copies.sharing import BLOCK, HOLDERS, Sharing
from synthsieve_kernels.copies.templates import COPY, copy_particulars, shared_sources
from synthsieve_kernels.records.values import text_keys
from synthsieve_kernels.texts import Ints, Texts, slices

_CLOSEST = 5  # fillings of a form whose particulars are weighed; a limit on cost, with no derivation
_LENGTHS = 1 << 16  # entries of the table of text lengths, which only spares hashing


class Templates(NamedTuple):
    """For each match, the first reference text that holds its template, or COPY, and how many texts hold that."""

    first_holder: Ints
    holders: Ints

    @property
    def is_copy(self) -> Flags:
        """Return whether each match is more than a template."""
        return np.asarray(self.first_holder == COPY)


class Forms:
    def __init__(self, reference: Texts, sharing: Sharing, work_limit: int) -> None:
        self._reference, self._sharing, self._work_limit = reference, sharing, work_limit

    def are_forms(self, sources: Ints) -> Flags:
        """Return whether half or more of each of these reference texts is text that many share."""
        if not len(sources) or not len(self._sharing.blocks):
            return np.zeros(len(sources), np.bool_)
        offsets = self._reference.offsets
        first, after = offsets[sources] // BLOCK, offsets[sources + 1] // BLOCK + 1
        shared = self._shared_blocks_before[after] - self._shared_blocks_before[first]
        return np.asarray(2 * shared >= after - first)

    def with_twins(self, records: Texts, regions: Ints) -> Ints:
        """Return the regions, and one more wherever a string equals a filled-in form that none of them leads to.

        If each of a filling's values is common, no seed points at it, and only its neighbours get regions.
        """
        if not len(self._sharing.blocks) or not len(self._sharing.keys):
            return regions
        known = Region(*regions.T)
        strings, sources = self._equal_texts(records, distinct(known.string))
        of_twins = np.isin(known.string, strings, kind="table")
        wanted = ~np.isin(places(strings, sources), places(known.string[of_twins], known.source[of_twins]))
        wanted[wanted] = self.are_forms(sources[wanted])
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

    def templates(self, records: Side, matches: Ints) -> Templates:
        """Return which of the matches are only a template, and which one. They are sorted by string and start."""
        if not len(self._sharing.blocks):
            return Templates(np.full(len(matches), COPY), np.zeros(len(matches), np.int64))
        match = Match(*np.ascontiguousarray(matches.T))
        # An unverified match gets an empty span, which has no template.
        ends = np.where(match.matched == UNVERIFIED, match.reference_from, match.reference_to)
        first_holder, holders = shared_sources(self._sharing.blocks, match.reference_from, ends)
        # A text that many records hold whole has no particulars.
        unsure = np.flatnonzero((first_holder != COPY) & (self._sharing.whole[match.source] == 0))
        closest = unsure[_closest_fillings(matches[unsure], first_holder[unsure])]
        if len(closest):
            first_holder[closest[self._copies_particulars(records, matches[closest])]] = COPY
        return Templates(first_holder, holders)

    def _copies_particulars(self, records: Side, matches: Ints) -> Flags:
        """Return whether each match also agrees with its source where that differs from the other holders."""
        match = Match(*np.ascontiguousarray(matches.T))
        regions = region_table(
            strings=match.string,
            spans=normalised_spans(records, match.string, match.start, match.end),
            sources=match.source,
            reference_spans=(match.reference_from, match.reference_to),
        )
        flags = copy_particulars(records.normalised, self._reference, self._sharing.blocks, regions, self._work_limit)
        return flags.astype(np.bool_)

    def _equal_texts(self, records: Texts, strings: Ints) -> tuple[Ints, Ints]:
        """Return those of the strings that have the hash of a reference text, and the numbers of those texts."""
        starts, ends = _whole(records, strings)
        strings = strings[self._is_length[(ends - starts) % _LENGTHS]]
        keys = text_keys(slices(records.data, *_whole(records, strings)))
        rows = np.searchsorted(self._sharing.keys, keys).clip(max=len(self._sharing.keys) - 1)
        found = self._sharing.keys[rows] == keys
        return strings[found], self._sharing.texts[rows[found]]

    @cached_property
    def _shared_blocks_before(self) -> Ints:
        return np.append(0, np.cumsum(self._sharing.blocks[:, HOLDERS] > 0))

    @cached_property
    def _is_length(self) -> Flags:
        """Return for each length, modulo _LENGTHS, whether some reference text has it."""
        return np.bincount(np.diff(self._reference.offsets) % _LENGTHS, minlength=_LENGTHS) > 0


def _whole(texts: Texts, numbers: Ints) -> tuple[Ints, Ints]:
    return texts.offsets[numbers], texts.offsets[numbers + 1]


def _closest_fillings(matches: Ints, templates: Ints) -> Ints:
    """Return the rows of the _CLOSEST best matches of each passage with each template.

    A filled-in form resembles all the other fillings. The one that was copied, if any, is among the closest.
    """
    # Matches are ranked within their string, so each pair of a string and a template is made a string of its own.
    match = Match(*matches.T)
    groups = places(match.string, templates)
    order = np.argsort(groups, kind="stable")
    ranks, _ = rank_matches(np.column_stack(match._replace(string=groups))[order])
    return order[ranks < _CLOSEST]
