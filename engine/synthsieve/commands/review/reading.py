"""A review file that has been through a spreadsheet. Only `item`, `decision`, `reviewer` and `reason` are read."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from synthsieve.commands.review.items import as_items
from synthsieve.commands.review.names import Draw, parse_names
from synthsieve.commands.review.queue import Queue, Scope
from synthsieve.corpus.chunks import CHUNK_BYTES, Damaged, Request, TableChunk
from synthsieve.corpus.fields import folded
from synthsieve.corpus.formats import read_chunks
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.streams import not_encoded
from synthsieve.corpus.options import ReadOptions
from synthsieve.decisions.holds import ACCEPT, KEY, REJECT, SAMPLE
from synthsieve.errors import SieveError
from synthsieve.support.folders import is_url, read_output, scratch_folder

RIGHT, WRONG = "right", "wrong"
SAMPLE_COLUMN = "sample_seed"  # shows that a file with no rows left had a sample

_ON_ITEMS = {
    **dict.fromkeys((ACCEPT, "accepted", "approve", "approved"), ACCEPT),
    **dict.fromkeys((REJECT, "rejected"), REJECT),
}
# Not the other way round: a finding that is "right" would be a record to reject.
_ON_SAMPLES = {
    **{word: RIGHT if meaning == ACCEPT else WRONG for word, meaning in _ON_ITEMS.items()},
    **{RIGHT: RIGHT, "correct": RIGHT, WRONG: WRONG, "incorrect": WRONG},
}
_UNDECIDED = ("", "review", "undecided")
_ROWS = pl.Schema(
    {"line": pl.Int64, "item": pl.String, "decision": pl.String, "reviewer": pl.String, "reason": pl.String}
)
_LONGEST_NAME, _LONGEST_REASON = 100, 1000


class Decisions(NamedTuple):
    """made: KEY, `ending`, the fields of its `Scope`, `decision`, `reviewer` and `reason` of each item that has one.

    files: `name` and `sha256` of each.
    """

    made: pl.DataFrame
    draw: Draw
    files: list[dict[str, str]]


def read_decisions(paths: Sequence[str | Path], queue: Queue, encoding: str | None) -> Decisions:
    files, tables = [], [_with_names(_ROWS.to_frame()).with_columns(path=pl.lit(""))]
    for path in paths:
        folder, _, name = str(path).rpartition("/")
        data = read_output(folder, name) if is_url(path) else read_output(Path(), str(path))
        files.append({"name": str(path), "sha256": hashlib.sha256(data).hexdigest()})
        rows = _rows(str(path), data, encoding)
        is_bare_header = data.count(b"\n") <= 1 and b"decision" in data and SAMPLE_COLUMN.encode() not in data
        if rows.is_empty() and not (is_bare_header and not queue.listed(Scope()).any()):
            raise SieveError(f"{path} has no rows under the columns `item` and `decision`; export it again")
        tables.append(rows.with_columns(path=pl.lit(str(path))))
    rows = pl.concat(tables)
    _refuse(rows.filter(pl.col("ending").is_null()), "the cell `item` is empty or was changed; copy it from the export")
    rows, draw = _with_scopes(rows, queue)
    rows = rows.join(_known_items(rows, queue, draw), [*KEY, *Scope._fields], "left", maintain_order="left")
    _refuse(rows.filter(pl.col("rejects").is_null()), "the run has no such item; copy it from the export")
    return Decisions(_made(rows), draw, files)


def _with_scopes(rows: pl.DataFrame, queue: Queue) -> tuple[pl.DataFrame, Draw]:
    """Return the rows with the fields of their export's `Scope`, and the sample's draw."""
    found, scopes = Draw(), []
    for row in rows.unique("ending", keep="first", maintain_order=True).iter_rows(named=True):
        if (export := queue.export_of(row)) is None:
            raise _error(
                row,
                f"this item is of another run than {queue.run}, or was exported with other earlier decisions; "
                "give the same run and --decisions, or the folder that `filter` wrote with this file",
            )
        scope, draw = export
        if draw.size and found.size and draw != found:
            raise _error(row, "this item is of an export with another sample; use one export")
        found = draw if draw.size else found
        scopes.append((row["ending"], *scope))
    schema = {"ending": pl.String, **dict.fromkeys(Scope._fields, pl.Boolean)}
    return rows.join(pl.DataFrame(scopes, schema, orient="row"), "ending", maintain_order="left"), found


def _known_items(rows: pl.DataFrame, queue: Queue, draw: Draw) -> pl.DataFrame:
    """Return KEY, the fields of `Scope` and `rejects` of each item that the rows' exports may have listed."""
    known = [rows.select(*KEY, *Scope._fields, rejects=False).clear()]
    for scope in map(Scope._make, rows.select(Scope._fields).unique().iter_rows()):
        holds = queue.holds.filter(queue.listed(scope))
        tables = (holds, as_items(holds), queue.sample(draw).with_columns(rejects=False))
        items = pl.concat(table.select(*KEY, "rejects").unique() for table in tables).unique()
        known.append(items.with_columns(**scope._asdict()))
    return pl.concat(known, how="diagonal")


def _made(rows: pl.DataFrame) -> pl.DataFrame:
    word, sampled = pl.col("decision"), pl.col("sort") == SAMPLE
    on_sample, on_item = (word.replace_strict(words, default=None) for words in (_ON_SAMPLES, _ON_ITEMS))
    rows = rows.filter(~word.is_in(_UNDECIDED)).with_columns(pl.when(sampled).then(on_sample).otherwise(on_item))
    if len(unknown := rows.filter(word.is_null())):
        choices = "right or wrong" if unknown["sort"][0] == SAMPLE else "accept or reject"
        _refuse(unknown, f"the decision is not known; write {choices}, or leave it empty")
    if len(conflicts := rows.filter(word != word.first().over(KEY))):
        later = conflicts.row(0, named=True)
        first = rows.filter(sort=later["sort"], number=later["number"]).row(0, named=True)
        place = f"{first['path']} line {first['line']}"
        raise _error(later, f"{later['decision']} conflicts with {first['decision']} in {place}; keep one")
    unexplained = rows.filter("rejects", word == ACCEPT, pl.col("reason").is_null())
    _refuse(unexplained, "this overrules a rejection; say why in the column `reason`")
    rows = rows.sort("reviewer", "reason", nulls_last=True).unique([*KEY, "ending"], keep="first", maintain_order=True)
    return rows.select(*KEY, "ending", *Scope._fields, "decision", "reviewer", "reason")


def _rows(name: str, data: bytes, encoding: str | None) -> pl.DataFrame:
    """Return the rows that name an item or hold a decision, with the parts of the name."""
    with scratch_folder() as scratch:
        copy = scratch / "decisions"  # so that the digest is of what is read
        if (suffix := Path(name).suffix.lower()) in (".ods", ".xls", ".numbers"):
            raise SieveError(f"{name}: {suffix} is not read; save it as CSV or .xlsx")
        if suffix != ".xlsx" and not encoding:  # items and decisions are ASCII, so any code page will do for them
            data = data.decode(errors="replace").encode()
        copy.write_bytes(data)
        file = DataFile(name, str(copy), len(data), "xlsx" if suffix == ".xlsx" else "csv")
        options = ReadOptions(fields=("item", "decision"), encoding=encoding or "utf-8", reference=True)
        try:
            chunks = [chunk for chunk, _ in read_chunks(file, Request(options, CHUNK_BYTES))]
        except Damaged as damage:
            raise damage.in_file(name) from None
    tables = (table for chunk in chunks if isinstance(chunk, TableChunk) for table in _columns(name, chunk))
    rows = pl.concat((_ROWS.to_frame(), *tables)).with_columns(
        pl.col("decision").fill_null("").str.strip_chars_end("\ufffd").str.strip_chars().str.to_lowercase(),
        pl.col("reviewer").str.strip_chars().str.head(_LONGEST_NAME).replace("", None),
        pl.col("reason").str.replace_all(r"\s+", " ").str.strip_chars().str.head(_LONGEST_REASON).replace("", None),
    )
    for column, what in (("reviewer", "a reviewer's name"), ("reason", "a reason")):
        if not encoding and rows[column].str.contains("\ufffd").any():
            raise SieveError(f"{name}: {what} is {not_encoded(options)}")
    rows = _with_names(rows).sort("line", maintain_order=True)
    return rows.filter(pl.col("ending").is_not_null() | ~pl.col("decision").is_in(["", "decision"]))


def _with_names(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.hstack(parse_names(rows["item"]))


def _columns(name: str, chunk: TableChunk) -> Iterator[pl.DataFrame]:
    """Yield a table for each column named `decision`."""
    for record, fault in (chunk.faults or {}).items():
        raise SieveError(f"{name} line {(chunk.lines or [])[record]}: {fault}")
    columns: dict[str, list[pl.Series]] = {"item": [], "decision": [], "reviewer": [], "reason": []}
    for head, cells in zip(chunk.table.column_names, chunk.table.columns, strict=True):
        if (key := folded(head).strip('\ufeff"')) in columns:
            columns[key].append(pl.Series(cells))
    for item in columns["item"][:1]:
        reviewer, reason = (next(iter(columns[name]), item.clear(len(item))) for name in ("reviewer", "reason"))
        for decision in columns["decision"]:
            yield pl.DataFrame(dict(zip(_ROWS, (chunk.lines, item, decision, reviewer, reason), strict=True)), _ROWS)


def _refuse(rows: pl.DataFrame, cause: str) -> None:
    if len(rows):
        raise _error(rows.row(0, named=True), cause)


def _error(row: Mapping[str, Any], cause: str) -> SieveError:
    """Return the error for a faulty row. It quotes no cell: a slip may have put a record's text there."""
    return SieveError(f"{row['path']} line {row['line']}: {cause}")
