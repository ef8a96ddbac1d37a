"""A group that may stand for one person gets a number in place of its value, so that such groups stay apart."""

import polars as pl

from synthsieve.checks.fairness.options import FairnessOptions
from synthsieve.checks.fairness.representation import expected_shares
from synthsieve.privacy.labels import spans_in_texts

_FEW_RECORDS, _MANY_GROUPS = 5, 10


def hiding_personal_names(cells: pl.DataFrame, options: FairnessOptions) -> list[pl.Expr]:
    """Return the columns with `<hidden N>` for each value that is personal data, or one of many rare ones here."""
    columns = []
    for number, field in enumerate(options.group):
        if field in options.bins:
            continue
        key = f"g{number}"
        names, records = cells.group_by(key).agg(pl.col("records").sum()).drop_nulls()
        rare = names.filter(records < _FEW_RECORDS)
        personal = {*names.gather(spans_in_texts(names, field)["text"]), *(rare if len(rare) > _MANY_GROUPS else ())}
        hidden = sorted(personal - {*expected_shares(field, options)})
        stand_ins = {name: f"<hidden {place}>" for place, name in enumerate(hidden, 1)}
        columns.append(pl.col(key).replace(stand_ins))
    return columns
