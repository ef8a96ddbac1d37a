"""Write a corpus again with provenance fields in every record."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.audit import check_log, record
from synthsieve.corpus import ReadOptions, Source
from synthsieve.corpus.chunks import Chunk, JsonChunk
from synthsieve.corpus.content.assemble import assemble
from synthsieve.corpus.content.convert import PlacedChunk
from synthsieve.corpus.content.tables import table_content
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.writing.names import output_names
from synthsieve.corpus.writing.rewrite import rewrite_file
from synthsieve.corpus.writing.saved import open_saved
from synthsieve.corpus.writing.saved_datasets import write_side_files
from synthsieve.corpus.writing.updates import Update, updated_json, updated_table
from synthsieve.errors import SieveError, UsageError
from synthsieve.provenance.example import as_json_values, checked
from synthsieve.provenance.fields import EXPECTED, FIELDS, MISSING, REQUIRED, TIMESTAMP, faults, known_name
from synthsieve.support.folders import SHARDS_MANIFEST, new_folder, scratch_folder, write_manifest
from synthsieve.support.values import as_text

_KIND = "stamped corpus"


@dataclass
class Stamped:
    """records: how many were written. Then, by field, how many records:

    kept: had a value of their own, which stayed. lacking: still have no valid one, though `provenance` wants it.
    """

    records: int = 0
    kept: Counter[str] = field(default_factory=Counter)
    lacking: Counter[str] = field(default_factory=Counter)


def stamp_corpus(
    corpus: Source,
    output: str | Path,
    *,
    prompt_template: str | None = None,
    columns: Mapping[str, str] | None = None,
    real: bool = False,
    replace: bool = False,
    encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    audit_log: str | Path | None = None,
    overwrite: bool = False,
    **provenance: Any,
) -> Stamped:
    """`provenance` has the fields' values by their names, as in `generator_model_id="writer"`.

    columns: for a field, the existing column to copy it from; a value then fills that column's gaps.
    real: stamp the records as real data, on the word of `verified_by`, which implies it with no generator fields.
    replace: also change the values that records already have.
    """
    stamper = _Stamper(*_asked(provenance, prompt_template, columns or {}, real), replace)
    options = ReadOptions(
        fields=stamper.names[:1], columns=stamper.columns, encoding=encoding, exclude=tuple(exclude), format=format
    )
    check_log(audit_log, output)
    with scratch_folder() as scratch:
        opened = open_saved(corpus, options, scratch)
        names = output_names(opened.files, output)
        with new_folder(output, _KIND, SHARDS_MANIFEST, overwrite=overwrite) as draft:
            reshaped = False
            for file, name in zip(opened.files, names, strict=True):
                if file.format == "text":
                    raise SieveError(
                        f"{file.name} cannot hold a stamp; convert it to JSON Lines, or leave it out with --exclude"
                    )
                written = rewrite_file(file, options, draft / name, partial(stamper.stamp, file, options))
                reshaped |= written.reshaped
            write_side_files(zip(opened.files, names, strict=True), draft, reshaped=reshaped, screens={})
            result = stamper.finish()
            facts = {
                "inputs": opened.describe_all(),
                "settings": {"values": stamper.values, "columns": stamper.mapped, "replace": replace},
                "figures": vars(result),
            }
            # A log among the shards would be taken for one of them.
            audit = None if audit_log is None else record(None, "stamp", facts, audit_log, output=output)
            write_manifest(draft / SHARDS_MANIFEST, _KIND, {"format_version": 1, **facts, "audit": audit})
    return result


def _asked(
    provenance: Mapping[str, Any], template: str | None, columns: Mapping[str, str], real: bool
) -> tuple[dict[str, Any], dict[str, str]]:
    try:
        given = {known_name(name): value for name, value in provenance.items() if value is not None}
        mapped = {known_name(name): column for name, column in columns.items()}
    except ValueError as error:
        raise UsageError(str(error)) from None
    if given.get(TIMESTAMP) == "now":
        given[TIMESTAMP] = datetime.now(UTC).replace(microsecond=0)
    real |= (
        "verified_by" in {*given, *mapped} and not template and {*REQUIRED, "data_origin"}.isdisjoint({*given, *mapped})
    )
    values = as_json_values(checked(given | ({"data_origin": "real"} if real else {}), template))
    if real and ("verified_by" not in {*values, *mapped} or {*REQUIRED} & {*values, *mapped}):
        raise UsageError("--real needs --verified-by NAME, and takes no generator fields")
    if not values and not mapped:
        raise UsageError("there is nothing to stamp; give a field's value, or --map FIELD=COLUMN")
    if type(values.get("seed")) is int and not -(1 << 63) <= values["seed"] < 1 << 63:
        values["seed"] = str(values["seed"])
    return values, mapped


class _Stamper:
    def __init__(self, values: dict[str, Any], mapped: dict[str, str], replace: bool) -> None:
        self.values, self.mapped, self._replace = values, mapped, replace
        self.names = tuple(name for name in FIELDS if name in values or name in mapped)
        self._wanted = () if values.get("data_origin") == "real" else (*REQUIRED, *EXPECTED)
        self.columns = (*self.names, *self._wanted, *mapped.values())
        self._result, self._unseen = Stamped(), set(mapped.values())

    def stamp(self, file: DataFile, options: ReadOptions, chunk: Chunk, first_row: int) -> Chunk:
        batch = assemble([PlacedChunk(chunk, file, first_row=first_row)], options)
        if batch.unreadable:
            raise SieveError(batch.unreadable[0].refusal)
        updates = {name: self._update(name, batch.columns, chunk) for name in self.names}
        for name in self._wanted:
            self._result.lacking[name] += _lacking(name, batch.columns[name], updates.get(name))
        self._result.records += chunk.rows
        if not isinstance(chunk, JsonChunk):
            return updated_table(chunk, updates)
        return updated_json(chunk, updates) if chunk.rows else chunk

    def finish(self) -> Stamped:
        if not self._result.records:
            raise SieveError("the input holds no records; check that it is the right one")
        if self._unseen:
            raise SieveError(f"no record has the column {min(self._unseen)}; check --map")
        return Stamped(self._result.records, +self._result.kept, +self._result.lacking)

    def _update(self, name: str, columns: pl.DataFrame, chunk: Chunk) -> Update:
        new = pl.Series([self.values.get(name)]).new_from_index(0, chunk.rows)
        if name in self.mapped:
            copied = columns[self.mapped[name]] if chunk.rows else _empty_column(chunk, self.mapped[name])
            self._unseen -= {self.mapped[name]} if copied.null_count() < len(copied) else set()
            if name in self.values:
                copied, new = (copied, new) if copied.dtype == new.dtype else (as_text(copied), as_text(new))
            new = new.zip_with(_gaps(name, copied), copied) if name in self.values else copied
        chosen = (_gaps(name, columns[name]) | self._replace) & new.is_not_null()
        self._result.kept[name] += int((new.is_not_null() & ~chosen).sum())
        return Update(new, chosen, None if name in self.mapped else self.values[name])


def _empty_column(chunk: Chunk, name: str) -> pl.Series:
    """With no records there is no batch, but an Arrow shard's first chunk still sets the types."""
    if isinstance(chunk, JsonChunk):
        return pl.Series([])
    content = table_content(chunk.table.schema.empty_table(), ReadOptions(columns=(name,)))
    return content.columns.get(name, pl.Series([]))


def _gaps(name: str, column: pl.Series) -> pl.Series:
    missing = faults(name, column).filter(cause=MISSING)["record"]
    return pl.repeat(False, len(column), eager=True).scatter(missing, True)


def _lacking(name: str, old: pl.Series, update: Update | None) -> int:
    if update is None:
        return len(faults(name, old))
    return len(faults(name, old.filter(~update.chosen))) + len(faults(name, update.values.filter(update.chosen)))
