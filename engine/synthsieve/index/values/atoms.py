"""Texts and columns as atoms: the words, numbers and dates that the kernels' `records/cutting.py` finds."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import polars as pl

from synthsieve.reading.folding import fold
from synthsieve.support.columns import Flags, to_texts
from synthsieve_kernels.characters import token_classes
from synthsieve_kernels.copies.seeds import Words
from synthsieve_kernels.records.atoms import ATOM, BARE_DATE, CHARACTER, DECIMAL, WHOLE, Atom, Months
from synthsieve_kernels.records.cutting import cut_atoms
from synthsieve_kernels.texts import PADDING, Bytes, Ints, Texts, pack, slices

ALL_WORDS, NO_WORDS = np.full(1, ~np.uint64(0)), np.zeros(1, np.uint64)  # as filters of known words
LINE_FEED = ord("\n")
STRETCH = 1 << 18  # bytes that are cut at once, since a list of numbers has several atoms for each

# Folded words around a name that are no part of it.
TITLES = (
    *("mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "jr", "sr", "ii", "iii", "iv", "md", "phd", "dds", "dvm"),
    *("herr", "frau", "ing", "dipl", "univ", "mba", "sc", "eng", "mme", "mlle", "sra", "srta", "dott", "sig", "dra"),
)

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "januari februari mars april maj juni juli augusti september oktober november december",
    "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
    "січня лютого березня квітня травня червня липня серпня вересня жовтня листопада грудня",
    "ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık",
    "januari februari maret april mei juni juli agustus september oktober november desember",
)
_BETWEEN_PARTS = "st nd rd th of day de del er o 年 月 년 월"


def separated(texts: Texts, order: Ints | None = None) -> Texts:
    """Return the texts, in that order, with a line feed after each. Folded text has no other."""
    starts, ends = texts.offsets[:-1], texts.offsets[1:]
    apart = (
        slices(texts.data, starts, ends + 1) if order is None else slices(texts.data, starts[order], ends[order] + 1)
    )
    apart.data[apart.offsets[1:] - 1] = LINE_FEED
    return apart


def cut(data: Bytes, start: int, stop: int, known: Words) -> Ints:
    """Return a table of the atoms in some separated text. Of the words it has those that `known` holds."""
    return cut_atoms(data, start, stop, known, _months(), token_classes()).reshape(-1, ATOM)


def words_in(texts: Texts) -> pl.DataFrame:
    """Return the words of separated texts: the columns of `Atom`, and the number of each one's `text`."""
    tables = [atoms[Atom(*atoms.T).kind <= CHARACTER] for atoms in _stretches(texts, ALL_WORDS)]
    return _frame(tables, texts)


def numbers_in(texts: Texts, *, dates: bool, decimals: bool) -> pl.DataFrame:
    """Return the numbers of separated texts as `words_in` does, each in the reading that a person would take."""
    return _frame([_principal(atoms, dates, decimals) for atoms in _stretches(texts, NO_WORDS)], texts)


def whole_dates(plain: pl.Series) -> pl.Series:
    """Return whether each folded value is mostly a date."""
    texts = separated(to_texts(plain))
    dates = numbers_in(texts, dates=True, decimals=False).filter(pl.col("kind") >= BARE_DATE)
    covers = 3 * (dates["end"] - dates["start"]).to_numpy() >= np.diff(texts.offsets)[dates["text"]]
    return pl.int_range(len(plain), eager=True).is_in(dates["text"].filter(covers).cast(pl.Int64).implode())


def word_keys(words: pl.Series) -> Ints:
    """Return the key of each of these folded words."""
    return np.array(words_in(separated(to_texts(words)))["key"])


def _stretches(texts: Texts, known: Words) -> Iterator[Ints]:
    """Yield the atoms of a few whole texts at a time, or of some of a long one's sentences."""
    start, end = PADDING, int(texts.offsets[-1])
    while start < end:
        stop = int(texts.offsets[min(int(texts.offsets.searchsorted(start + STRETCH)), len(texts.offsets) - 1)])
        if stop - start > 2 * STRETCH:
            window = texts.data[start + STRETCH : start + 2 * STRETCH]
            gaps = np.flatnonzero((window[:-2] > ord("9")) & (window[1:-1] <= ord(".")) & (window[2:] > ord("9")))
            whole_characters = np.flatnonzero(window & 0xC0 != 0x80)
            stop = start + STRETCH + int(gaps[0] + 1 if len(gaps) else whole_characters[0])
        yield cut(texts.data, start, stop, known)
        start = stop


def _principal(atoms: Ints, dates: bool, decimals: bool) -> Ints:
    """Return the dates, if they are wanted, and the longest numbers that overlap none."""
    kind = Atom(*atoms.T).kind
    days = atoms[(kind >= BARE_DATE) & dates]
    numbers = atoms[(kind == WHOLE) | ((kind == DECIMAL) & decimals)]
    if len(days):
        number, day = Atom(*numbers.T), Atom(*days.T)
        following = np.searchsorted(np.maximum.accumulate(day.end), number.start, "right")
        numbers = numbers[np.append(day.start, np.iinfo(np.int64).max)[following] >= number.end]
    numbers = numbers[np.diff(Atom(*numbers.T).start, append=-1) != 0]  # the last at each start is the longest
    numbers = numbers[_reach_further(Atom(*numbers.T).end)]
    both = np.vstack((days, numbers))
    return both[np.argsort(Atom(*both.T).start, kind="stable")] if len(days) else numbers


def _reach_further(ends: Ints) -> Flags:
    """Return whether each span ends after all those before it."""
    return np.asarray(ends > np.maximum.accumulate(np.append(-1, ends))[:-1])


def _frame(tables: list[Ints], texts: Texts) -> pl.DataFrame:
    atom = Atom(*np.vstack((np.empty((0, ATOM), np.int64), *tables)).T)
    return pl.DataFrame(
        {
            "key": np.ascontiguousarray(atom.key),
            "start": atom.start.astype(np.uint32),
            "end": atom.end.astype(np.uint32),
            "kind": atom.kind.astype(np.uint8),
            "form": atom.form.astype(np.uint32),
            "digits": atom.digits.astype(np.uint8),
            "text": (np.searchsorted(texts.offsets, atom.start, "right") - 1).astype(np.uint32),
        }
    )


@cache
def _months() -> Months:
    """Return the months' names, and their first three or four letters where those name only one month."""
    named = [(name, number) for names in _MONTH_NAMES for number, name in enumerate(names.split(), 1)]
    months: dict[str, set[int]] = {word: {0} for word in _BETWEEN_PARTS.split()}
    for name, number in named:
        for spelling in (name, name[:3], name[:4]):
            months.setdefault(spelling, set()).add(number)
    numbers = {word: min(meant) for word, meant in months.items() if len(meant) == 1}
    texts = separated(fold(pack(numbers)))
    no_months = Months(np.zeros(2, np.int64), np.zeros(2, np.int64))
    keys = cut_atoms(texts.data, PADDING, int(texts.offsets[-1]), ALL_WORDS, no_months, token_classes())[::ATOM]
    order = np.argsort(keys)
    last = np.iinfo(np.int64).max  # the kernel's search needs an entry after all others
    return Months(np.append(keys[order], last), np.append(np.array([*numbers.values()])[order], -1))
