"""Which group each record belongs to: the records that are judged together. Users know a group as a "batch"."""

from functools import cache

import polars as pl

from synthsieve.errors import SieveError
from synthsieve.provenance.fields import GENERATOR
from synthsieve.support.columns import to_texts
from synthsieve.support.values import as_text
from synthsieve_kernels.bleu.spans import hash_spans, spans_of

SOURCE = pl.Enum(["field", "generator", "corpus"])


def naming_columns(batch_field: str | None) -> list[str]:
    """Return the columns that `name_groups` takes."""
    return list(dict.fromkeys(filter(None, (batch_field, *GENERATOR))))


def refuse_unmet(batch_field: str | None, groups: pl.DataFrame) -> None:
    """Raise if the user named a field to group by, and none of the groups came from it."""
    if batch_field and not (groups["by"] == "field").any():
        raise SieveError(f"no record has the batch field {batch_field!r}; check --batch-field")


def name_groups(columns: pl.DataFrame, records: int, batch_field: str | None) -> pl.DataFrame:
    """Return for each record its group's name (`batch`), where that came from (`by`), and a key (`group`)."""
    if all(column.null_count() == records for column in columns):
        return pl.DataFrame([column.new_from_index(0, records) for column in _corpus()])
    return _name(columns, batch_field)


@cache
def _corpus() -> list[pl.Series]:
    """Return the columns of one record that names no group, and so belongs to that of the whole corpus."""
    return _name(pl.DataFrame({name: [None] for name in GENERATOR}), None).get_columns()


def _name(columns: pl.DataFrame, batch_field: str | None) -> pl.DataFrame:
    named = pl.lit(None, pl.String) if batch_field is None else _text(columns, batch_field)
    model, version = (_text(columns, name) for name in GENERATOR)
    # A position in SOURCE.
    by = pl.when(named.is_not_null()).then(0).when(model.is_not_null()).then(1).otherwise(2)
    names = columns.select(batch=pl.coalesce(named, model + "@" + version, model, pl.lit("corpus")), by=by)
    groups = hash_spans(spans_of(to_texts(names["batch"]))) + names["by"].to_numpy().astype("uint64")
    return names.with_columns(group=groups, by=pl.Series(SOURCE.categories, dtype=SOURCE).gather(names["by"]))


def _text(columns: pl.DataFrame, name: str) -> pl.Expr:
    """Return a column's values as text. A list or an object is named with its field, as in `{"job":[1,2]}`."""
    value = pl.nth(columns.get_column_index(name))
    if columns[name].dtype.is_nested():
        return pl.when(value.is_not_null()).then(pl.struct(value).struct.json_encode())
    return pl.lit(as_text(columns[name]))
