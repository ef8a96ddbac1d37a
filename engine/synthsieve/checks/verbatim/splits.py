"""Findings of kind `split`: copies that show only when a record's turns or content parts are joined.

Joining every chat would double the scan. A run of pieces is joined only if the scan of the pieces themselves saw
the start of a copy reach a seam, or if some are too short to have shown that.
"""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from synthsieve.corpus.batch import Batch
from synthsieve.corpus.fields import generic
from synthsieve.index.store import Index
from synthsieve_kernels.copies.extend import WINDOW, find_windows
from synthsieve_kernels.copies.rule import Rule
from synthsieve_kernels.texts import Ints

_NEAR = 96  # bytes from a seam, within which a candidate is followed
_PIECE = 40.0  # bytes of a copy that one side of a seam must seem to hold
_SHORT = 48  # bytes of a piece that may give no candidate
_WHOLE_RUN = 1 << 32


def find_splits(
    batch: Batch, candidates: Ints, index: Index, rule: Rule, find_copies: Callable[[Batch], pl.DataFrame]
) -> pl.DataFrame | None:
    """A finding for each piece of a match that crosses a seam. Those of one match have the same `match`."""
    if (pieces := _pieces(batch)) is None:
        return None
    pieces = pieces.filter(_suspect(batch, pieces, candidates, index, rule).any().over("run"))
    if pieces.is_empty():
        return None
    text = pl.col("text")
    # Pieces that were cut from a stream keep their white space. Turns have lost it, where their script has any.
    cut = text.str.contains(r"^\s|\s$").any().over("run")
    spaced = pl.when(cut | text.str.contains(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}，。]$")).then(text)
    pieces = pieces.with_columns(text=batch.strings["text"].gather(pieces["string"]), run=pl.col("run").rle_id())
    pieces = pieces.with_columns(spaced=spaced.otherwise(text + " "), length=text.str.len_chars().cast(pl.Int64))
    step = pl.col("spaced").str.len_chars().cast(pl.Int64)
    pieces = pieces.with_columns(at=pl.col("run").cast(pl.Int64) * _WHOLE_RUN + (step.cum_sum() - step).over("run"))
    joined = pieces.group_by("run", maintain_order=True).agg(text=pl.col("spaced").str.join(""))
    matches = find_copies(Batch(batch.records, joined)).with_row_index("match")

    matches = matches.with_columns(pl.col("start", "end") + pl.col("string") * _WHOLE_RUN)
    first, after = (
        pieces["at"].search_sorted(matches["start"], "right"),
        pieces["at"].search_sorted(matches["end"], "left"),
    )
    matches = matches.with_columns(piece=pl.int_ranges(first - 1, after)).filter(after - first > 0).explode("piece")
    own = pieces[matches["piece"]]
    copied = pl.col("kind") == "copy"
    return (
        matches.with_columns(
            string=own["string"].cast(pl.Int64),
            start=(pl.col("start") - own["at"]).clip(0),
            end=pl.min_horizontal(pl.col("end") - own["at"], own["length"]),
            kind=pl.when(copied).then(pl.lit("split")).otherwise("kind"),
            detail=pl.when(copied)
            .then(pl.format("one of {} pieces of a copy", pl.len().over("match")))
            .otherwise("detail"),
        )
        .filter(pl.col("start") < pl.col("end"))
        .drop("piece")
    )


def only_when_joined(splits: pl.DataFrame, copies: pl.DataFrame) -> pl.DataFrame:
    """Without the matches of which some piece is a copy by itself."""
    seen = splits.join(copies.filter(kind="copy").select("string", "start", "end"), on="string")
    seen = seen.filter(pl.col("start") < pl.col("end_right"), pl.col("start_right") < pl.col("end"))
    return splits.filter(~pl.col("match").is_in(seen["match"].implode())).drop("match")


def _pieces(batch: Batch) -> pl.DataFrame | None:
    """`string` and `run` of each string that is read on from, or into, another; in order."""
    strings = batch.strings
    if len(strings) <= len(batch.records) and strings["record"].is_unique().all():
        return None
    paths = strings["field"].unique().to_list()
    streams = {path: _stream(path) for path in paths}
    numbers = {stream: number for number, stream in enumerate(sorted({"", *streams.values()}))}
    stream = strings["field"].replace_strict({path: numbers[streams[path]] for path in paths}, return_dtype=pl.Int64)
    role = pl.col("role")
    parts = pl.col("field").is_in([path for path in paths if path.count("[") > 1])
    joins = (role == "output") | ((stream > 0) & ((role == "other") | ((role == "input") & parts)))
    run = (pl.col("record").cast(pl.Int64) * len(numbers) + stream) * 4 + role.to_physical()
    pieces = strings.select(run=run, joins=joins).with_row_index("string").filter("joins")
    pieces = pieces.filter(pl.col("run").is_duplicated()).sort("run", maintain_order=True)
    return pieces if len(pieces) else None


def _stream(path: str) -> str:
    """The same for a turn's `content` and for the `text` of its parts; empty outside lists."""
    return re.sub(r"(?<=.\[\]\.)(\w+)\[\](?:\.text)?$", r"\1", generic(path)) if "[" in path else ""


def _suspect(batch: Batch, pieces: pl.DataFrame, candidates: Ints, index: Index, rule: Rule) -> pl.Expr:
    offsets, string, run = batch.normalised.offsets, pieces["string"].to_numpy(), pieces["run"].to_numpy()
    seam = run[1:] == run[:-1]
    follows, precedes = np.zeros((2, len(offsets) - 1), np.bool_)
    follows[string[1:][seam]], precedes[string[:-1][seam]] = True, True

    def at_seam(text: Ints, start: Ints, end: Ints, reach: int) -> Ints:
        near = follows[text] & (start <= offsets[text] + reach) | precedes[text] & (end >= offsets[text + 1] - reach)
        return np.flatnonzero(near)

    places = candidates >> 32
    candidates = candidates[at_seam(np.searchsorted(offsets, places, "right") - 1, places, places, _NEAR)]
    lax = rule._replace(min_match=min(_PIECE, rule.min_match / 2))
    windows = find_windows(batch.normalised, index.reference.normalised, index.sizes, candidates, lax)
    text, start, end = windows.reshape(-1, WINDOW).T[:3]
    suspect = np.zeros(len(follows), np.bool_)
    suspect[text[at_seam(text, start, end, 0)]] = True
    short = np.diff(offsets)[string] < _SHORT
    beside_short = np.append(short[1:] & seam, False) | np.append(False, short[:-1] & seam)
    return pl.lit(pl.Series(suspect[string] | short & beside_short))
