"""The names, dates and codes inside a reference's longer texts, as cells of their own.

Capitalised words are taken for a name if they are on lists of names or are rare. That counts beside a date or a code of
the same record. To count alone, a name or a short number needs a label that *vouches* for it, such as `Patient:`.
A labelled number or birth date also vouches for the names beside it.
"""

import numpy as np
import polars as pl

from synthsieve.index.kinds import DATE, KIND, LEAST_DIGITS, NAME, NUMBER, SHORT_NUMBER
from synthsieve.index.prose import prose_of
from synthsieve.index.reference import Reference, Segment, some_texts
from synthsieve.index.shapes import is_trite_number
from synthsieve.index.values import labels
from synthsieve.index.values.atoms import TITLES, numbers_in, separated
from synthsieve.privacy.people import known_names
from synthsieve.reading.folding import fold, folding
from synthsieve.reading.rarity import ordinary_bits
from synthsieve.support.columns import ints, spans_as_column, to_column, to_texts
from synthsieve_kernels.copies.landmarks import Side, find_landmarks, original_spans
from synthsieve_kernels.records.atoms import BARE_DATE, WHOLE

_FIRST_YEAR = 1900  # an earlier date is about nobody who lives
_NEAR = 1000  # characters between a name and a date or code that it may belong to
_IN_HEADING = 100  # the same, within which a labelled one vouches for the name

# The bits from which a word is a name by itself, and from which it is one beside another. `John` has a little over 11.
_LISTED_BITS, _LISTED_BESIDE_BITS = 11.0, 7.5
_UNLISTED_BITS, _UNLISTED_BESIDE_BITS = 20.0, 14.0
_MARK = "\ufffe"  # no character, so it can stand around matches

# Latin, Greek and Cyrillic. Unicode's whole classes would make the search several times as slow.
_LETTER = "[A-Za-zÀ-ÖØ-öø-ɏ\u0300-\u04ff\u1e00-\u1eff]"
_CAPITALISED = rf"[\p{{Lu}}&&{_LETTER}]{_LETTER}*(?:['’-]{_LETTER}+)*"
_NAME = rf"{_CAPITALISED}(?:[.,]? (?:(?:van|von|de|der|la|da|di|bin|al) )*{_CAPITALISED}){{0,4}}"
_FULL_NAME = _NAME.replace("{0,4}", "{1,4}")
_HAN_NAME = "[\u4e00-\u9fff]{2,3}"
_THIRD_PERSON = r"(?-u:\b)(?i:its|his|her|their|whose) "
_LEADING_LABELS = rf"^(?:{_THIRD_PERSON})?(?:{labels.BEFORE_NAME})+|^(?:{labels.BEFORE_HAN_NAME})"
_TRAILING_LABEL = rf"(?:{labels.AFTER_NAME}|{labels.AFTER_HAN_NAME})$"
_LABELLED = {
    labels.BEFORE_NAME: rf"(?:{_THIRD_PERSON})?(?:{labels.BEFORE_NAME})+{_NAME}",
    labels.AFTER_NAME: rf"{_FULL_NAME}(?:{labels.AFTER_NAME})",
    labels.BEFORE_HAN_NAME: rf"(?:{labels.BEFORE_HAN_NAME}){_HAN_NAME}",
    labels.AFTER_HAN_NAME: rf"{_HAN_NAME}(?:{labels.AFTER_HAN_NAME})",
}


def values_in_prose(reference: Reference, segment: Segment) -> pl.DataFrame:
    """Return `record`, `field`, `path`, `start`, `end`, `plain`, `kind` and `vouched` of each, in the text's order."""
    prose = prose_of(segment)
    numbers = _numbers(reference, segment.first_text, len(prose))
    found = pl.concat((numbers, _names(prose, numbers)), how="diagonal").sort("text", "start")
    shift = reference.read_from[segment.first_text + ints(found["text"])]
    of_texts = prose.select("record", "field", "path", "first")[found["text"]]
    found = found.drop("text").with_columns(pl.col("start", "end") + pl.Series(shift)).hstack(of_texts).filter("first")
    vouched = pl.col("vouched").any().over("record", "plain")
    return found.with_columns(vouched).unique(("record", "plain"), keep="first", maintain_order=True).drop("first")


def _numbers(reference: Reference, first: int, count: int) -> pl.DataFrame:
    """Return the dates and the longer numbers of these texts."""
    raw, plain = (some_texts(texts, first, first + count) for texts in (reference.raw, reference.normalised))
    apart = separated(plain)
    is_date, year = pl.col("kind") >= BARE_DATE, pl.col("form")
    atoms = numbers_in(apart, dates=True, decimals=True).filter(
        (is_date & ((year >= _FIRST_YEAR) | (year < 100)))
        | ((pl.col("kind") == WHOLE) & (pl.col("digits") >= LEAST_DIGITS))
    )
    texts, starts, ends = (ints(atoms[name]) for name in ("text", "start", "end"))
    starts -= apart.data[starts - 1] == ord("+")
    before = spans_as_column(apart.data, np.maximum(starts - labels.CONTEXT, apart.offsets[texts]), starts)
    found = atoms.with_columns(plain=spans_as_column(apart.data, starts, ends), vouched=labels.are_labelled(before))
    side = Side(raw, plain, find_landmarks(raw, plain, np.unique(texts), folding()))
    starts, ends = original_spans(side, folding(), starts - texts, ends - texts)  # less the line feeds
    is_code = ~is_trite_number(pl.col("plain")) & (pl.col("vouched") | (pl.col("digits") >= SHORT_NUMBER))
    return (
        found.with_columns(start=starts, end=ends)
        .filter(is_date | is_code)
        .select(
            pl.col("text").cast(pl.Int64),
            "start",
            "end",
            "plain",
            kind=pl.when(is_date).then(pl.lit(DATE, KIND)).otherwise(pl.lit(NUMBER, KIND)),
            vouched="vouched",
        )
    )


def _names(prose: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """Return the names that have a label, and those that stand near one of the numbers."""
    match, texts = pl.col("match"), prose["text"]
    labelled = pl.concat(
        _matches(texts, texts.str.contains(label).arg_true(), pattern) for label, pattern in _LABELLED.items()
    )
    labelled = labelled.with_columns(match.str.replace(_TRAILING_LABEL, ""))
    # In a record that asks a question, "his name is" gives the answer to a quiz, and is about no private person.
    asks = prose.select(pl.col("text").str.ends_with("?").any().over("record")).to_series()
    is_answer = asks.gather(labelled["text"]) & labelled["match"].str.contains(f"^{_THIRD_PERSON}(?i:name) ")
    labelled = labelled.with_columns(vouched=~is_answer)
    others = _matches(texts, numbers["text"].unique().sort(), _FULL_NAME)
    others = others.filter(_are_near(others, numbers, _NEAR))
    others = others.with_columns(vouched=_are_near(others, numbers.filter("vouched"), _IN_HEADING))

    name = match.str.replace(_LEADING_LABELS, "")
    found = pl.concat((labelled, others))
    found = found.with_columns(name, end=pl.col("start") + match.str.len_chars())
    found = found.with_columns(
        start=pl.col("end") - match.str.len_chars(), plain=to_column(fold(to_texts(found["match"])))
    )
    found = found.with_columns(plain=_name_words(found["plain"]), kind=pl.lit(NAME, KIND)).drop("match")
    is_full = pl.col("plain").str.contains(r" |\p{Han}")
    return found.filter(is_full | (pl.col("vouched") & (pl.col("plain") != "")))


def _are_near(names: pl.DataFrame, numbers: pl.DataFrame, reach: int) -> pl.Series:
    """Return whether one of the numbers starts within so many characters of each name."""
    places = numbers.select("text", "start", near=True).sort("text", "start")
    nearest = names.join_asof(
        places, on="start", by="text", strategy="nearest", tolerance=reach, check_sortedness=False
    )
    return nearest["near"].fill_null(False)


def _matches(texts: pl.Series, chosen: pl.Series, pattern: str) -> pl.DataFrame:
    """Return `text`, `start` and `match` of each match in the chosen texts. The offsets come from splitting them."""
    marked = (
        texts.gather(chosen).str.replace_all(_MARK, " ", literal=True).str.replace_all(pattern, f"{_MARK}${{0}}{_MARK}")
    )
    pieces = marked.str.split(_MARK).to_frame("match").with_row_index("text").explode("match")
    length = pl.col("match").str.len_chars().cast(pl.Int64)
    pieces = pieces.with_columns(pl.col("text").cast(pl.Int64), start=(length.cum_sum() - length).over("text"))
    return pieces.filter(pl.int_range(pl.len()).over("text") % 2 == 1).with_columns(
        text=pl.lit(chosen.cast(pl.Int64)).gather(pl.col("text"))
    )


def _name_words(plain: pl.Series) -> pl.Series:
    """Return each without the words that are no names. A Chinese name stays whole if it starts with a surname."""
    if plain.is_empty():
        return plain
    given, family = known_names()
    word, distinct = pl.col("word"), plain.unique().to_frame("plain")
    words = distinct.with_columns(word=pl.col("plain").str.extract_all(r"\p{L}{2,}")).explode("word").drop_nulls()
    words = words.with_columns(bits=ordinary_bits(words["word"]), listed=word.is_in(given) | word.is_in(family))
    bits, listed = pl.col("bits"), pl.col("listed")
    words = words.filter(listed | ~pl.lit(labels.are_labelled(words["word"])), ~word.is_in(TITLES))
    words = words.with_columns(
        is_sure=bits >= pl.when(listed).then(_LISTED_BITS).otherwise(_UNLISTED_BITS),
        may_be=bits >= pl.when(listed).then(_LISTED_BESIDE_BITS).otherwise(_UNLISTED_BESIDE_BITS),
    )
    is_sure, may_be = pl.col("is_sure"), pl.col("may_be")
    is_pair = (listed & may_be).any() & (may_be.sum() > 1) & (bits.max() >= _UNLISTED_BESIDE_BITS)
    is_title = (may_be & ~is_sure & ~listed).sum() > 1  # of an office or a document
    is_name = is_sure | (may_be & ((is_sure.any() | is_pair) & ~is_title).over("plain"))
    is_name = pl.when(word.str.contains(r"^\p{Han}")).then(word.str.head(1).is_in(family)).otherwise(is_name)
    names = words.filter(is_name, ~word.str.ends_with("name")).group_by("plain").agg(word.str.join(" "))
    return plain.replace_strict(names["plain"], names["word"], default="", return_dtype=pl.String)
