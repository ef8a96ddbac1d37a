"""Columns that single a person out are hidden whole, also in the cells that no rule would take alone."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
import polars as pl

from synthsieve.privacy.personal.cues import label
from synthsieve.privacy.personal.finder import Finder
from synthsieve.privacy.personal.spans import hits_frame
from synthsieve.support.columns import ints

_SHARE = 0.7  # of a column's cells; the lists know fewer of some countries' names, and a city column has far fewer
_FEWEST_CELLS = 10  # with fewer, a share says little
_LONGEST_CELL = 150  # characters; a longer one is free text
_LIKE_A_NAME = r"^(?:[^\x00-@a-z][^\x00-@]*,?(?: [^\x00-+/-@]+){1,4}|[\x{4e00}-\x{9fff}]{2,4})$"


class ColumnCounts:
    """How much of each field is personal data. The counts of chunks and files add up to those of the corpus."""

    def __init__(self) -> None:
        self._cells: Counter[str] = Counter()
        self._masked: Counter[tuple[str, str]] = Counter()  # cells that are mostly one hit, by field and kind
        self._names: Counter[tuple[str, str]] = Counter()  # cells that a column called `name` would have masked
        self._some_names: dict[str, set[str]] = defaultdict(set)  # a category such as `Jordan` has few distinct ones

    @classmethod
    def of(cls, hits: pl.DataFrame, texts: pl.Series, fields: pl.Series, finder: Finder) -> "ColumnCounts":
        counts, named = cls(), [field for field in fields.unique() if label(field)]
        cells = pl.DataFrame({"field": fields, "cell": texts}).with_columns(count=1)
        counted = cells.filter(pl.col("field").is_in(named), pl.col("cell") != "")
        counts._cells.update(dict(counted["field"].value_counts().rows()))
        counts._masked = _mostly_hits(hits.filter(fields.gather(hits["text"]).is_in(named)), cells)
        # A column of full names need not say so.
        alike = counted.filter(pl.col("cell").str.contains(_LIKE_A_NAME))
        alike = alike.group_by("field", "cell").agg(count=pl.len())
        names = finder.find(alike["cell"], pl.repeat("name", len(alike), eager=True), rules_only=True)
        counts._names = _mostly_hits(names, alike)
        for field, some in alike.group_by("field").agg(pl.col("cell").head(_FEWEST_CELLS)).iter_rows():
            counts._some_names[field].update(some)
        return counts

    def add(self, other: "ColumnCounts") -> None:
        self._cells.update(other._cells)
        self._masked.update(other._masked)
        self._names.update(other._names)
        for field, some in other._some_names.items():
            if len(self._some_names[field]) < _FEWEST_CELLS:
                self._some_names[field] |= some

    def hidden(self) -> dict[str, str]:
        """Return the kind of each field to hide whole: it has enough cells, and most are one personal value each."""
        names = Counter({key: count for key, count in self._names.items() if self._are_varied(key[0])})
        return {
            field: kind
            for (field, kind), count in sorted((names | self._masked).items())
            if self._cells[field] >= _FEWEST_CELLS and count >= _SHARE * self._cells[field]
        }

    def all_masked(self) -> set[str]:
        """Return the fields in which the rules alone leave no cell."""
        return {field for (field, _), count in self._masked.items() if count == self._cells[field]}

    def partly_left(self) -> set[str]:
        return {*self._cells} - self.all_masked()

    def _are_varied(self, field: str) -> bool:
        return len(self._some_names[field]) >= _FEWEST_CELLS


def cells_of(columns: Mapping[str, str], texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
    """Return HITS for the whole of every short cell of these columns."""
    cells = pl.DataFrame({"field": fields, "length": texts.str.len_chars()}).with_row_index()
    cells = cells.filter(pl.col("field").is_in(list(columns)), pl.col("length").is_between(1, _LONGEST_CELL))
    kinds, rows = cells["field"].replace(columns), ints(cells["index"])
    return hits_frame(rows, np.zeros_like(rows), ints(cells["length"]), kinds, np.zeros(len(rows), bool))


def _mostly_hits(hits: pl.DataFrame, cells: pl.DataFrame) -> Counter[tuple[str, str]]:
    """Return by field and kind the `count` of the cells that are mostly one hit."""
    own = cells[hits["text"]].hstack(hits.select("kind", "start", "end"))
    whole = own.filter(2 * (pl.col("end") - pl.col("start")) > pl.col("cell").str.len_chars())
    sums = whole.group_by("field", "kind").agg(pl.col("count").sum())
    return Counter({(field, kind): count for field, kind, count in sums.iter_rows()})
