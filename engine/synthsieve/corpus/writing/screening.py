"""Write a table with no metadata but what a scan has cleared, and no category that only held-back rows have.

Text that may not leave goes with the smallest part that holds it, so that the rest still loads with its types.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from synthsieve.corpus.chunks import TableChunk, Writer
from synthsieve.corpus.fields import is_text
from synthsieve.corpus.metadata import (
    ENUM_KEYS,
    EXTENSION_KEYS,
    enum_categories,
    extension_pairs,
    fields_in,
    texts_in,
    texts_in_pair,
)
from synthsieve.corpus.writing.compact import children_of, chosen_rows, with_children, with_values
from synthsieve_kernels.texts import Ints

FEATURES_KEY, _PANDAS_KEY = b"huggingface", b"pandas"

# The keys whose values say what type a column has. Of metadata that was never scanned, no other is written.
_TYPE_KEYS = (FEATURES_KEY, _PANDAS_KEY, b"PARQUET:field_id", b"_PL_CATEGORICAL", b"_PL_CATEGORICAL2", *EXTENSION_KEYS)
_TYPE_WORD = re.compile(
    r"""[A-Za-z_][A-Za-z_/-]{0,31}\d{0,3}_{0,2}            # large_string, int64, B-PER, __index_level_0__
      | [a-z_]{1,16}\d{0,3}[\[(][\w ,=/+:-]{1,40}[\])]     # timestamp[us, tz=UTC]
      | (arrow|pandas|datasets|polars|geoarrow)\.[\w.]{1,48}  # an extension's name
      | \d{1,4}(\.\d{1,3}){0,2}                            # a version, or a field's number
      | Array[2-5]D                                        # a feature of Hugging Face's
      | \d;\d;u\d\d?;                                      # Polars' Categorical""",
    re.VERBOSE | re.ASCII,
)
_LISTS = {pa.ListType: pa.list_, pa.LargeListType: pa.large_list}
_LISTS |= {pa.ListViewType: pa.list_view, pa.LargeListViewType: pa.large_list_view}


@dataclass(frozen=True)
class Screen:
    """What may be written. Its texts are the same for all the files of a run, so that shards still share their types.

    scanned: whether the scan read the metadata. If not, only the words that types are spelt with are written.
    cleared: the texts in which the scan found nothing. flagged: those in which it found something.
    used: the categories and class names of the rows that are written. held: those that only other rows have.
    keeps_header: False for a CSV or TSV file whose header has a finding.
    """

    scanned: bool
    cleared: frozenset[str]
    flagged: frozenset[str]
    used: frozenset[str] = frozenset()
    held: frozenset[str] = frozenset()
    keeps_header: bool = True

    def passes(self, texts: Iterable[str]) -> bool:
        """Return whether all of these texts may be written. Bytes that were no UTF-8 have not been seen."""
        return all(
            not text.strip()
            or (text in self.cleared and "\ufffd" not in text and "\0" not in text)
            or (not self.scanned and _TYPE_WORD.fullmatch(text))
            for text in texts
        )

    def passes_json(self, value: Any) -> bool:
        return self.passes(texts_in(json.dumps(value).encode()))

    def keeps_category(self, category: str) -> bool:
        return category in self.used or (category in self.cleared and category not in self.held)

    def schema(self, schema: pa.Schema) -> pa.Schema:
        return pa.schema(self._fields(schema), self._pairs(schema.metadata or {}))

    def dataset_info(self, info: Any) -> dict[str, Any]:
        """Return what stays of a Hugging Face dataset's description. Without `features`, the schema gives the types."""
        kept = {}
        for key, value in info.items() if isinstance(info, dict) else ():
            if key != "features":
                if self.scanned and self.passes_json([key, value]):
                    kept[key] = value
            elif self.passes_json(_with_class_names(value, lambda number, name: "")):
                kept[key] = _with_class_names(value, self._class_name)
        return kept

    def _class_name(self, number: int, name: str) -> str:
        """Rows hold a class's number, so a name that may not leave keeps its place."""
        stays = name == str(number) or (name not in self.held and self.passes([name]))
        return name if stays else f"<withheld {number}>"

    def _pairs(self, pairs: Mapping[bytes, bytes]) -> dict[bytes, bytes] | None:
        screened = {key: self._value(key, value) for key, value in pairs.items()}
        if any(key in pairs and screened[key] is None for key in EXTENSION_KEYS):  # neither is of use alone
            screened |= dict.fromkeys(EXTENSION_KEYS)
        return {key: value for key, value in screened.items() if value is not None} or None

    def _value(self, key: bytes, value: bytes) -> bytes | None:
        if key in ENUM_KEYS and (categories := enum_categories(value)) is not None:
            kept = (category.encode() for category in categories if self.keeps_category(category))
            return b"".join(b"%d;%s" % (len(category), category) for category in kept)
        if not self.scanned and key not in _TYPE_KEYS:
            return None
        texts = texts_in_pair(key, value)
        whole = self.passes(texts if self.scanned else texts[1:])
        if key not in (FEATURES_KEY, _PANDAS_KEY) or not (content := json_object(value)):
            return value if whole else None
        if key == FEATURES_KEY:
            rest = {"info": self.dataset_info(content.get("info"))}
        else:
            rest = content if whole and self.scanned else {**content, "attributes": {}}
            if not self.passes_json([item for item in rest.items() if item[0] != "attributes"]):
                return None
        return value if whole and rest == content else json.dumps(rest).encode()

    def _fields(self, fields: Iterable[pa.Field]) -> list[pa.Field]:
        screened = []
        for number, field in enumerate(fields):
            stays = self.passes([field.name]) if is_text(field.name) else field.name not in self.flagged
            name = field.name if stays else f"<withheld {number}>"
            screened.append(pa.field(name, self._type(field.type), field.nullable, self._pairs(field.metadata or {})))
        return screened

    def _type(self, kind: pa.DataType) -> pa.DataType:
        if isinstance(kind, pa.BaseExtensionType):
            storage, pairs = self._type(kind.storage_type), extension_pairs(kind)
            return (
                kind
                if self._pairs(pairs) == pairs and storage.equals(kind.storage_type, check_metadata=True)
                else storage
            )
        if isinstance(kind, pa.DictionaryType):
            return pa.dictionary(kind.index_type, self._type(kind.value_type), kind.ordered)
        fields = self._fields(kind.field(number) for number in range(kind.num_fields))
        if isinstance(kind, pa.StructType):
            return pa.struct(fields)
        if isinstance(kind, pa.MapType):
            return pa.map_(*fields[0].type, keys_sorted=kind.keys_sorted)
        if isinstance(kind, pa.FixedSizeListType):
            return pa.list_(fields[0], kind.list_size)
        if isinstance(kind, pa.UnionType):
            return pa.union(fields, kind.mode, kind.type_codes)
        if isinstance(kind, pa.RunEndEncodedType):
            return pa.run_end_encoded(kind.run_end_type, fields[1].type)
        return _LISTS[type(kind)](fields[0]) if fields else kind


class ScreenedWriter:
    """Passes rows on to a writer that was made with the screened schema."""

    def __init__(self, writer: Writer, schema: pa.Schema, screen: Screen) -> None:
        self._writer, self._schema, self._screen = writer, schema, screen
        self._ordered = any(is_ordered(field.type) for field in fields_in(schema))

    def write(self, chunk: TableChunk, records: Ints) -> None:
        if self._ordered or not chunk.table.schema.equals(self._schema):
            columns = map(self._conformed, chosen_rows(chunk.table, records).columns, self._schema.types)
            chunk = chunk._replace(table=pa.Table.from_arrays(list(columns), schema=self._schema))
            records = np.arange(len(records))
        self._writer.write(chunk, records)

    def finish(self) -> None:
        self._writer.finish()

    def _conformed(self, array: pa.Array, kind: pa.DataType) -> pa.Array:
        if isinstance(kind, pa.BaseExtensionType):
            return pa.ExtensionArray.from_storage(kind, self._conformed(array.storage, kind.storage_type))
        if isinstance(array.type, pa.BaseExtensionType):
            return self._conformed(array.storage, kind)
        if isinstance(kind, pa.DictionaryType):
            if kind.ordered:  # any other has only the values of its rows
                kept = [self._screen.keeps_category(str(value)) for value in array.dictionary.to_pylist()]
                array = with_values(array, pa.array(np.flatnonzero(kept), kind.index_type))
            values = self._conformed(array.dictionary, kind.value_type)
            return pa.DictionaryArray.from_arrays(array.indices, values, ordered=kind.ordered)
        if not kind.num_fields:
            return array
        children = [self._conformed(child, kind.field(at).type) for at, child in enumerate(children_of(array))]
        return with_children(array, kind, children)


def is_ordered(kind: pa.DataType) -> bool:
    while isinstance(kind, pa.BaseExtensionType):
        kind = kind.storage_type
    return isinstance(kind, pa.DictionaryType) and bool(kind.ordered)


def json_object(content: bytes) -> dict[str, Any] | None:
    """Return None if the content is anything but a JSON object."""
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def class_names(feature: Any) -> list[str] | None:
    """Return the names of a Hugging Face ClassLabel, or None for any other feature."""
    if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and isinstance(feature.get("names"), list):
        return list(map(str, feature["names"]))
    return None


def _with_class_names(feature: Any, rename: Callable[[int, str], str]) -> Any:
    if (names := class_names(feature)) is not None:
        return {**feature, "names": [rename(number, name) for number, name in enumerate(names)]}
    if isinstance(feature, dict):
        return {key: _with_class_names(value, rename) for key, value in feature.items()}
    return [_with_class_names(item, rename) for item in feature] if isinstance(feature, list) else feature
