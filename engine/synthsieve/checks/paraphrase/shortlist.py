"""Which passages are worth the real model's time.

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

FLOOR = 0.25  # a searcher may leave out all neighbours of a window whose best cosine is under this
REACH = 3  # sentences on each side of a window that its passage may take in
RUNS = ("first", "after", "reference_first", "reference_after")

_CROWDING_WEIGHT = 4
_CROWDING = (0.15, 0.5)  # the least and the most
_STANDING_OUT = 0.04  # how far above the crowding a neighbour must be for its words to be compared
_GROWTH = 0.35  # how much evidence a pair of windows may lack and still be grown
_LEAST_EARNED = 2.5  # fewer rare words in common are filler or a stock phrase


def find_seeds(ours: Windows, closed: Flags, index: SemanticIndex, searcher: Searcher, least: float) -> pl.DataFrame:
    """Pairs of windows that might grow to `least` evidence: `ours`, `theirs`, `standing` and `agreement`."""
    chosen, keys = searchable_windows(ours, index.table)
    is_open = ~all_closed(closed, ours.firsts[chosen], ours.firsts[chosen + 1])
    chosen, keys = chosen[is_open], keys[is_open]
    _, distinct, copies = np.unique(keys, return_index=True, return_inverse=True)
    ids, scores = searcher.search(window_bags(ours), chosen[distinct])
    crowding = scores[:, -1:].clip(*_CROWDING)
    query, rank = np.nonzero(((scores >= FLOOR) & (scores >= crowding + _STANDING_OUT))[copies])
    found = copies[query]
    seeds = pl.DataFrame(
        {
            "ours": chosen[query],
            "theirs": index.searchable[ids[found, rank]],
            "standing": scores[found, rank] - _CROWDING_WEIGHT * crowding[found, 0],
        }
    )
    seeds = seeds.with_columns(_grown(seeds, ours, closed, index, 0)["agreement"])
    return seeds.filter(pl.col("standing") + pl.col("agreement") >= least - _GROWTH)


def grow_seeds(seeds: pl.DataFrame, ours: Windows, closed: Flags, index: SemanticIndex) -> pl.DataFrame:
    """The distinct pairs of passages around the seeds: RUNS, `evidence` and `earned`."""
    passages = _grown(seeds, ours, closed, index, REACH)
    evidence = seeds["standing"] + (seeds["agreement"] + passages["agreement"]) / 2
    passages = passages.with_columns(evidence=evidence).filter(pl.col("earned") >= _LEAST_EARNED)
    return passages.group_by(RUNS).agg(pl.col("evidence", "earned").max())


def count_closed(closed: Flags, first: Ints, after: Ints) -> Ints:
    """How many sentences of each run are closed."""
    before = np.concatenate(([0], np.cumsum(closed)))
    counts: Ints = before[after] - before[first]
    return counts


def all_closed(closed: Flags, first: Ints, after: Ints) -> Flags:
    flags: Flags = count_closed(closed, first, after) == after - first
    return flags


def _grown(seeds: pl.DataFrame, ours: Windows, closed: Flags, index: SemanticIndex, reach: int) -> pl.DataFrame:
    pairs = Pairs(ints(seeds["ours"]), ints(seeds["theirs"]))
    passages = grow(ours, closed, index.windows, pairs, index.table, reach)
    return pl.DataFrame({**passages._asdict(), "agreement": passages.earned / np.sqrt(passages.weight + 1)})
