"""Some rows of an Arrow table, with nothing of the others.

A slice of a view, a dictionary or a dense union still holds the whole column's values, and a writer would store them.
So it would what lies under a null, which no scan sees.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsieve.corpus.fields import LONG_WORD
from synthsieve_kernels.texts import Ints

_PLAIN = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_STRINGS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_SCALE_STEPS = 64


def chosen_rows(table: pa.Table, records: Ints) -> pa.RecordBatch:
    """By slices, which every type supports; `take` does not."""
    (batch,) = table.to_batches()
    runs = np.split(records, np.flatnonzero(np.diff(records) > 1) + 1)
    columns = (pa.concat_arrays([column.slice(run[0], len(run)) for run in runs]) for column in batch.columns)
    return pa.RecordBatch.from_arrays(list(map(_compact, columns)), schema=batch.schema)


def has_dictionary(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return has_dictionary(kind.storage_type)
    return pa.types.is_dictionary(kind) or any(has_dictionary(kind.field(i).type) for i in range(kind.num_fields))


def _compact(array: pa.Array) -> pa.Array:
    """`array` is newly concatenated, so plain lists and structs hold their own values alone."""
    kind = array.type
    if kind in _PLAIN:
        return array.cast(_PLAIN[kind]).cast(kind)
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, _compact(array.storage))
    if pa.types.is_dictionary(kind):
        return array if _is_scale(array) else with_values(array, pc.unique(array.indices).drop_null().sort())
    if not kind.num_fields:
        return array.take(np.arange(len(array))) if array.null_count and kind in _STRINGS else array
    if array.null_count and (pa.types.is_list(kind) or pa.types.is_large_list(kind)):
        offsets = np.append(0, np.cumsum(array.value_lengths().fill_null(0).to_numpy()))
        items = _compact(pa.concat_arrays([array.flatten()]))
        return type(array).from_arrays(offsets, items, kind, mask=array.is_null())
    if pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        sizes = array.value_lengths().fill_null(0).to_numpy()
        items = _compact(pa.concat_arrays([array.flatten()]))
        return type(array).from_arrays(np.cumsum(sizes) - sizes, sizes, items, kind, mask=array.is_null())
    if pa.types.is_union(kind) and kind.mode == "dense":
        array = array.take(np.arange(len(array)))
    children = children_of(array)
    if array.null_count and pa.types.is_struct(kind):
        nulled = zip(kind, array.flatten(), children, strict=True)
        children = [without if field.nullable else child for field, without, child in nulled]
    return with_children(array, kind, list(map(_compact, children)))


def children_of(array: pa.Array) -> list[pa.Array]:
    """Return the array of each field of a nested array that is no slice."""
    kind = array.type
    if pa.types.is_run_end_encoded(kind):
        return [array.run_ends, array.values]
    if pa.types.is_struct(kind) or pa.types.is_union(kind):
        return [array.field(number) for number in range(kind.num_fields)]
    return [array.values]


def with_children(array: pa.Array, kind: pa.DataType, children: list[pa.Array]) -> pa.Array:
    """Return a nested array that is no slice with other children, of the same lengths."""
    return pa.Array.from_buffers(kind, len(array), array.buffers()[: kind.num_buffers], children=children)


def _is_scale(array: pa.DictionaryArray) -> bool:
    """A few short, ordered categories, such as low < high, are the column's type rather than its content."""
    if not array.type.ordered or len(array.dictionary) > _SCALE_STEPS:
        return False
    return all(len(str(value).encode()) < LONG_WORD for value in array.dictionary.to_pylist())


def with_values(array: pa.DictionaryArray, used: pa.Array) -> pa.DictionaryArray:
    """Return the array with only the values at these places of its dictionary."""
    values = array.dictionary
    if values.type in _PLAIN:  # `take` has no kernel for views, and a cast would cost the whole dictionary
        values = pa.array([values[at].as_py() for at in used.to_pylist()], values.type)
    else:
        values = _compact(values.take(used))
    indices = pc.index_in(array.indices, used).cast(array.type.index_type)
    return pa.DictionaryArray.from_arrays(indices, values, ordered=array.type.ordered)
