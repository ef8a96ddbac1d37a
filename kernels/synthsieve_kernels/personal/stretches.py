"""The few stretches of a text that are worth giving to the patterns for personal data.

All that the patterns find holds a run of one of these sorts: NUMBER, seven digits with little between them;
NETWORK, four dotted numbers or three colons; MAILBOX, an `@`; KEY, a long token that is more than words, or
the start of a PEM block. The caller may add LABELLED runs, where `labels.py` found a label. A stretch is such runs with
the words around them, folded a character at a time so that patterns can be written in ASCII. It is never longer than
its source.
"""

import string
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, copy64, count_ones, equal_mask, range_mask, trailing_zeros
from synthsieve_kernels.personal.labels import END, START, TEXT
from synthsieve_kernels.tables import cached_table
from synthsieve_kernels.texts import PADDING, Bytes, Ints, Texts, decode
from synthsieve_kernels.vectors import list_bits

BEFORE, AFTER = 80, 64  # visible characters kept around a run
INVISIBLE, FOREIGN = 0, 0x80  # what a character folds to, if not to one of ASCII
LEAST_DIGITS, LONG_TOKEN = 7, 20
NUMBER, NETWORK, MAILBOX, KEY, LABELLED = 1, 2, 4, 8, 16  # the sorts of run

_SORTS = 3  # the column of a run after TEXT, START and END
_LAST_FOLDED = 0x1FC00
_DATE_BYTES = 10
_UNUSUAL = 6  # so many capitals, or one digit beside a letter, tell a key from an identifier
_FLIPS = 7  # from letter to digit or to capital: so many tell a key that dots or `=` cut into short tokens
_STRIDE = 64 - LONG_TOKEN  # so that each long token shows whole in some block of 64 bytes
_DIGIT, _BETWEEN_DIGITS, _TOKEN, _WORD, _CAPITAL, _LETTER = 1, 2, 4, 8, 16, 32
_CLASSES = np.zeros(256, np.uint8)
_CLASSES[list(string.digits.encode())] |= _DIGIT
_CLASSES[list(b" -.()/")] |= _BETWEEN_DIGITS
_CLASSES[list((string.ascii_letters + string.digits + "+-/_").encode())] |= _TOKEN | _WORD
_CLASSES[list(b".:@%=")] |= _WORD
_CLASSES[list(string.ascii_uppercase.encode())] |= _CAPITAL
_CLASSES[list(string.ascii_letters.encode())] |= _LETTER


class Stretches(NamedTuple):
    """Stretch i is from text owners[i] and holds sorts[i]. The byte at texts.data[k] is from code point origins[k]."""

    texts: Texts
    owners: Ints
    sorts: Ints
    origins: NDArray[np.int32]


@cache
def symbols() -> Bytes:
    """What each code point folds to. The last entry stands for all later ones."""
    return cached_table("personal-symbols", lambda: np.array([*map(_symbol, range(_LAST_FOLDED + 1))], np.uint8))


def _symbol(point: int) -> int:
    char = chr(point)
    category, plain = unicodedata.category(char), unicodedata.normalize("NFKC", char)
    if category == "Cf" or 0xFE00 <= point <= 0xFE0F:
        return INVISIBLE
    if category == "Nd":
        return ord("0") + unicodedata.decimal(char)
    if category == "Cc":
        return ord(" " if char == "\t" else "\n")
    if char in "‐‑‒–−":
        return ord("-")
    return ord(plain) if len(plain) == 1 and plain.isascii() and category != "No" else FOREIGN


def find_stretches(texts: Texts, more_runs: Ints | None = None) -> Stretches:
    """Return the stretches around the texts' own runs, and around `more_runs`: rows of text, start, end and sorts.

    Memory that the kernels do not reach is never touched, so the arrays can have room for the worst case.
    """
    size = len(texts.data)
    # A new row starts a text, or stands over BEFORE bytes from the last. No byte is folded twice, and none grows.
    runs = np.empty((size // BEFORE + len(texts.offsets), 4), np.int64)
    runs = runs[: _find_runs(texts, symbols(), runs)]
    if more_runs is not None and len(more_runs):
        runs = np.concatenate((runs, more_runs))
        runs = runs[np.lexsort((runs[:, START], runs[:, TEXT]))]
    folded = Texts(np.empty(size, np.uint8), np.empty(len(runs) + 1, np.int64))
    out = Stretches(folded, np.empty(len(runs), np.int64), np.zeros(len(runs), np.int64), np.empty(size, np.int32))
    count = _fold(texts, symbols(), runs, out)
    end = folded.offsets[count]
    folded.data[:PADDING] = folded.data[end : end + PADDING] = 0
    folded = Texts(folded.data[: end + PADDING], folded.offsets[: count + 1])
    return Stretches(folded, out.owners[:count], out.sorts[:count], out.origins)


@inlined
def _read(data: Bytes, at: int, table: Bytes) -> tuple[int, int]:
    point, width = decode(data, at)
    return as_int(table[min(point, _LAST_FOLDED)]), width


@inlined
def _openings(data: Bytes, at: int) -> np.uint64:
    """Of the next `_STRIDE` bytes, those where a run may open."""
    digits, dashes = range_mask(data, at, 48, 10), equal_mask(data, at, 45)
    token = digits | dashes | range_mask(data, at, 65, 26) | range_mask(data, at, 97, 26)
    token |= equal_mask(data, at, 43) | equal_mask(data, at, 47) | equal_mask(data, at, 95)
    for shift in (1, 2, 4, 8, LONG_TOKEN - 16):
        token &= token >> np.uint64(shift)
    begin = dashes & equal_mask(data, at + 1, 45) & equal_mask(data, at + 2, 66)
    may_fold = range_mask(data, at, 0xC0, 0x40) & ~range_mask(data, at, 0xE4, 6)  # no Chinese character does
    found = digits | token | begin | equal_mask(data, at, 64) | may_fold
    return np.uint64(found & np.uint64((1 << _STRIDE) - 1))


@inlined
def _is_date(data: Bytes, at: int) -> bool:
    """Whether a date such as 2024-01-15 stands here, as in most lines of a log."""
    digits, dashes = range_mask(data, at, 48, 10) & np.uint64(0x7FF), equal_mask(data, at, 45) & np.uint64(0x7FF)
    year = (data[at] == ord("2") and data[at + 1] == ord("0")) or (data[at] == ord("1") and data[at + 1] == ord("9"))
    return bool(digits == 0b1101101111 and dashes == 0b0010010000 and year and data[at + 5] <= ord("1"))


@step
def _run_from(data: Bytes, begin: int, at: int, end: int, table: Bytes) -> tuple[int, int]:
    """Where the run ends, and its sorts. Its text is data[begin:end]."""
    digits = dots = token = unusual = unbroken = flips = colons = sorts = 0
    last = as_int(0)
    gap, hidden = 3, False
    while at < end:
        symbol, width = _read(data, at, table)
        kind = as_int(_CLASSES[symbol])
        if symbol == INVISIBLE:
            # It may have cut a long token short, whose start then went unnoticed.
            hidden |= at > begin and _CLASSES[data[at - 1]] & _WORD > 0
            at += width
            continue
        if digits == 0 and kind & _DIGIT and at + _DATE_BYTES <= end and _is_date(data, at):
            at, token = at + _DATE_BYTES, token + _DATE_BYTES
            continue
        if kind & _DIGIT:
            digits, gap = digits + 1, 0
            sorts |= NUMBER * (digits >= LEAST_DIGITS) | NETWORK * (dots >= 3)
            sorts |= MAILBOX * (symbol == ord("4") and data[at - 1] == ord("%") and data[at + 1] == ord("0"))
        elif kind & _BETWEEN_DIGITS and gap < 3:
            dots, gap = dots + (symbol == ord(".")), gap + 1
        elif kind & _WORD:
            digits, dots, gap, colons = 0, 0, 3, colons + (symbol == ord(":"))
            sorts |= MAILBOX * (symbol == ord("@")) | NETWORK * (colons >= 3)
            sorts |= KEY * (symbol == ord("B") and data[at - 1] == ord("-") and data[at - 2] == ord("-"))
        else:
            sorts |= KEY * (symbol == ord("~") and data[at - 1] == ord("Q"))  # as in a secret of Microsoft Entra
            break
        token = token + 1 if kind & _TOKEN else 0
        unbroken = unbroken + 1 if kind & (_DIGIT | _LETTER) and not kind & _CAPITAL else 0
        sorts |= KEY * (unbroken >= LONG_TOKEN)
        mixed = (kind | last) & (_DIGIT | _LETTER) == _DIGIT | _LETTER
        flips = (
            flips + (mixed or (kind & _CAPITAL > 0 and last & (_LETTER | _CAPITAL) == _LETTER)) if kind & _WORD else 0
        )
        sorts |= KEY * (flips >= _FLIPS)
        unusual, last = unusual + (kind & _CAPITAL > 0) + _UNUSUAL * mixed if token else 0, kind
        sorts |= KEY * ((unusual >= _UNUSUAL and token >= LONG_TOKEN) or (hidden and unusual > 0 and token >= 4))
        at += width
    return at, sorts


@kernel
def _find_runs(texts: Texts, table: Bytes, runs: Ints) -> int:
    """Fill rows of text, start, end and sorts. Runs that stand close are joined."""
    data, offsets = texts
    block = resume = offsets[0]
    count = text = 0
    while block < offsets[-1]:
        found = _openings(data, block)
        while found:
            at = block + trailing_zeros(found)
            found &= found - np.uint64(1)
            if at < resume or at >= offsets[-1] or _read(data, at, table)[0] == FOREIGN:
                continue
            while offsets[text + 1] <= at:
                text += 1
            resume, sorts = _run_from(data, offsets[text], at, offsets[text + 1], table)
            if sorts:
                if not (count and runs[count - 1, TEXT] == text and at - runs[count - 1, END] <= BEFORE):
                    runs[count, TEXT], runs[count, START], runs[count, _SORTS] = text, at, 0
                    count += 1
                runs[count - 1, END] = resume
                runs[count - 1, _SORTS] |= sorts
        block = max(block + _STRIDE, resume)
    return count


@inlined
def _margin_start(data: Bytes, at: int, limit: int, table: Bytes) -> int:
    if not range_mask(data, at - BEFORE, 0x80, 0x80) | range_mask(data, at - 64, 0x80, 0x80):
        return max(at - BEFORE, min(at, limit))
    left = BEFORE
    while left and at > limit:
        at -= 1
        if data[at] & 0xC0 != 0x80:
            left -= _read(data, at, table)[0] != INVISIBLE
    return at


@inlined
def _code_points(data: Bytes, start: int, end: int) -> int:
    count = end - start
    for at in range(start, end, 64):
        count -= count_ones(range_mask(data, at, 0x80, 0x40) << np.uint64(max(0, at + 64 - end)))
    return count


@inlined
def _unchanged(data: Bytes, at: int) -> int:
    """Return how many of the next 64 bytes fold to themselves."""
    return as_int(trailing_zeros(~range_mask(data, at, 32, 95) | equal_mask(data, at - 1, ord("\\"))))


@kernel
def _fold(texts: Texts, table: Bytes, runs: Ints, out: Stretches) -> int:
    """Fill `out`; give the number of stretches. Control characters become line ends, as does the `n` of a `\\n`."""
    data, folded = texts.data, out.texts.data
    count = at = point = 0
    to = out.texts.offsets[0] = PADDING
    for run in range(len(runs)):
        text = runs[run, TEXT]
        first = run == 0 or text != runs[run - 1, TEXT]
        if first:
            at, point = texts.offsets[text], 0
        start = _margin_start(data, runs[run, START], at, table)
        if first or start > at:
            out.owners[count] = text
            at, point, count = start, point + _code_points(data, at, start), count + 1
        left = AFTER
        while left and at < texts.offsets[text + 1]:
            in_run = max(runs[run, END] - at, 0)
            plain = min(_unchanged(data, at), in_run + left, texts.offsets[text + 1] - at)
            if plain:
                copy64(folded, to, data, at)
                list_bits(out.origins, to, point, -1)
                at, to, point, left = at + plain, to + plain, point + plain, left - max(plain - in_run, 0)
                continue
            symbol, width = _read(data, at, table)
            if symbol == FOREIGN:
                for k in range(width):
                    folded[to + k], out.origins[to + k] = data[at + k], point
                to += width
            elif symbol != INVISIBLE:
                escape = at > texts.offsets[text] and data[at - 1] == ord("\\")
                escape = escape and (symbol == ord("n") or symbol == ord("r") or symbol == ord("t"))
                folded[to], out.origins[to] = ord("\n") if escape else symbol, point
                to += 1
            left -= at >= runs[run, END] and symbol != INVISIBLE
            at, point = at + width, point + 1
        out.texts.offsets[count] = to
        out.sorts[count - 1] |= runs[run, _SORTS]
    return count
