"""Which column of the reference's table each field of a batch is: by name, and failing that by its values.

Pairing by values serves rows whose every value is common. A row with a rare value is found under any name, and in any
batch, by `linking.py`.
"""

import numpy as np
import polars as pl

from synthsieve.corpus.batch import Batch
from synthsieve.index.cells import spelt_scalars
from synthsieve.index.shapes import LONG
from synthsieve.index.table import ReferenceTable, column_name, is_column
from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.normalise import Folding, normalise

_SAMPLE = 512  # values of a field
_LEAST_FIELDS = 3  # fewer are hardly a table, and fewer common values single nobody out
_LEAST_KNOWN = 0.5  # the share of a field's values that its column must have
_UNKNOWN_BITS = 24.0  # what a value costs that the column lacks
_MOST_LOOKUPS = 1 << 21  # of values in columns, which shortens the sample of a wide table


def paired_columns(batch: Batch, reference: ReferenceTable, folding: Folding) -> dict[str, int]:
    """Return the number of the reference's column for each of the batch's fields that has one."""
    numbers = {column_name(path): number for number, path in enumerate(reference.columns)}
    paired = {path: numbers[name] for path in batch.all_paths if (name := column_name(path)) in numbers}
    others = [path for path in batch.all_paths if path not in paired and is_column(path)]
    free = sorted(set(numbers.values()) - set(paired.values()))
    if not others or not free or len(paired) + len(others) < _LEAST_FIELDS:
        return paired

    cells = pl.concat((batch.strings, spelt_scalars(batch))).filter(pl.col("field").is_in(others))
    is_short = (pl.col("text").str.len_bytes() < LONG).all().over("field")
    sample_size = max(min(_SAMPLE, _MOST_LOOKUPS // (len(others) * len(numbers))), 1)
    sample = cells.filter(is_short, pl.int_range(pl.len()).over("field") < sample_size).sort("field")
    counts = sample.group_by("field", maintain_order=True).len()
    if counts.is_empty() or len(paired) + len(counts) < _LEAST_FIELDS:
        return paired
    bits = reference.bits_in_columns(to_column(normalise(to_texts(sample["text"]), folding)))[:, free]
    sizes = counts["len"].to_numpy().astype(np.int64)
    known, costs = (
        np.add.reduceat(values, np.cumsum(sizes) - sizes) / sizes[:, None]
        for values in (np.isfinite(bits).astype(float), np.nan_to_num(bits, nan=_UNKNOWN_BITS))
    )
    fits = known >= _LEAST_KNOWN
    if not fits.any():
        return paired

    from scipy.optimize import linear_sum_assignment

    fields, columns = linear_sum_assignment(np.where(fits, costs, _UNKNOWN_BITS))
    pairs = zip(fields.tolist(), columns.tolist(), strict=True)
    return paired | {counts["field"][field]: free[column] for field, column in pairs if fits[field, column]}
