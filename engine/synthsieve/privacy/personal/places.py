"""Where personal data stands outside strings: in numbers, and in object keys."""

from functools import lru_cache

import polars as pl

from synthsieve.privacy.labels import HIDDEN_KEY, path_readings
from synthsieve.privacy.personal.finder import Finder
from synthsieve.privacy.personal.options import PiiOptions
from synthsieve.privacy.personal.spans import apart
from synthsieve_kernels.personal.stretches import LEAST_DIGITS

_KEYS = pl.Schema({"path": pl.String, "field": pl.String, "kind": pl.String})


def whole_numbers(scalars: pl.DataFrame, options: PiiOptions) -> pl.DataFrame:
    """The rows whose `text` is a number that a pattern could match. A column with gaps often adds a `.0`."""
    if scalars.is_empty():
        return scalars
    digits = 1 if options.patterns else LEAST_DIGITS
    return scalars.filter(scalars["text"].str.contains(rf"^[0-9]{{{digits},}}(?:\.0+)?$"))


class KeyFinder:
    """Looks at whole paths, since a key may hold the dots that join them."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._cached = lru_cache(maxsize=4)(self._find)  # most batches have the paths of the one before

    def find(self, paths: list[str]) -> pl.DataFrame:
        """Give the `path`, the `field` (the path up to the key) and the `kind` of the personal data in these paths."""
        return self._cached(tuple(paths))

    def spans(self, paths: list[str]) -> pl.DataFrame:
        """Give the HITS in any reading of the paths."""
        texts = pl.concat(path_readings(pl.Series(paths, dtype=pl.String)))
        hits = self._finder.find(texts, pl.repeat("", len(texts), eager=True))
        return apart(hits.with_columns(pl.col("text") % len(paths)), self._finder.options.sought)

    def _find(self, paths: tuple[str, ...]) -> pl.DataFrame:
        if not paths or (hits := self.spans(list(paths))).is_empty():
            return _KEYS.to_frame()
        hits = hits.filter(self._finder.are_findings(hits))
        hits = hits.with_columns(path=pl.Series(paths).gather(hits["text"]))
        field = pl.col("path").str.head(pl.col("start").min().over("text")) + HIDDEN_KEY
        return hits.with_columns(field=field).select(_KEYS.names())
