"""Where patterns match, and what becomes of spans that overlap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.privacy.personal.banks import plain
from synthsieve.support.columns import Flags, Numbers, ints, to_column
from synthsieve_kernels.texts import Bytes, Ints, Texts, slices

# text: a row of the texts searched. start, end: code points. valid: proved by its own digits or form, not by a cue.
# routine: of a sort that models invent all the time; see `placeholders.py`.
HITS = pl.Schema(
    {
        "text": pl.Int64,
        "start": pl.Int64,
        "end": pl.Int64,
        "kind": pl.String,
        "valid": pl.Boolean,
        "routine": pl.Boolean,
    }
)
NO_HITS = HITS.to_frame()
MARK = "\x01"


class Form(NamedTuple):
    """The patterns of a value and of what stands before and after it. None of them has a capturing group."""

    lead: str
    value: str
    tail: str = ""


def hits_frame(
    text: Numbers, start: Numbers, end: Numbers, kind: pl.Series, valid: Flags, routine: Flags | None = None
) -> pl.DataFrame:
    numbers = (pl.Series(column.astype(np.int64)) for column in (text, start, end))
    flags = pl.Series(valid), pl.Series(np.zeros(len(valid), bool) if routine is None else routine)
    return pl.DataFrame(dict(zip(HITS, (*numbers, kind, *flags), strict=True)))


def fenced(text: pl.Expr, pattern: str) -> pl.Expr:
    """Polars gives no offsets of matches, so each gets a `MARK` on both sides. The text must not hold one."""
    return text.str.replace_all(pattern, f"{MARK}${{0}}{MARK}")


def fenced_value(text: pl.Expr, forms: Sequence[Form], anchor: str = "") -> pl.Expr:
    """Return the texts with a `MARK` on both sides of each value.

    `anchor` is `^`, `$` or nothing. With one, a text has one value at most, and its tail is dropped to save time.
    """
    tail, groups = ("(?:{})", 2) if anchor else ("({})", 3)
    either = "(?:" + "|".join(f"({form.lead})({form.value}){tail.format(form.tail)}" for form in forms) + ")"
    parts = ["".join(f"${groups * form + part + 1}" for form in range(len(forms))) for part in range(groups)]
    pattern = anchor + either if anchor == "^" else either + anchor
    return text.str.replace_all(plain(pattern), MARK.join([*parts, ""][:3]))


def mark_positions(marked: Texts) -> tuple[Ints, Ints]:
    """Return the text of each `MARK`, and how many bytes stand before it there, other marks aside."""
    marks = np.flatnonzero(marked.data == ord(MARK))
    text = np.searchsorted(marked.offsets, marks, "right") - 1
    earlier_marks = np.arange(len(text)) - np.searchsorted(text, text)
    return text, marks - marked.offsets[text] - earlier_marks


class Pieces(NamedTuple):
    """Piece i is data[starts[i]:ends[i]]."""

    data: Bytes
    starts: Ints
    ends: Ints

    @staticmethod
    def of(texts: Texts, rows: Ints) -> "Pieces":
        return Pieces(texts.data, texts.offsets[rows], texts.offsets[rows + 1])


def joined(first: Pieces, second: Pieces) -> pl.Series:
    """Return each first piece with its second. In Polars that would take three calls, each as slow as all this."""
    shift = len(first.data)
    starts = np.stack((first.starts, second.starts + shift), axis=1).ravel()
    ends = np.stack((first.ends, second.ends + shift), axis=1).ravel()
    data, offsets = slices(np.concatenate((first.data, second.data)), starts, ends)
    return to_column(Texts(data, offsets[::2].copy()))


def whole_characters(data: Bytes, positions: Ints) -> Ints:
    """Return the positions, each moved on to where a character starts."""
    for _ in range(3):
        positions = positions + (data[positions] & 0xC0 == 0x80)
    return positions


def pattern_hits(texts: pl.Series, kind: str, pattern: str) -> pl.DataFrame:
    """Of a pattern that is matched against the texts as they are."""
    if not len(rows := ints(texts.str.contains(pattern).arg_true())):
        return NO_HITS
    marked = fenced(pl.first().str.replace_all(MARK, "\x02", literal=True), pattern)
    pieces = texts.gather(rows).to_frame().select(marked.str.split(MARK)).to_series()
    counts, sizes = ints(pieces.list.len()), ints(pieces.explode().str.len_chars())
    ends, firsts = np.cumsum(sizes), np.cumsum(counts) - counts
    ends -= np.repeat(ends[firsts] - sizes[firsts], counts)
    found = np.flatnonzero((np.arange(len(sizes)) - np.repeat(firsts, counts)) % 2 * sizes)
    kinds = pl.repeat(kind, len(found), eager=True)
    return hits_frame(
        np.repeat(rows, counts)[found], (ends - sizes)[found], ends[found], kinds, np.ones(len(found), bool)
    )


def without_logins(hits: pl.DataFrame) -> pl.DataFrame:
    """Return the hits less the e-mail addresses that start within a password and run on into its host."""
    is_password = (hits["kind"] == "password").to_numpy()
    if not is_password.any():
        return hits
    start, end = (ints(hits[name]) + (ints(hits["text"]) << 32) for name in ("start", "end"))
    order = np.argsort(start[is_password])
    before = np.searchsorted(start[is_password][order], start, "right")
    password_end = np.append(0, end[is_password][order])[before]
    return hits.filter(~((hits["kind"] == "email").to_numpy() & (start < password_end) & (password_end < end)))


def apart(hits: pl.DataFrame, kinds: tuple[str, ...]) -> pl.DataFrame:
    """Hits that overlap become one, of the kind of the longest, and routine only if all are. They come in order."""
    if len(hits) < 2:
        return hits
    text, start, end, valid = (hits[name].to_numpy() for name in ("text", "start", "end", "valid"))
    start, end = start + (text << 32), end + (text << 32)
    order = np.argsort(start, kind="stable")
    opens = np.append(True, start[order][1:] >= np.maximum.accumulate(end[order])[:-1])
    if opens.all():
        return hits[order]
    firsts, rank = np.flatnonzero(opens), hits["kind"].cast(pl.Enum(kinds)).to_physical().to_numpy()
    best = order[np.lexsort((rank[order], ~valid[order], (start - end)[order], np.cumsum(opens)))[firsts]]
    start, end = start[order][firsts], np.maximum.reduceat(end[order], firsts)
    routine = np.logical_and.reduceat(hits["routine"].to_numpy()[order], firsts)
    return hits_frame(text[best], start % (1 << 32), end % (1 << 32), hits["kind"][best], valid[best], routine)
