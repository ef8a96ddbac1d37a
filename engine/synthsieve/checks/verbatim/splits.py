"""Findings of kind `split`: copies that show only when a record's turns or content parts are joined.

Joining every chat would double the scan. A run of pieces is joined only if a candidate seems to cross one of its
seams, or if two neighbours are too short to have given a candidate.
"""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import polars as pl

from synthsieve.checks.verbatim.judge import overlaps_copy
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.roles import INPUT, OTHER, OUTPUT
from synthsieve.corpus.fields import generic
from synthsieve.support.columns import to_column
from synthsieve_kernels.copies.seams import Seams, crossed_seams
from synthsieve_kernels.texts import Ints, Texts, slices

_SHORT = 40  # bytes of a piece that may give no candidate
_WHITE = np.isin(np.arange(256), list(b" \t\r\n"))
_UNSPACED_LEADS = np.isin(np.arange(256), [0xE0, *range(0xE3, 0xEA), 0xEF])  # Thai, Chinese, Japanese


def find_splits(
    batch: Batch, candidates: Ints, reference: Texts, copies: pl.DataFrame, find_copies: Callable[[Batch], pl.DataFrame]
) -> pl.DataFrame | None:
    """A finding for each piece of a match that crosses a seam, unless one of them is among the `copies` already."""
    string, run = _pieces(batch)
    if len(string):
        suspect = np.isin(run, run[_suspect(batch, string, run, reference, candidates)])
        string, run = string[suspect], run[suspect]
    if not len(string):
        return None
    firsts = np.append(np.flatnonzero(np.diff(run, prepend=-1)), len(run))
    pieces, spaced = _spaced(batch.raw, string, firsts)
    joined = to_column(Texts(pieces.data, pieces.offsets[firsts])).to_frame("text")
    if (matches := find_copies(Batch(batch.records, joined))).is_empty():
        return None

    at = np.append(0, np.cumsum(to_column(pieces).str.len_chars().to_numpy(), dtype=np.int64))
    start, end = (matches[side].to_numpy() + at[firsts[matches["string"]]] for side in ("start", "end"))
    first, after = np.searchsorted(at, start, "right") - 1, np.searchsorted(at, end)
    count = (after - first) * (after - first > 1)
    match = np.repeat(np.arange(len(matches)), count)
    piece = np.arange(len(match)) - (np.cumsum(count) - count - first)[match]
    copied = pl.col("kind") == "copy"
    splits = matches[match].with_columns(
        string=string[piece],
        start=np.maximum(start[match] - at[piece], 0),
        end=np.minimum(end[match], at[piece + 1] - spaced[piece]) - at[piece],
        kind=pl.when(copied).then(pl.lit("split")).otherwise("kind"),
        detail=pl.when(copied)
        .then(pl.format("one of {} pieces of a copy", pl.Series(count[match])))
        .otherwise("detail"),
    )
    return splits.filter(~np.isin(match, match[overlaps_copy(splits, copies)]))


def _pieces(batch: Batch) -> tuple[Ints, Ints]:
    """The strings that are read on from one another, in order, and the number of the run that each is in.

    Those are a record's outputs, the items of a list, and the content parts of what it was asked.
    """
    path, paths = batch.paths
    if len(paths) < 2:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    names, stream = np.unique(["", *map(_stream, paths)], return_inverse=True)
    stream, parts = stream[1:][path], np.array([name.count("[") > 1 for name in paths])[path]
    record, role = (batch.strings[name].to_physical().to_numpy() for name in ("record", "role"))
    string = np.flatnonzero((role == OUTPUT) | (stream > 0) & ((role == OTHER) | (role == INPUT) & parts))
    run = (record[string].astype(np.int64) * len(names) + stream[string]) * 4 + role[string]
    order = np.argsort(run, kind="stable")
    seam = np.diff(run[order]) == 0
    order = order[np.append(seam, False) | np.append(False, seam)] if seam.any() else order[:0]
    return string[order], run[order]


@lru_cache(maxsize=1 << 14)
def _stream(path: str) -> str:
    """The same for a turn's `content` and for the `text` of its parts; empty outside lists."""
    return re.sub(r"(?<=\[\]\.)(\w+)\[\](?:\.text)?$", r"\1", generic(path)) if "[" in path else ""


def _suspect(batch: Batch, string: Ints, run: Ints, reference: Texts, candidates: Ints) -> Ints:
    """Rows of `string`."""
    texts, seam = batch.normalised, np.flatnonzero(run[1:] == run[:-1])
    seams = Seams(*np.full((2, len(batch.strings)), -1))
    seams.before[string[seam + 1]], seams.after[string[seam]] = string[seam], string[seam + 1]
    crossed = crossed_seams(texts, seams, reference.data, candidates)[string]
    short = np.diff(texts.offsets)[string] < _SHORT
    return np.append(np.flatnonzero(crossed), seam[short[seam] & short[seam + 1]])


def _spaced(raw: Texts, string: Ints, firsts: Ints) -> tuple[Texts, Ints]:
    """The pieces, and whether each has been given a space.

    Pieces that were cut from a stream keep their own white space. Turns have lost it, where their script has any.
    """
    starts, ends = raw.offsets[string], raw.offsets[string + 1]
    cut = np.logical_or.reduceat(_WHITE[raw.data[starts]] | _WHITE[raw.data[ends - 1]], firsts[:-1])
    unspaced = _UNSPACED_LEADS[raw.data[ends - 3]] & (ends - starts >= 3)
    spaced = ~(np.repeat(cut, np.diff(firsts)) | unspaced)
    pieces = slices(raw.data, starts, ends + spaced)
    pieces.data[pieces.offsets[1:][spaced] - 1] = ord(" ")
    return pieces, spaced.astype(np.int64)
