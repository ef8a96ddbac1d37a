"""Where personal data stands outside strings: in numbers, and in object keys."""

from functools import lru_cache

import numpy as np
import polars as pl

from synthsieve.privacy.labels import HIDDEN_KEY, path_readings
from synthsieve.privacy.personal.finder import Finder
from synthsieve.privacy.personal.spans import apart
from synthsieve_kernels.personal.stretches import LEAST_DIGITS
from synthsieve_kernels.texts import Ints

_FEWEST_UNDER_A_LABEL = 3  # as in a card's security code
_KEYS = pl.Schema({"path": pl.String, "field": pl.String, "kind": pl.String})


def fewest_digits(fields: pl.Series, finder: Finder) -> Ints:
    """Return for each field how many digits a number in it must have to be worth a search."""
    if finder.options.patterns:
        return np.ones(len(fields), np.int64)
    return np.where(finder.have_labels(fields), _FEWEST_UNDER_A_LABEL, LEAST_DIGITS)


def whole_numbers(scalars: pl.DataFrame, finder: Finder) -> pl.DataFrame:
    """Return the rows whose `text` is a number that a rule could take. A column with gaps often adds a `.0`."""
    if scalars.is_empty():
        return scalars
    long_enough = scalars["text"].str.len_bytes().to_numpy() >= fewest_digits(scalars["field"], finder)
    return scalars.filter(long_enough).filter(pl.col("text").str.contains(r"^[0-9]+(?:\.0+)?$"))


class KeyFinder:
    """Looks at whole paths, since a key may hold the dots that join them."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._cached = lru_cache(maxsize=4)(self._find)  # most batches have the paths of the one before

    def find(self, paths: list[str]) -> pl.DataFrame:
        """Give the `path`, the `field` (the path up to the key) and the `kind` of the personal data in these paths."""
        return self._cached(tuple(paths))

    def _spans(self, paths: list[str]) -> pl.DataFrame:
        """Give the HITS in any reading of the paths."""
        texts = pl.concat(path_readings(pl.Series(paths, dtype=pl.String)))
        hits = self._finder.find(texts, pl.repeat("", len(texts), eager=True))
        return apart(hits.with_columns(pl.col("text") % len(paths)), self._finder.options.sought)

    def _find(self, paths: tuple[str, ...]) -> pl.DataFrame:
        if not paths or (hits := self._spans(list(paths))).is_empty():
            return _KEYS.to_frame()
        hits = hits.filter(self._finder.are_findings(hits))
        hits = hits.with_columns(path=pl.Series(paths).gather(hits["text"]))
        field = pl.col("path").str.head(pl.col("start").min().over("text")) + HIDDEN_KEY
        return hits.with_columns(field=field).select(_KEYS.names())
