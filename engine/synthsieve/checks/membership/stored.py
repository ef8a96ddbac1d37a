"""The check's part of an index: the reference's tables, as cells.

It holds only the columns that say how near two rows are. Names, other text and identifying numbers are left out, as
are the ids, and the rows are shuffled. So nothing in it says whose a row is.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.membership.table_space import most_rows
from synthsieve.checks.membership.without_holdout import RealTable
from synthsieve.checks.real import LEAST_COLUMNS, LEAST_RECORDS, ComparisonOptions, table_layouts
from synthsieve.checks.sampling import draw_keys
from synthsieve.checks.tables import WORDS, Cells, Columns, column_values
from synthsieve.index.arrays import load_array, save_arrays
from synthsieve.index.reference import Reference
from synthsieve.index.store import Index
from synthsieve.index.table import column_name
from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.texts import Ints

_LOOKED_AT = 20_000  # rows, from which the columns are chosen
_LEAST_AGREEMENT = 0.02  # the chance that two rows have the same word: about 50 categories, and no column of names
_MOST_UNIQUE = 0.2  # of a column's words may stand once: phone numbers among "none" are no categories
_SERIAL_GAPS = 10  # numbers that never repeat, in a range of under so many times the rows, were counted out
_LONG_NUMBER, _FIXED_WIDTH = 8, 6  # digits from which whole numbers are codes, and from which they are if all are alike
_DAY = 86_400  # seconds, of which dates are whole numbers


def save_tables(reference: Reference, folder: Path) -> list[dict[str, Any]]:
    """Write the cells of each table that has columns to compare. Return the `columns` and `rows` of each."""
    tables: list[dict[str, Any]] = []
    for layout in table_layouts(reference):
        records = _shuffled(layout.records)
        looked_at = _cells_of(reference, layout.fields, records[:_LOOKED_AT])
        fields = np.array(layout.fields)[comparable_columns(looked_at, layout.fields, len(records))].tolist()
        if len(fields) >= LEAST_COLUMNS:
            cells = _cells_of(reference, fields, records[: most_rows(len(fields))])
            if len(cells := cells[~np.isnan(cells).all(axis=1)]) >= LEAST_RECORDS:
                save_arrays(folder, **{f"table-{len(tables)}": cells})
                tables.append({"columns": fields, "rows": len(cells)})
    return tables


def load_tables(indexes: Sequence[Index], part: str, options: ComparisonOptions) -> Iterator[RealTable]:
    """Yield the tables of those indexes that have the part, with the columns that the options choose."""
    wanted, unwanted = (set(map(column_name, names)) for names in (options.columns, options.ignore))
    for index in indexes:
        for number, facts in enumerate(index.manifest["parts"].get(part, {}).get("tables", ())):
            names = np.array([column_name(name) for name in facts["columns"]])
            chosen = np.isin(names, list((wanted or set(names)) - unwanted))
            if chosen.sum() >= LEAST_COLUMNS:
                load = partial(_loaded, index, part, number, chosen)
                yield RealTable(np.array(facts["columns"])[chosen].tolist(), facts["rows"], load)


def _loaded(index: Index, part: str, number: int, columns: Flags) -> Cells:
    cells: Cells = load_array(index.part(part)[0], f"table-{number}")[:, columns]
    return cells


def comparable_columns(cells: Cells, names: Sequence[str], rows: int) -> Flags:
    """Return whether each column holds measures or a few categories. The cells are a sample of so many rows.

    A generator makes up names and identifying numbers, so with them a copy would be far from its source.
    """
    comparable = []
    for values, is_numeric in zip(cells.T, Columns(names).numeric(cells), strict=True):
        values = values[values < WORDS] if is_numeric else values[~np.isnan(values)]
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) < 2:
            comparable.append(False)
        elif is_numeric:
            comparable.append(not _identify(distinct, len(values), rows))
        else:
            agreement = (counts * (counts - 1)).sum() / (len(values) * (len(values) - 1))
            comparable.append(agreement >= _LEAST_AGREEMENT and (counts == 1).sum() <= _MOST_UNIQUE * len(values))
    return np.array(comparable, bool)


def _identify(distinct: Cells, sampled: int, rows: int) -> bool:
    """Return whether these sorted numbers, of so many sampled values, are serial numbers or long codes."""
    if distinct[0] < 0 or (distinct % 1).any() or not (distinct % _DAY).any():
        return False
    digits = np.log10(distinct.clip(1)).astype(np.int64) + 1
    is_serial = len(distinct) == sampled and distinct[-1] - distinct[0] < _SERIAL_GAPS * rows
    return bool(is_serial or np.median(digits) >= _LONG_NUMBER or _FIXED_WIDTH <= digits[0] == digits[-1])


def shuffled_rows(cells: Cells) -> Cells:
    """Return the rows in an order that says nothing of them."""
    return cells[_shuffled(np.arange(len(cells)))]


def _shuffled(records: Ints) -> Ints:
    keys = draw_keys(pl.DataFrame({"row": np.arange(len(records))}).with_columns(file=0))
    return records[np.argsort(keys)]


def _cells_of(reference: Reference, fields: Sequence[str], records: Ints) -> Cells:
    """Return the cells of these records of the reference, in their order."""
    cells = np.full((len(records), len(fields)), np.nan)
    columns = {field: number for number, field in enumerate(fields)}
    first = 0
    for segment in reference.segments():
        row_of_record = np.full(len(segment.ids), -1)
        here = np.flatnonzero((records >= first) & (records < first + len(segment.ids)))
        row_of_record[records[here] - first] = here
        first += len(segment.ids)
        values = segment.cells.select("field", "text", row=pl.Series(row_of_record[ints(segment.cells["record"])]))
        values = values.filter(pl.col("row") >= 0, pl.col("field").is_in(fields))
        for (field,), column in values.partition_by("field", as_dict=True).items():
            column = column.filter(pl.col("row").is_first_distinct())  # other readings of a value follow it
            (cells[ints(column["row"]), columns[field]],) = column_values([column["text"]])
    return cells
