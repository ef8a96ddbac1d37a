"""Names, numbers, blanks and truth values as people write them. What a value gives never depends on its neighbours.

`stated` and the `parse_` functions read a field whose type is known, and take every spelling that they can. The
functions with a parameter `plain` are given normalised text of any type, and take only what cannot be mistaken.
"""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

_NULLS = ("null", "none", "nan", "n/a", "na")  # as programs write a missing value
_BLANKS = (
    *("", *_NULLS, "\\n", "nil", "nat", "undefined"),  # `\N` is a database dump's null
    *("unknown", "unspecified", "missing", "not set", "not specified", "not available", "tbd", "todo"),
)
# In a table `unknown` is a category like any other. An index's table keys depend on this list.
EMPTY_CELLS = (*_NULLS, "?", "-")
_WITHHELD = r"^\W*(?:declined|withheld|redacted|unavailable|unspecified|undisclosed|undefined|unlisted)\W*$"
_FILLER = " .-?_#()<>[]{}\"'\u2013\u2014\u200b\u200c\u200d\u2060\ufeff"  # alone or around one of those
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}
_GROUPED = r"^[+-]?[1-9]\d{0,2}(?:(?:[_ \u00a0\u202f']\d{3})+(?:[.,]\d+)?|(?:,\d{3})+(?:\.\d+)?)$"

_THOUSANDS = r"[0-9]{1,3}(?:,[0-9]{3})+"
WHOLE_NUMBER = r"^[0-9]+$"
MAY_BE_NUMBER = rf"^[-+]?(?:{_THOUSANDS}|[0-9]*)\.?[0-9]*(?:e[-+]?[0-9]+)?$"
_AMOUNT = rf"(?:{_THOUSANDS}(?:\.[0-9]+)?|[0-9]*[.,][0-9]+(?:e[-+]?[0-9]+)?|[0-9]+e[-+][0-9]+)"
_UNIT = r"(?:%|[kmgt]?b|[kmc]?[gml]|usd|eur|gbp|cny|元|万元|[a-z]+/[a-z]+)"
_MEASURE = rf"^[-+(]?(?:\p{{Sc}} ?[0-9][0-9.,]*|{_AMOUNT}(?: ?{_UNIT})?|[0-9/]+ ?{_UNIT})\)?$|^-[0-9]+$"


def several(names: str | Path | Iterable[str | Path]) -> list[str]:
    """Return as a list an argument that takes one name or many."""
    return (
        [str(names)] if isinstance(names, str | Path) else [str(one) if isinstance(one, Path) else one for one in names]
    )


def as_text(column: pl.Series) -> pl.Series:
    """Return a column of any type as text. A whole number has no `.0`, since 1 may arrive as 1.0."""
    dtype = column.dtype
    if dtype == pl.String:
        return column
    if dtype.is_float():
        return column.cast(pl.String).str.strip_suffix(".0")
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    if dtype.is_nested():
        value = pl.first()
        encoded = pl.struct(value.alias("v")).struct.json_encode().str.slice(5).str.strip_suffix("}")
        return column.to_frame().select(pl.when(value.is_not_null()).then(encoded)).to_series().alias(column.name)
    return column.dt.to_string() if dtype == pl.Duration else column.cast(pl.String)


def stated(column: pl.Series) -> pl.Series:
    """Return the column as trimmed text, in which a blank, or a stand-in such as `unknown` or `n/a`, is null."""
    text = as_text(column).str.strip_chars()
    return text.set(text.str.strip_chars(_FILLER).str.to_lowercase().is_in(_BLANKS).fill_null(False), None)


def is_blank(text: str) -> bool:
    """Return whether `stated` would make this text null."""
    return text.strip().strip(_FILLER).lower() in _BLANKS


def parse_numbers(column: pl.Series) -> pl.Series:
    """Return the column as Float64, with null for what is not a finite number.

    It takes `0.7`, `.7`, `7e-1`, `0,7`, `1,024`, `1 024` and `1_024`.
    """
    if column.dtype.is_numeric() and column.dtype != pl.Float32:  # whose 0.7 is 0.7 only as text
        numbers = column.cast(pl.Float64)
    else:
        text = as_text(column)
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count():
            numbers = numbers.fill_null(_spelt_numbers(text))
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _spelt_numbers(text: pl.Series) -> pl.Series:
    value = pl.first().str.normalize("NFKC").str.strip_chars().str.replace("\u2212", "-", literal=True)
    ungrouped = value.str.replace_all(r",(\d{3})\b", "$1").str.replace_all(r"[_ ']", "")
    plain = pl.when(value.str.contains(_GROUPED)).then(ungrouped).otherwise(value).str.replace(",", ".", literal=True)
    return text.to_frame().select(plain.cast(pl.Float64, strict=False)).to_series()


def parse_truths(column: pl.Series) -> pl.Series:
    """Return the column as Boolean, with null for what is not true, false, yes, no, 1 or 0."""
    if column.dtype == pl.Boolean:
        return column
    words = as_text(column).str.strip_chars().str.to_lowercase()
    return words.replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)


def is_withheld(plain: pl.Expr) -> pl.Expr:
    """Return whether the text is a word, such as `redacted`, that stands in the place of an identifier."""
    return plain.str.contains(_WITHHELD)


def is_measure(plain: pl.Expr) -> pl.Expr:
    """Return whether the text is a price, a fraction, a negative number or a number with a unit."""
    has_check_letter = plain.str.contains("^[0-9]{7,}[a-z]$")  # the end of `12345678m` is no unit
    return plain.str.contains(_MEASURE) & ~has_check_letter


def number_spelling(plain: pl.Expr) -> pl.Expr:
    """Return the one spelling of text that fits MAY_BE_NUMBER, or null if it is no number.

    An index's table keys are hashes of this spelling, so it cannot change within one format of the index.
    """
    as_float = plain.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False).cast(pl.String)
    too_long_for_float = plain.str.contains(r"^[0-9]{16,}$")
    return pl.when(too_long_for_float).then(plain).otherwise(as_float)
