"""What the types of Arrow mean to a scan: which hold text, bytes, scalars or token ids."""

import numpy as np
import pyarrow as pa

from synthsieve.corpus.content.opaque import names_media_array
from synthsieve.corpus.content.token_ids import may_name_token_ids
from synthsieve.corpus.fields import is_text
from synthsieve.corpus.options import ReadOptions

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
BYTES_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
_SCALARS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_temporal, pa.types.is_boolean)


def is_scanned(field: pa.Field, options: ReadOptions, in_list: bool = False) -> bool:
    """Return whether a field holds text, lists that may be token ids, or scalars that the options ask for."""
    pending = [(field, in_list, "" if in_list else field.name)]  # the last is the nearest name above any lists
    while pending:
        field, in_list, name = pending.pop()
        kind = field.type
        while isinstance(kind, pa.DictionaryType | pa.BaseExtensionType):
            kind = kind.value_type if isinstance(kind, pa.DictionaryType) else kind.storage_type
        if kind in TEXT_TYPES or is_bytes(kind) or is_text(field.name):
            return True
        if is_integer_list(kind) and may_name_token_ids(name):
            return True
        if options.opaque and holds_numbers(kind) and (name == "array" or names_media_array(name)):
            return True
        if options.scalars and is_scalar(kind) and not (in_list and most_digits(kind) < options.scalars):
            return True
        is_struct = pa.types.is_struct(kind)
        members = map(kind.field, range(kind.num_fields))
        pending += [(member, not is_struct, member.name if is_struct else name) for member in members]
    return False


def is_integer_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS) and pa.types.is_integer(kind.value_type)


def holds_numbers(kind: pa.DataType) -> bool:
    """Return whether this is a list of numbers, or of such lists."""
    if not isinstance(kind, _LISTS):
        return False
    return (
        pa.types.is_integer(kind.value_type) or pa.types.is_floating(kind.value_type) or holds_numbers(kind.value_type)
    )


def is_scalar(kind: pa.DataType) -> bool:
    return not pa.types.is_interval(kind) and any(is_kind(kind) for is_kind in _SCALARS)


def most_digits(kind: pa.DataType) -> int:
    """Return how many digits a whole number can have that the type holds exactly."""
    if pa.types.is_floating(kind):
        return int(np.finfo(f"f{kind.byte_width}").precision)
    return len(str(1 << kind.bit_width)) if pa.types.is_integer(kind) or pa.types.is_decimal(kind) else 0


def is_bytes(kind: pa.DataType) -> bool:
    return kind in BYTES_TYPES or pa.types.is_fixed_size_binary(kind)


def one_array(column: pa.ChunkedArray) -> pa.Array:
    """Return a column as one array. Dictionaries are decoded first: joining them would cost their whole size."""
    chunks = [without_dictionary(chunk) if isinstance(chunk, pa.DictionaryArray) else chunk for chunk in column.chunks]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def without_dictionary(array: pa.DictionaryArray) -> pa.Array:
    values = array.dictionary
    return (values.cast(pa.large_string()) if values.type == pa.string_view() else values).take(array.indices)


def as_bytes(texts: pa.Array) -> pa.Array:
    """Return an array of text as the bytes that it stores, which Arrow's readers have not checked."""
    return texts.view(BYTES_TYPES[TEXT_TYPES.index(texts.type)])
