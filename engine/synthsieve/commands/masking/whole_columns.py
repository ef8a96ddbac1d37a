"""Columns that single a person out are hidden whole, also in the cells that no rule would take alone."""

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


def personal_columns(hits: pl.DataFrame, texts: pl.Series, fields: pl.Series, finder: Finder) -> dict[str, str]:
    """Return the kind of each field whose cells are mostly one value of personal data each."""
    named = [field for field in fields.unique() if label(field)]
    cells = pl.DataFrame({"field": fields, "cell": texts}).filter(pl.col("field").is_in(named), pl.col("cell") != "")
    sizes = dict(cells["field"].value_counts().rows())
    columns = _mostly_hits(hits, texts, fields, sizes)
    # A column of full names need not say so.
    others = [field for field, size in sizes.items() if size >= _FEWEST_CELLS and field not in columns]
    alike = cells.filter(pl.col("field").is_in(others), pl.col("cell").str.contains(_LIKE_A_NAME))
    alike = alike.filter(pl.col("cell").n_unique().over("field") >= _FEWEST_CELLS) if len(alike) else alike
    names = finder.find(alike["cell"], pl.repeat("name", len(alike), eager=True), rules_only=True)
    return _mostly_hits(names, alike["cell"], alike["field"], sizes) | columns


def cells_of(columns: dict[str, str], texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
    """Return HITS for the whole of every short cell of these columns, if they have enough cells to tell."""
    cells = pl.DataFrame({"field": fields, "length": texts.str.len_chars()}).with_row_index()
    cells = cells.filter(pl.col("field").is_in(list(columns)), pl.col("length").is_between(1, _LONGEST_CELL))
    cells = cells.filter(pl.len().over("field") >= _FEWEST_CELLS)
    kinds, rows = cells["field"].replace(columns), ints(cells["index"])
    return hits_frame(rows, np.zeros_like(rows), ints(cells["length"]), kinds, np.zeros(len(rows), bool))


def _mostly_hits(hits: pl.DataFrame, texts: pl.Series, fields: pl.Series, sizes: dict[str, int]) -> dict[str, str]:
    lengths = texts.gather(hits["text"]).str.len_chars()
    most_of_cell = 2 * (hits["end"] - hits["start"]) > lengths
    whole = hits.select("kind").with_columns(field=fields.gather(hits["text"])).filter(most_of_cell)
    counts = whole.group_by("field", "kind").len().rows()
    return {field: kind for field, kind, count in counts if field in sizes and count >= _SHARE * sizes[field]}
