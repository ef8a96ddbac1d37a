"""What the model reads of a record: its text without long frames, which would make all their records alike.

A short frame stays. It may be a stock phrase such as `what is the capital of`, which carries meaning.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.duplicates.frames import Frames
from synthsieve.checks.duplicates.store import Store, sizes_of
from synthsieve.corpus.generated import joined_texts
from synthsieve.support.columns import Flags, to_column, to_texts
from synthsieve_kernels.bleu.places import token_places
from synthsieve_kernels.bleu.spans import Spans
from synthsieve_kernels.duplicates.shingles import Numbers, shingle_sets
from synthsieve_kernels.texts import Ints, Texts, slices

_LONG_FRAME = 16  # shingles in a row, which is 20 words
_FRINGE = 1 / 4  # of a frame's usual votes: what has fewer at its ends is a common way to go on, and not the frame


class Wording(NamedTuple):
    """`settings` tells apart records with different media or frames. Without a frame it is the record's `media`."""

    texts: Texts
    settings: Numbers


def wording_of(records: Ints, store: Store, frames: Frames, ngram: int) -> Wording:
    texts, settings = store.texts(records), store.media[records]
    framed = np.flatnonzero(sizes_of(store.sets, records) - sizes_of(frames.own, records) >= _LONG_FRAME)
    if not len(framed):
        return Wording(texts, settings)
    words, owners = _words(store.texts(records[framed]))
    # One shingle begins at each word. Those that run into the next string or text are in no frame.
    last = np.minimum(np.arange(len(owners)) + ngram - 1, np.searchsorted(owners, owners, "right") - 1)
    windows = words._replace(ends=words.ends[last])
    shingles = shingle_sets(windows, np.arange(len(owners) + 1), ngram).members ^ settings[framed][owners]
    opens = _in_long_frame(frames.votes(shingles), owners)
    in_frame = np.logical_or.reduce([np.roll(opens, back) & (np.roll(owners, back) == owners) for back in range(ngram)])

    lowest = np.full(len(framed), np.iinfo(np.uint32).max, np.uint32)  # a MinHash of the frame, with one value
    np.minimum.at(lowest, owners[opens], shingles[opens])
    settings[framed] ^= ~lowest
    follows = np.append(False, ~in_frame[:-1] & (owners[:-1] == owners[1:])) & ~in_frame
    firsts, lasts = np.flatnonzero(~in_frame & ~follows), np.flatnonzero(~in_frame & ~np.append(follows[1:], False))
    stretches = Spans(words.data, words.starts[firsts], words.ends[lasts])
    left = joined_texts(stretches, np.arange(len(firsts)), owners[firsts], len(framed))
    return Wording(to_texts(to_column(texts).scatter(framed, to_column(slices(*left)))), settings)


def _words(texts: Texts) -> tuple[Spans, Ints]:
    """Return the words, as shingles count them, and the number of each one's text."""
    (data, starts, ends), text, worth = token_places(texts)
    stands_alone = (worth > 0) & (worth < 1)  # a character of a script without spaces
    goes_on = (starts[1:] == ends[:-1]) & (text[1:] == text[:-1]) & ~stands_alone[1:] & ~stands_alone[:-1]
    is_first, is_last = np.append(True, ~goes_on), np.append(~goes_on, True)
    return Spans(data, starts[is_first], ends[is_last]), text[is_first]


def _in_long_frame(votes: np.ndarray, owners: Ints) -> Flags:
    """Return which shingles stand in a long run of frame, its fringes aside."""
    runs = pl.DataFrame({"votes": votes, "run": np.cumsum(votes == 0) + owners}).with_row_index("place")
    place = pl.col("place")
    is_usual = pl.col("votes") >= _FRINGE * pl.col("votes").median()
    bounds = (
        runs.filter(pl.col("votes") > 0)
        .group_by("run")
        .agg(first=place.filter(is_usual).min(), last=place.filter(is_usual).max())
        .filter(pl.col("last") - pl.col("first") + 1 >= _LONG_FRAME)
    )
    edges = np.zeros(len(votes) + 1, np.int64)
    edges[bounds["first"].to_numpy()] += 1
    edges[bounds["last"].to_numpy() + 1] -= 1
    return np.asarray(edges.cumsum()[:-1] > 0)
