"""Findings of kind `split`: copies that show only when a record's turns or content parts are joined.

A *chain* is two or more strings of a record that are read on from one another, and a *seam* is where two of them meet.
Joining every chat would double the scan. So a chain is joined only if a candidate seems to cross one of its seams, or
if two neighbours are too short to have given a candidate.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.overlap import overlaps_copy
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.roles import INPUT, OTHER, OUTPUT
from synthsieve.corpus.fields import generic
from synthsieve.support.columns import to_column
from synthsieve_kernels.copies.seams import NO_NEIGHBOUR, Seams, crossed_seams
from synthsieve_kernels.texts import Ints, Texts, slices

_SHORT = 40  # bytes of a string that may give no candidate; a tuning value, with no derivation
_ROLES = 4  # every role's number is under this
_NO_LIST = 0  # the number of the empty name, which sorts before that of every list
_IS_WHITE = np.isin(np.arange(256), list(b" \t\r\n"))
_UNSPACED_BYTES = 3  # of a character of Thai, Chinese or Japanese, whose first is one of these
_IS_UNSPACED_LEAD = np.isin(np.arange(256), [0xE0, *range(0xE3, 0xEA), 0xEF])


class _Chains(NamedTuple):
    """The strings of some chains in reading order, and for each a number that is the same throughout its chain."""

    strings: Ints
    chain: Ints


class _Joined(NamedTuple):
    """Chains as texts. Chain c is made of the entries firsts[c]:firsts[c + 1] of the other arrays."""

    strings: Ints
    spaced: Texts  # those strings, some with a space added
    spaces: Ints  # 1 for each that has one added
    firsts: Ints


def find_splits(
    batch: Batch, candidates: Ints, reference: Texts, copies: pl.DataFrame, find_copies: Callable[[Batch], pl.DataFrame]
) -> pl.DataFrame | None:
    """Return a finding for each string of a match that crosses a seam, or None if no joined chain has a match.

    A match is left out if one of its strings is among the `copies` already.
    """
    chains = _chains(batch)
    if len(chains.strings):
        chains = _suspect_chains(batch, chains, reference, candidates)
    if not len(chains.strings):
        return None
    joined = _join(batch.raw, chains)
    texts = to_column(Texts(joined.spaced.data, joined.spaced.offsets[joined.firsts]))
    matches = find_copies(Batch(batch.records, texts.to_frame("text")))
    if matches.is_empty():
        return None
    splits, match = _cut_at_seams(matches, joined)
    return splits.filter(~np.isin(match, match[overlaps_copy(splits, copies)]))


def _chains(batch: Batch) -> _Chains:
    """Return the batch's chains: a record's outputs, the items of a list, and the content parts of its inputs."""
    path, paths = batch.paths
    if len(paths) < 2:
        return _Chains(np.empty(0, np.int64), np.empty(0, np.int64))
    list_names, numbers = np.unique(["", *map(_list_name, paths)], return_inverse=True)
    list_number = numbers[1:][path]
    is_content_part = np.array([name.count("[") > 1 for name in paths])[path]
    record, role = (batch.strings[name].to_physical().to_numpy() for name in ("record", "role"))
    joins_in_list = (role == OTHER) | ((role == INPUT) & is_content_part)
    strings = np.flatnonzero((role == OUTPUT) | ((list_number != _NO_LIST) & joins_in_list))

    chain = (record[strings].astype(np.int64) * len(list_names) + list_number[strings]) * _ROLES + role[strings]
    order = np.argsort(chain, kind="stable")
    is_seam = np.diff(chain[order]) == 0
    order = order[np.append(is_seam, False) | np.append(False, is_seam)] if is_seam.any() else order[:0]
    return _Chains(strings[order], chain[order])


@lru_cache(maxsize=1 << 14)
def _list_name(path: str) -> str:
    """Return a name that is the same for a turn's `content` and the `text` of its parts, and empty outside lists."""
    return re.sub(r"(?<=\[\]\.)(\w+)\[\](?:\.text)?$", r"\1", generic(path)) if "[" in path else ""


def _suspect_chains(batch: Batch, chains: _Chains, reference: Texts, candidates: Ints) -> _Chains:
    """Return the chains in which a candidate seems to cross a seam, or two short strings meet."""
    strings, chain = chains
    left = np.flatnonzero(chain[1:] == chain[:-1])  # the entry before each seam
    right = left + 1
    seams = Seams(*np.full((2, len(batch.strings)), NO_NEIGHBOUR))
    seams.before[strings[right]], seams.after[strings[left]] = strings[left], strings[right]
    crossed = np.flatnonzero(crossed_seams(batch.folded, seams, reference.data, candidates)[strings])
    is_short = np.diff(batch.folded.offsets)[strings] < _SHORT
    both_short = left[is_short[left] & is_short[right]]
    is_suspect = np.isin(chain, chain[np.append(crossed, both_short)])
    return _Chains(strings[is_suspect], chain[is_suspect])


def _join(raw: Texts, chains: _Chains) -> _Joined:
    """Return the chains' strings end to end, with a space after each that needs one.

    Strings that were cut from a stream keep their own white space. Turns have lost it, where their script has any.
    """
    firsts = np.append(np.flatnonzero(np.diff(chains.chain, prepend=-1)), len(chains.chain))
    starts, ends = raw.offsets[chains.strings], raw.offsets[chains.strings + 1]
    has_white_edge = _IS_WHITE[raw.data[starts]] | _IS_WHITE[raw.data[ends - 1]]
    in_cut_chain = np.repeat(np.logical_or.reduceat(has_white_edge, firsts[:-1]), np.diff(firsts))
    ends_unspaced = _IS_UNSPACED_LEAD[raw.data[ends - _UNSPACED_BYTES]] & (ends - starts >= _UNSPACED_BYTES)
    needs_space = ~(in_cut_chain | ends_unspaced)
    spaced = slices(raw.data, starts, ends + needs_space)
    spaced.data[spaced.offsets[1:][needs_space] - 1] = ord(" ")
    return _Joined(chains.strings, spaced, needs_space.astype(np.int64), firsts)


def _cut_at_seams(matches: pl.DataFrame, joined: _Joined) -> tuple[pl.DataFrame, Ints]:
    """Return a finding for each string of each match that crosses a seam, and the row in `matches` of each finding."""
    # Positions count code points through all the chains. Entry e lies at bounds[e]:bounds[e + 1].
    bounds = np.append(0, np.cumsum(to_column(joined.spaced).str.len_chars().to_numpy(), dtype=np.int64))
    chain_starts = bounds[joined.firsts[matches["string"]]]
    starts, ends = matches["start"].to_numpy() + chain_starts, matches["end"].to_numpy() + chain_starts
    first, after = np.searchsorted(bounds, starts, "right") - 1, np.searchsorted(bounds, ends)
    counts = np.where(after - first > 1, after - first, 0)

    match = np.repeat(np.arange(len(matches)), counts)
    earlier_findings = np.cumsum(counts) - counts
    entry = first[match] + np.arange(len(match)) - earlier_findings[match]
    is_copy = pl.col("kind") == "copy"
    detail = pl.format("one of {} pieces of a copy that {}", pl.Series(counts[match]), "detail")
    splits = matches[match].with_columns(
        string=joined.strings[entry],
        start=np.maximum(starts[match] - bounds[entry], 0),
        end=np.minimum(ends[match], bounds[entry + 1] - joined.spaces[entry]) - bounds[entry],
        kind=pl.when(is_copy).then(pl.lit("split")).otherwise("kind"),
        detail=pl.when(is_copy).then(detail).otherwise("detail"),
    )
    return splits, match
