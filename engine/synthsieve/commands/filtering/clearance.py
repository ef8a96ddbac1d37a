"""Which of the metadata and categories of a run's inputs may be written beside the records that leave."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from synthsieve.commands.filtering.scanned import Scanned
from synthsieve.corpus import ReadOptions
from synthsieve.corpus.chunks import CHUNK_BYTES, Damaged, TableChunk
from synthsieve.corpus.fields import HEADER, is_text
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.unchanged import refuse_changed
from synthsieve.corpus.metadata import (
    ENUM_KEYS,
    INFO_FILE,
    PLACE,
    enum_categories,
    fields_in,
    metadata_digest,
    metadata_of,
    side_files,
    stored_schema,
)
from synthsieve.corpus.writing.compact import children_of, chosen_rows
from synthsieve.corpus.writing.rewrite import copied_chunks
from synthsieve.corpus.writing.screening import FEATURES_KEY, Screen, class_names, is_ordered, json_object
from synthsieve.errors import SieveError
from synthsieve.results.findings import FINDINGS_FILE
from synthsieve.support.folders import read_output

Bools = NDArray[np.bool_]

# The names of the structs that lead to a column. Lists are left out, as Hugging Face may nest them otherwise.
Column = tuple[str, ...]


def screen_for(scanned: Scanned, leaving: Sequence[Bools] | None = None) -> Screen:
    """Return the screen of a run. leaving: for each file, which of its rows will be written; by default all."""
    pieces = [_pieces(scanned, number) for number in range(len(scanned.files))]
    digest = (scanned.summary.get("metadata") or {}).get("sha256")
    if digest and digest != metadata_digest(pieces):
        for file, facts in zip(scanned.files, scanned.summary["inputs"], strict=True):
            refuse_changed(file, facts["sha256"])
        raise SieveError(f"{scanned.run}: a dataset's side files have changed since the scan; scan it again")
    flagged = _flagged(scanned, pieces) if digest else set()
    cleared = {text for of_file in pieces for _, text in of_file} - flagged if digest else set()
    categories = _Categories()
    for number, file in enumerate(scanned.files):
        if (schema := stored_schema(file)) is None:
            continue
        rows = None if leaving is None else leaving[number]
        if not digest:  # a name that reads like text was scanned as part of each record
            cleared |= {
                field.name for field in fields_in(schema) if rows is None or rows.any() or not is_text(field.name)
            }
        categories.gather(file, schema, scanned.options, rows)
    return Screen(
        scanned=bool(digest),
        cleared=frozenset(cleared),
        flagged=frozenset(flagged),
        used=frozenset(categories.used),
        held=frozenset(categories.held - categories.used),
    )


def held_headers(scanned: Scanned, leaving: Sequence[Bools]) -> set[int]:
    """Return the numbers of the CSV and TSV files whose header has a finding, unless a person accepted its record."""
    tables = [number for number, file in enumerate(scanned.files) if file.format in ("csv", "tsv")]
    if not tables:
        return set()
    rows = dict(_findings(scanned).filter(pl.col("field") == HEADER).select("file", "row").iter_rows())
    found = {number: rows.get(scanned.summary["inputs"][number]["name"]) for number in tables}
    return {number for number, row in found.items() if row is not None and not leaving[number][row]}


def _findings(scanned: Scanned) -> pl.DataFrame:
    return pl.read_parquet(io.BytesIO(read_output(scanned.run, FINDINGS_FILE)), columns=["file", "row", "field"])


def _pieces(scanned: Scanned, number: int) -> list[tuple[str, str]]:
    file = scanned.files[number]
    try:
        return metadata_of(file)
    except Damaged as damage:
        refuse_changed(file, scanned.summary["inputs"][number]["sha256"])
        raise damage.in_file(file.name) from None


def _flagged(scanned: Scanned, pieces: Sequence[list[tuple[str, str]]]) -> set[str]:
    """Return the texts that have a finding. One that cannot be placed stands for all that it might mean."""
    if not any(pieces):
        return set()
    findings = _findings(scanned).filter(pl.col("row").is_null(), pl.col("field").str.starts_with(PLACE))
    by_name: dict[str, list[dict[str, str]]] = {}
    for facts, of_file in zip(scanned.summary["inputs"], pieces, strict=True):
        by_name.setdefault(facts["name"], []).append(dict(of_file))
    flagged: set[str] = set()
    for name, field in findings.select("file", "field").unique().iter_rows():
        place = re.sub(r"(?<=>).*", "", field)
        for texts in by_name.get(name) or map(dict, pieces):
            flagged.update([texts[place]] if place in texts else texts.values())
    return flagged


class _Categories:
    """The values of Enums and ordered dictionaries, and the names of classes, in rows that leave and that don't."""

    def __init__(self) -> None:
        self.used: set[str] = set()
        self.held: set[str] = set()

    def gather(self, file: DataFile, schema: pa.Schema, options: ReadOptions, leaving: Bools | None) -> None:
        labels = _class_labels(file, schema)
        declared = {name for _, names in labels for name in names}
        undeclared = False  # whether there are categories that only the rows can tell
        for field in fields_in(schema):
            if (categories := _enum_of(field)) is not None:
                declared.update(categories)
            undeclared |= categories is None and is_ordered(field.type)
        if declared <= self.used and not undeclared:
            return
        first = 0
        for chunk in copied_chunks(file, options, CHUNK_BYTES):
            known = np.ones(chunk.rows, bool) if leaving is None else leaving[first : first + chunk.rows]
            leaves = np.pad(known, (0, chunk.rows - len(known)))
            for found, rows in ((self.used, np.flatnonzero(leaves)), (self.held, np.flatnonzero(~leaves))):
                if len(rows) and isinstance(chunk, TableChunk):
                    found.update(_categories_in(chosen_rows(chunk.table, rows), labels))
            if declared <= self.used and not undeclared:
                return
            first += chunk.rows


def _enum_of(field: pa.Field) -> list[str] | None:
    return next((enum_categories(value) for key, value in (field.metadata or {}).items() if key in ENUM_KEYS), None)


def _class_labels(file: DataFile, schema: pa.Schema) -> list[tuple[Column, list[str]]]:
    in_schema = (json_object((schema.metadata or {}).get(FEATURES_KEY, b"")) or {}).get("info")
    beside = json_object(side_files(file).get(INFO_FILE, b""))
    infos = [info for info in (in_schema, beside) if isinstance(info, dict)]
    return [label for info in infos for label in _labels_in(info.get("features"), ())]


def _labels_in(feature: Any, column: Column) -> Iterator[tuple[Column, list[str]]]:
    if (names := class_names(feature)) is not None:
        yield column, names
    elif isinstance(feature, list):
        for item in feature:
            yield from _labels_in(item, column)
    elif isinstance(feature, dict) and isinstance(feature.get("_type"), str):
        yield from _labels_in(feature.get("feature"), column)
    elif isinstance(feature, dict):
        for name, member in feature.items():
            yield from _labels_in(member, (*column, name))


def _categories_in(batch: pa.RecordBatch, labels: list[tuple[Column, list[str]]]) -> Iterator[str]:
    waiting: list[tuple[Column, pa.Field, pa.Array]] = [
        ((field.name,), field, array) for field, array in zip(batch.schema, batch.columns, strict=True)
    ]
    while waiting:
        column, field, array = waiting.pop()
        while isinstance(array, pa.ExtensionArray):
            array = array.storage
        kind = array.type
        if isinstance(kind, pa.DictionaryType):
            if kind.ordered or _enum_of(field) is not None:
                values = array.dictionary.to_pylist()
                yield from (str(values[at]) for at in pc.unique(array.indices).drop_null().to_pylist())
            waiting.append((column, pa.field("values", kind.value_type), array.dictionary))
        elif kind.num_fields:
            for number, child in enumerate(children_of(array)):
                member = kind.field(number)
                waiting.append(((*column, member.name) if pa.types.is_struct(kind) else column, member, child))
        elif pa.types.is_integer(kind):
            for names in (names for labelled, names in labels if labelled == column):
                yield from (names[at] for at in pc.unique(array).drop_null().to_pylist() if 0 <= at < len(names))
