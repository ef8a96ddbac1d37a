"""Reading a reference as cells: a row for each of its values. A reference that is not read whole is an error.

A cell has `record`, `path`, `field` (the path for any item of a list), `role`, `text` and `typed` (it was no string).
It also has `plain`, `size` and `key`: the normalised text, its size and its hash, which are computed once, here.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl

from synthsieve.corpus import Corpus, ReadOptions, Source, open_corpus
from synthsieve.corpus.batch import RECORDS, ROLE, STRINGS, Batch
from synthsieve.corpus.coverage import not_scanned
from synthsieve.corpus.fields import are_phrases, generic
from synthsieve.corpus.inputs.sources import added_meanwhile, settled, to_list_again
from synthsieve.corpus.tally import Tally, tally_batch
from synthsieve.corpus.workers import BATCH_BYTES, map_batches
from synthsieve.errors import OR_ALLOW, SieveError
from synthsieve.index.shapes import codes_within, is_trite_number
from synthsieve.reading.folding import fold
from synthsieve.support.columns import to_column, to_texts
from synthsieve.support.progress import progress
from synthsieve.support.times import is_bare_date
from synthsieve.support.values import as_text
from synthsieve_kernels.copies.rule import text_sizes
from synthsieve_kernels.copies.table import MOST_BYTES
from synthsieve_kernels.records.values import text_keys
from synthsieve_kernels.texts import PADDING

Kept = TypeVar("Kept")

_STEP = r"\.?[^.\[\]]+"  # of a path
_LONG_NUMBER = r"^\+?(?:[0-9][ ()-]{0,2}){8,}$"
_PLACE = r"[^0-9]:[0-9]+$"  # what a record without an id goes by, such as `patients.csv:17`


@dataclass(frozen=True)
class _ReadBatch(Generic[Kept]):
    """What a thread makes of one batch. `progress` counts stored bytes."""

    kept: Kept
    records: pl.DataFrame
    normalised_bytes: int
    tally: Tally
    progress: int


def read_cells(source: Source, options: ReadOptions, threads: int) -> tuple[pl.DataFrame, pl.Series, dict[str, Any]]:
    """Return the cells in order of record, each record's id, and the manifest's facts."""
    batches, facts = read_batches(source, options, threads, lambda cells, ids: (cells, ids))
    return *join_batches(batches), facts


def read_batches(
    source: Source,
    options: ReadOptions,
    threads: int,
    keep: Callable[[pl.DataFrame, pl.Series], Kept],
    list_records: Callable[[pl.DataFrame], None] | None = None,
) -> tuple[list[Kept], dict[str, Any]]:
    """Return what `keep` makes of each batch's cells and ids, in order, and the manifest's facts.

    `keep` is called from many threads. `list_records` is given the RECORDS of each batch, in order.
    """
    source = settled(source)
    corpus = open_corpus(source, options)
    names = pl.Series([file.name for file in corpus.files], dtype=pl.String)
    if corpus.size > MOST_BYTES // 2:  # reading alone takes a small part of the time, and no room on the disk
        for size in accumulate(map_batches(corpus, lambda batch: len(batch.raw.data) - 2 * PADDING, threads)):
            _require_within_limit(size, corpus)

    def read(batch: Batch) -> _ReadBatch[Kept]:
        ids, tally = _ids(batch, names), tally_batch(batch, options)
        cells = _cells_of(batch)
        tally.cells = int(cells["typed"].sum())
        return _ReadBatch(
            kept=keep(cells, ids),
            records=batch.records.with_columns(id=ids),
            normalised_bytes=int(cells["plain"].str.len_bytes().cast(pl.Int64).sum()),
            tally=tally,
            progress=batch.progress,
        )

    batches, tally = [], Tally()
    records = normalised_bytes = 0
    with progress("Reading the reference", corpus.size) as advance:
        for batch in map_batches(corpus, read, threads, BATCH_BYTES):
            batches.append(batch.kept)
            tally.add(batch.tally)
            if list_records:
                list_records(batch.records)
            records += len(batch.records)
            normalised_bytes += batch.normalised_bytes
            advance(batch.progress)
            if tally.unreadable:
                _file, _row, message = tally.messages[0]
                raise SieveError(message.replace(OR_ALLOW, ""))
            _require_within_limit(max(tally.text_bytes, normalised_bytes), corpus)
    account = not_scanned(tally, corpus)
    for entry in account:
        if entry.blocks:
            raise SieveError(entry.message)
    if not normalised_bytes:
        raise SieveError(f"{names[0]}: holds only white space; check that this is the right input")
    if listed := to_list_again(source):
        added = set(open_corpus(listed, options).names) - set(names)
        if added:
            raise added_meanwhile(min(added))
    facts = {
        "records": records,
        "texts": tally.strings,
        "text_bytes": tally.text_bytes,
        "inputs": [corpus.describe(number) for number in range(len(corpus.files))],
        "skipped": list(corpus.skipped),
        "id_field": options.id_field or next(iter(options.columns), None),
        "not_scanned": list(map(asdict, account)),
    }
    return batches, facts


def _ids(batch: Batch, file_names: pl.Series) -> pl.Series:
    """Return the records' ids. A column that was asked for comes first, except where it reads like text."""
    usual = batch.ids_or_places(file_names)
    if not batch.columns.width or (column := batch.columns.to_series()).dtype.is_nested():
        return usual
    named = as_text(column)
    return usual.zip_with(named.is_null() | are_phrases(named), named)


def join_batches(batches: list[tuple[pl.DataFrame, pl.Series]]) -> tuple[pl.DataFrame, pl.Series]:
    """Return the cells and the ids of all these batches, with the records numbered through."""
    firsts = accumulate((len(ids) for _, ids in batches), initial=0)
    tables = [cells.with_columns(pl.col("record") + first) for (cells, _), first in zip(batches, firsts, strict=False)]
    return _with_keys_as_values(pl.concat(tables, rechunk=True)), pl.concat((ids for _, ids in batches), rechunk=True)


def _require_within_limit(size: int, corpus: Corpus) -> None:
    if size > MOST_BYTES:
        raise SieveError(
            f"{corpus.files[0].name}: over the limit of 2 GiB of text for one index; "
            "index it in parts, and give scan an --index for each"
        )


def with_id_cells(cells: pl.DataFrame, ids: pl.Series, field: str) -> pl.DataFrame:
    """Return the cells with one more for each record's id, unless that is its place. `is_id` tells them apart."""
    cells = cells.with_columns(is_id=False)
    if field in cells["field"].unique():  # then the ids read like text, and are among the cells already
        return cells
    named = ids.to_frame("text").with_row_index("record").filter(~pl.col("text").str.contains(_PLACE))
    named = named.with_columns(path=pl.lit(field), field=pl.lit(field), role=pl.lit("metadata", ROLE), typed=False)
    named = _measured(named).with_columns(is_id=True).select(cells.columns)
    return pl.concat((cells, named)).sort("record", maintain_order=True) if len(named) else cells


def no_cells() -> tuple[pl.DataFrame, pl.Series, dict[str, Any]]:
    """Return what `read_cells` would for no reference at all, where terms are all that is sensitive."""
    facts = {"records": 0, "texts": 0, "text_bytes": 0, "inputs": [], "skipped": [], "not_scanned": []}
    return _cells_of(Batch(RECORDS.to_frame(), STRINGS.to_frame())), pl.Series(dtype=pl.String), facts


def spelt_scalars(batch: Batch) -> pl.DataFrame:
    """Return the batch's scalars that have a value.

    A whole number has no `.0`, which a column with gaps often gives it.
    """
    return batch.scalars.filter(pl.col("text") != "").with_columns(pl.col("text").str.replace(r"\.0+$", ""))


def _cells_of(batch: Batch) -> pl.DataFrame:
    """Return the cells of the batch's strings and scalars, in order of record."""
    cells = pl.concat((batch.strings.with_columns(typed=False), spelt_scalars(batch).with_columns(typed=True)))
    return _measured(_with_fields(cells.sort("record", maintain_order=True).rename({"field": "path"})))


def _with_keys_as_values(cells: pl.DataFrame) -> pl.DataFrame:
    """Return the cells with one more for each object key that is a value, not a name. Paths then say `<key>`."""
    holders = _holders_of_coded_keys(cells)
    if holders.is_empty():
        return cells
    is_key = pl.element().str.strip_chars_start(".").is_in(holders["step"].unique().implode())
    masked_step = pl.when(is_key).then(pl.element().str.replace(r"[^.]+", "<key>")).otherwise(pl.element())
    masked_path = pl.col("path").str.extract_all(_STEP + r"|[.\[\]]").list.eval(masked_step).list.join("")
    keys = holders.sort("record", "step", "path").unique(("record", "step"), keep="first", maintain_order=True)
    keys = keys.select("record", "role", path=masked_path.str.extract(r"^(.*<key>)"), text="step", typed=False)
    keys = _measured(_with_fields(keys))
    values = _with_fields(cells.with_columns(masked_path)).select(keys.columns)
    return pl.concat((values, keys)).sort("record", maintain_order=True)


def _holders_of_coded_keys(cells: pl.DataFrame) -> pl.DataFrame:
    """Return `record`, `path`, `role` and `step` for each step of a path that is a code.

    A step that over half of the records have is the name of a field, whatever it looks like.
    """
    steps = cells.select(pl.col("path").unique()).with_columns(step=pl.col("path").str.extract_all(_STEP))
    steps = steps.explode("step").drop_nulls().with_columns(pl.col("step").str.strip_chars_start("."))
    names = steps["step"].unique()
    plain = to_column(fold(to_texts(names)))
    within, step = codes_within(plain), pl.first()
    is_whole_step = within["plain"] == plain.gather(within["text"])
    is_long_number = step.str.contains(_LONG_NUMBER) & ~is_trite_number(step) & ~is_bare_date(step)
    numbers = names.filter(plain.to_frame().select(is_long_number).to_series())
    codes = pl.concat((names.gather(within.filter(is_whole_step)["text"]), numbers))
    if codes.is_empty():
        return pl.DataFrame()
    holders = cells.select("record", "path", "role").join(steps.filter(pl.col("step").is_in(codes.implode())), "path")
    most_holders = max(1, cells["record"].n_unique() // 2)
    return holders.filter(pl.col("record").n_unique().over("step") <= most_holders)


def _with_fields(cells: pl.DataFrame) -> pl.DataFrame:
    """Return the cells with the `field` of each path."""
    fields = {path: generic(path) for path in cells["path"].unique()}
    return cells.with_columns(field=pl.col("path").replace(fields))


def _measured(cells: pl.DataFrame) -> pl.DataFrame:
    """Return the cells that are not blank, with `plain`, `size` and `key`."""
    return measured(cells).filter(pl.col("size") > 0)


def measured(cells: pl.DataFrame) -> pl.DataFrame:
    """Return the rows with `plain`, `size` and `key` of their `text`."""
    plain = fold(to_texts(cells["text"]))
    return cells.with_columns(plain=to_column(plain), size=text_sizes(plain).astype(np.uint32), key=text_keys(plain))
