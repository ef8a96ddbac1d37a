"""Which passages are worth the real model's time.

A lead is a window of a record with a promising neighbour in the reference. It is grown into a pair of passages, which
is shortlisted by its evidence. No passage holds a sentence that is `closed`, as those are that have been reported.

    evidence = static cosine + word agreement - CROWDING_WEIGHT * crowding

Word agreement is what the paired words earn over the root of their weight: the mean for the windows and for the
passages around them. Crowding is the cosine of the last neighbour: where a reference has much of a kind (code, lists
of numbers), a near neighbour is no surprise. It is capped, so that a passage which the reference holds many times,
nearly alike, cannot hide itself.
"""

import numpy as np
import polars as pl

from synthsieve.index.semantic.neighbours import Searcher
from synthsieve.index.semantic.store import SemanticIndex
from synthsieve.index.semantic.windows import searchable_windows
from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.semantic.passages import Pairs, grow
from synthsieve_kernels.semantic.windows import Windows, window_bags
from synthsieve_kernels.texts import Ints

# The columns of a pair of passages: sentences first:after of the batch, and those of the reference.
SENTENCE_RANGES = ("first", "after", "reference_first", "reference_after")
REACH = 3  # sentences on each side of a window that its passage may take in

# These were set by trial, for recall, false flags and speed as the paraphrase benchmark measures them.
FLOOR = 0.25  # a searcher may leave out all neighbours of a window whose best cosine is under this
_CROWDING_WEIGHT = 4
_LEAST_CROWDING, _MOST_CROWDING = 0.15, 0.5
_STANDING_OUT = 0.04  # how far above the crowding a neighbour must be for its words to be compared
_GROWTH = 0.35  # how much evidence a pair of windows may lack and still be grown
_LEAST_EARNED = 2.5  # fewer rare words in common are filler or a stock phrase


def find_leads(
    windows: Windows, closed: Flags, index: SemanticIndex, searcher: Searcher, min_evidence: float
) -> pl.DataFrame:
    """Return the pairs of windows that might grow to `min_evidence`.

    The columns are `window`, `reference_window`, `standing` (the cosine less the weighted crowding) and `agreement`.
    """
    chosen, keys = searchable_windows(windows, index.table)
    is_open = ~all_closed(closed, windows.firsts[chosen], windows.firsts[chosen + 1])
    chosen, keys = chosen[is_open], keys[is_open]

    # Windows of the same words share one query.
    _, distinct, query_of = np.unique(keys, return_index=True, return_inverse=True)
    neighbours, cosines = searcher.search(window_bags(windows), chosen[distinct])
    crowding = cosines[:, -1].clip(_LEAST_CROWDING, _MOST_CROWDING)
    promising = (cosines >= FLOOR) & (cosines >= crowding[:, None] + _STANDING_OUT)

    which, rank = np.nonzero(promising[query_of])
    query = query_of[which]
    leads = pl.DataFrame(
        {
            "window": chosen[which],
            "reference_window": index.searchable[neighbours[query, rank]],
            "standing": cosines[query, rank] - _CROWDING_WEIGHT * crowding[query],
        }
    )
    leads = leads.with_columns(_grown(leads, windows, closed, index, reach=0)["agreement"])
    return leads.filter(pl.col("standing") + pl.col("agreement") >= min_evidence - _GROWTH)


def grow_leads(leads: pl.DataFrame, windows: Windows, closed: Flags, index: SemanticIndex) -> pl.DataFrame:
    """Return the distinct pairs of passages around the leads: SENTENCE_RANGES, `evidence` and `earned`."""
    passages = _grown(leads, windows, closed, index, reach=REACH)
    evidence = leads["standing"] + (leads["agreement"] + passages["agreement"]) / 2
    passages = passages.with_columns(evidence=evidence).filter(pl.col("earned") >= _LEAST_EARNED)
    return passages.group_by(SENTENCE_RANGES).agg(pl.col("evidence", "earned").max())


def count_closed(closed: Flags, first: Ints, after: Ints) -> Ints:
    """Return how many sentences of each range are closed."""
    before = np.concatenate(([0], np.cumsum(closed)))
    counts: Ints = before[after] - before[first]
    return counts


def all_closed(closed: Flags, first: Ints, after: Ints) -> Flags:
    """Return whether every sentence of each range is closed."""
    flags: Flags = count_closed(closed, first, after) == after - first
    return flags


def _grown(leads: pl.DataFrame, windows: Windows, closed: Flags, index: SemanticIndex, *, reach: int) -> pl.DataFrame:
    """Return the columns of `Passages` for each lead, and the `agreement` of their words."""
    pairs = Pairs(record=ints(leads["window"]), reference=ints(leads["reference_window"]))
    passages = grow(windows, closed, index.windows, pairs, index.table, reach)
    return pl.DataFrame({**passages._asdict(), "agreement": passages.earned / np.sqrt(passages.weight + 1)})
