"""Names, numbers and truth values as people write them. What a value gives never depends on its neighbours."""

from collections.abc import Iterable

import polars as pl

_BLANKS = (
    *("", "null", "\\n", "none", "nil", "nan", "n/a", "na", "nat", "undefined"),  # `\N` is a database dump's null
    *("unknown", "unspecified", "missing", "not set", "not specified", "not available", "tbd", "todo"),
)
_FILLER = " .-?_#()<>[]{}\"'\u2013\u2014\u200b\u200c\u200d\u2060\ufeff"  # alone or around one of those
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}
_GROUPED = r"^[+-]?[1-9]\d{0,2}(?:(?:[_ \u00a0\u202f']\d{3})+(?:[.,]\d+)?|(?:,\d{3})+(?:\.\d+)?)$"


def several(names: str | Iterable[str]) -> list[str]:
    """An argument that takes one name or many."""
    return [names] if isinstance(names, str) else list(names)


def as_text(column: pl.Series) -> pl.Series:
    """A whole number has no `.0`, since 1 may arrive as 1.0."""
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
    """Trimmed text. A blank, or a stand-in such as `unknown` or `n/a`, is null."""
    text = as_text(column).str.strip_chars()
    return text.set(text.str.strip_chars(_FILLER).str.to_lowercase().is_in(_BLANKS).fill_null(False), None)


def is_blank(text: str) -> bool:
    """What `stated` makes null."""
    return text.strip().strip(_FILLER).lower() in _BLANKS


def parse_numbers(column: pl.Series) -> pl.Series:
    """Float64; null for what is not a finite number. Takes `0.7`, `.7`, `7e-1`, `0,7`, `1,024`, `1 024` and `1_024`."""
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
    """Boolean; null for what is not true, false, yes, no, 1 or 0."""
    if column.dtype == pl.Boolean:
        return column
    words = as_text(column).str.strip_chars().str.to_lowercase()
    return words.replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)
