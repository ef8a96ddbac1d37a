"""A group of very few records may stand for one person, so results give a number in place of its value."""

import polars as pl

from synthsieve.checks.fairness.options import FairnessOptions
from synthsieve.checks.fairness.representation import expected_shares

_FEW_RECORDS, _MANY_GROUPS = 5, 10


def without_rare_names(cells: pl.DataFrame, options: FairnessOptions) -> pl.DataFrame:
    """Give the cells with `<hidden N>` for the rare values of each field that has many, as one of names or ids does."""
    for number, field in enumerate(options.group):
        key = f"g{number}"
        sizes = cells.group_by(name=key).agg(pl.col("records").sum()).drop_nulls()
        rare = sizes["name"].filter(sizes["records"] < _FEW_RECORDS)
        if field not in options.bins and len(rare) > _MANY_GROUPS:
            hidden = sorted({*rare} - {*expected_shares(field, options)})
            stand_ins = {name: f"<hidden {place}>" for place, name in enumerate(hidden, 1)}
            cells = cells.with_columns(pl.col(key).replace(stand_ins))
    return cells
