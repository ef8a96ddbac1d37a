"""What a program holds in memory, as inputs: tables of any library, columns, records and texts.

A table becomes a Polars frame, which shares its text. What no frame can hold whole, or can be read only once, is
copied to a spool, as Arrow or JSON Lines. pandas and `datasets` are never imported here: whoever holds one of their
objects has done that.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa

from synthsieve.corpus.content.strings import without_surrogates
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.records import as_json
from synthsieve.corpus.inputs.spool import Spool
from synthsieve.errors import SieveError, UsageError

FRAME, TEXTS, RECORDS = "<frame>", "<texts>", "<records>"

_LARGEST_ROW_NUMBER = 10**7  # an unnamed index with larger numbers may hold record numbers
_NOT_FOR_ARROW = (pa.ArrowException, ValueError, TypeError, OverflowError)


def is_a(value: object, library: str, *classes: str) -> bool:
    """Return whether the value is of one of these classes of a library that may not be imported."""
    module = sys.modules.get(library)
    return isinstance(value, tuple(getattr(module, name) for name in classes if hasattr(module, name)))


def is_table(value: object) -> bool:
    return (
        isinstance(value, pl.DataFrame | pl.LazyFrame | pa.Table | pa.RecordBatch | pa.RecordBatchReader)
        or is_a(value, "pandas", "DataFrame")
        or is_a(value, "datasets", "Dataset", "IterableDataset")
    )


def is_series(value: object) -> bool:
    return isinstance(value, pl.Series | pa.Array | pa.ChunkedArray) or is_a(value, "pandas", "Series", "Index")


def is_list(value: object) -> bool:
    """Return whether iterating gives the value's items. Other libraries' frames would give their columns' names."""
    if isinstance(value, str | bytes | bytearray | memoryview) or is_table(value) or hasattr(value, "columns"):
        return False
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return (
        isinstance(value, Sequence | Iterator | Set | ValuesView)
        or is_a(value, "pandas.api.extensions", "ExtensionArray")
        or is_a(value, "datasets", "Column", "IterableColumn")
    )


def has_splits(value: object) -> bool:
    """Return whether this is a `DatasetDict`, or any other dict of tables."""
    return isinstance(value, Mapping) and bool(value) and all(map(is_table, value.values()))


def held_inputs(source: Any) -> list[DataFile]:
    """Return the inputs that this data is: one, or one for each of several tables. An iterator is used up."""
    if has_splits(source):
        return [_of_table(f"<{split}>", table) for split, table in source.items()]
    if isinstance(source, Mapping):
        return [_of_mapping(source)]
    if is_table(source):
        return [_of_table(FRAME, source)]
    if is_a(source, "pandas", "Series"):
        return [_of_columns(FRAME, pandas_columns(source))]
    if is_series(source):
        return [_of_columns(FRAME, [(_series_name(source), source)])]
    if is_list(source):
        return _of_items(source)
    raise UsageError(
        "input is a path, a table (Polars, pandas, Arrow or datasets), a dict of columns, "
        f"or a list of paths, texts or dicts, not {type(source).__name__}"
    )


def only_column(source: Any) -> Any:
    """Return the column of a table or dict that has just one, and anything else with all that it holds."""
    if isinstance(source, pa.RecordBatchReader):
        source = source.read_all()
    if is_a(source, "datasets", "IterableDataset"):
        return list(source.with_format(None))
    if isinstance(source, Mapping) and len(source) == 1:
        (column,) = source.values()
        return column if is_list(column) or is_series(column) else source
    if is_a(source, "pandas", "DataFrame"):
        return source.iloc[:, 0] if len(source.columns) == 1 else source
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect().to_series() if len(source.collect_schema()) == 1 else source
    if isinstance(source, pa.Table | pa.RecordBatch):
        return source.column(0) if source.num_columns == 1 else source
    if is_a(source, "datasets", "Dataset") and source.num_columns == 1:
        return only_column(_of_dataset(FRAME, source).held)
    return source


def values_of(column: Any) -> list[Any]:
    """Return the items of a series or list as Python's values, with None for each that is missing."""
    if is_a(column, "pandas", "Series", "Index"):
        missing = column.isna().tolist()
        return [None if gap else value for value, gap in zip(column.tolist(), missing, strict=True)]
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return list(column.to_pylist())
    return column.to_list() if isinstance(column, pl.Series) else list(column)


def pandas_columns(frame: Any) -> list[tuple[Any, Any]]:
    """Return the name and values of each column, and then of each level of the index that is more than row numbers."""
    columns = list(frame.items()) if frame.ndim == 2 else [(_series_name(frame), frame)]
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is not None or values.dtype.kind not in "iu" or (len(values) and values.max() > _LARGEST_ROW_NUMBER):
            columns.append(("index" if name is None else name, values))
    return columns


def _series_name(series: Any) -> Any:
    name = getattr(series, "name", None)
    return "text" if name is None or name == "" else name


def _of_table(name: str, table: Any) -> DataFile:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        size = int(table.estimated_size()) if isinstance(table, pl.DataFrame) else 0
        return DataFile(name, None, size, "frame", held=table)
    if isinstance(table, pa.RecordBatchReader):
        return _spooled(name, "arrow", partial(_write_arrow, table))
    if isinstance(table, pa.Table | pa.RecordBatch):
        return _of_arrow(name, pa.table(table))
    if is_a(table, "pandas", "DataFrame"):
        return _of_columns(name, pandas_columns(table))
    if is_a(table, "datasets", "Dataset"):
        return _of_dataset(name, table)
    return _of_records(name, table.with_format(None))


def _of_arrow(name: str, table: pa.Table, rows: Any = None) -> DataFile:
    """`rows` are the numbers of the rows to take. Polars takes them without copying their text."""
    try:
        frame = pl.DataFrame(pl.from_arrow(table, rechunk=False))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):  # such as a union, or a name that stands twice
        return _of_table(name, (table if rows is None else table.take(rows)).to_reader())
    return _of_table(name, frame if rows is None else frame[rows])


def _of_dataset(name: str, dataset: Any) -> DataFile:
    """Every stored column is read, whatever the format shows of them: saving the dataset would write them all."""
    if dataset.format["type"] == "custom":
        raise UsageError(
            "a Dataset with a transform shows other rows than it stores; apply it with map(), or use with_format(None)"
        )
    chosen = dataset._indices  # left by select, filter and shuffle; the public ways to follow it slice row by row
    return _of_arrow(name, dataset.data.table, None if chosen is None else chosen.column(0).to_numpy())


def _of_mapping(columns: Mapping[Any, Any]) -> DataFile:
    if not columns or not all(is_series(column) or is_list(column) for column in columns.values()):
        raise UsageError("a dict must hold a list for each column, or a table for each split; put a record in a list")
    sized = [(name, column if is_series(column) else list(column)) for name, column in columns.items()]
    if len({len(column) for _, column in sized}) > 1:
        raise UsageError("the columns of a dict differ in length; give each a value for every row")
    return _of_columns(FRAME, sized)


def _of_columns(name: str, columns: list[tuple[Any, Any]]) -> DataFile:
    names = distinct_names(label for label, _ in columns)
    if columns and all(isinstance(column, pl.Series) for _, column in columns):
        return _of_table(name, pl.DataFrame({own: column for own, (_, column) in zip(names, columns, strict=True)}))
    try:
        table = pa.table([_as_array(column) for _, column in columns], names=names)
    except _NOT_FOR_ARROW:
        rows = zip(*(values_of(column) for _, column in columns), strict=True)
        return _of_records(name, (dict(zip(names, row, strict=True)) for row in rows))
    return _of_arrow(name, table)


def distinct_names(labels: Iterable[Any]) -> list[str]:
    """pandas allows any label, and the same one twice."""
    names: dict[str, None] = {}
    for position, label in enumerate(labels):
        name = ".".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(map(without_surrogates, names))


def _as_array(column: Any) -> Any:
    """Return the column as Arrow data, or raise one of `_NOT_FOR_ARROW`."""
    if isinstance(column, pl.Series):
        if column.dtype == pl.Object:
            raise TypeError
        return column.to_arrow()
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if isinstance(column, list) or column.dtype == object:
        values = column if isinstance(column, list) else column.tolist()
        if not _have_one_shape(values):
            raise TypeError
    return pa.array(column, from_pandas=True)


def _have_one_shape(values: list[Any]) -> bool:
    """Return whether Arrow would keep these values as they are. Among lists, it takes a text for a list of letters."""
    kinds = set(map(type, values)) - {type(None)}
    nested = {kind for kind in kinds if issubclass(kind, Iterable) and not issubclass(kind, str | bytes)}
    if not nested:
        return True
    present = [value for value in values if value is not None]
    if kinds == {dict}:
        keys = set(map(tuple, present))
        return len(keys) == 1 and all(
            isinstance(key, str) and _have_one_shape([value[key] for value in present]) for key in keys.pop()
        )
    if kinds == {np.ndarray} and all(value.dtype.kind in "biuf" for value in present):
        return True
    return kinds <= {list, tuple, np.ndarray} and _have_one_shape(list(chain.from_iterable(present)))


def _of_items(source: Iterable[Any]) -> list[DataFile]:
    rest = iter(source)
    try:
        first = next(rest)
    except StopIteration:
        raise SieveError("there is no input; give some records, or name a file, a folder or a glob") from None
    if isinstance(first, Mapping):  # they are written as they come, so a generator's need not fit in memory
        return [_of_records(RECORDS, chain([first], rest))]
    items = [first, *rest]
    if all(map(is_table, items)):
        return [_of_table(f"<frame {number}>", table) for number, table in enumerate(items)]
    if all(text is None or isinstance(text, str) for text in items):
        texts = pl.Series("text", [without_surrogates(text or "") for text in items], pl.String)
        return [_of_table(TEXTS, texts.to_frame())]
    return [_of_records(RECORDS, items)]


def _of_records(name: str, records: Iterable[Any]) -> DataFile:
    return _spooled(name, "json", partial(_write_records, records))


def _spooled(name: str, format: str, fill: Any) -> DataFile:
    spool = Spool(name, fill)
    return DataFile(name, None, spool.size, format, held=spool)


def _write_records(records: Iterable[Any], file: BinaryIO) -> int:
    count = 0
    for record in records:
        try:
            file.write(as_json({} if record is None else record) + b"\n")
        except UsageError as error:
            raise UsageError(f"row {count}: {error}") from None
        count += 1
    return count


def _write_arrow(reader: pa.RecordBatchReader, file: BinaryIO) -> int:
    count = 0
    with pa.ipc.new_stream(file, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
            count += len(batch)
    return count
