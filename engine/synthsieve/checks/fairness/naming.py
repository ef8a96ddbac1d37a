"""From a column's values, of whatever type the file gave them, to groups and to yes or no."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from synthsieve.support.values import as_text, parse_truths, stated

_TRUTHS = {spelt: word for word in ("true", "false") for spelt in (word.title(), word.upper())}  # pandas, Excel


def as_names(values: pl.Series) -> pl.Series:
    """Return text that does not depend on the column's type: 1 may arrive as 1.0 or as "1"."""
    names = as_text(values).str.normalize("NFKC").str.strip_chars().str.replace(r"^(-?\d+)\.0+$", "${1}")
    names = names.replace(_TRUTHS)
    return names.set(names.is_in(["", "NaN", "nan"]).fill_null(False), None)


def bin_names(edges: Sequence[float]) -> list[str]:
    shown = [repr(float(edge)).removesuffix(".0") for edge in edges]
    return [f"<={shown[0]}", *(f"({low}, {high}]" for low, high in pairwise(shown)), f">{shown[-1]}"]


def as_bins(numbers: pl.Series, edges: Sequence[float]) -> pl.Series:
    places = pl.Series(np.searchsorted(edges, numbers.to_numpy())).set(numbers.is_null(), None)
    return pl.Series(bin_names(edges)).gather(places)


def as_answers(values: pl.Series, positives: Sequence[Any]) -> pl.Series:
    """Return whether each value is favourable; null if missing or, with no `positives`, neither a yes nor a no."""
    names = as_names(values).str.to_lowercase()
    truths = parse_truths(names)
    if not positives:
        return truths.set((names == "-1").fill_null(False), False)
    wanted = as_names(pl.Series([str(value).lower() for value in positives])).drop_nulls()
    alike = truths.is_in(parse_truths(wanted).drop_nulls().implode()).fill_null(False)  # a yes is also a 1 or a true
    favourable = names.is_in(wanted.implode()).fill_null(False) | alike
    return favourable.set(stated(names).is_null() & names.ne_missing("none") & ~favourable, None)  # none is a class
