"""A review file that has been through a spreadsheet. Only `item`, `decision` and `reviewer` are read."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from synthsieve.commands.review.names import PATTERN, SAMPLE, Draw
from synthsieve.commands.review.queue import KEY, Queue
from synthsieve.corpus.chunks import CHUNK_BYTES, Damaged, Request, TableChunk
from synthsieve.corpus.fields import folded
from synthsieve.corpus.formats import read_chunks
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.streams import not_encoded
from synthsieve.corpus.options import ReadOptions
from synthsieve.errors import SieveError
from synthsieve.support.folders import is_url, read_output, scratch_folder

ACCEPT, REJECT, RIGHT, WRONG = "accept", "reject", "right", "wrong"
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
_ROWS = pl.Schema({"line": pl.Int64, "item": pl.String, "decision": pl.String, "reviewer": pl.String})
_LONGEST_NAME = 100


class Decisions(NamedTuple):
    """made: KEY, `decision` and `reviewer` of each item that has one. files: `name` and `sha256` of each."""

    made: pl.DataFrame
    draw: Draw
    files: list[dict[str, str]]


def parse_names(names: pl.Series) -> pl.DataFrame:
    """Return the parts of PATTERN, all null for what is no item's name."""
    parts = names.str.strip_chars().str.to_lowercase().str.extract_groups(PATTERN).struct.unnest()
    return parts.with_columns(pl.col("number", "size", "seed").cast(pl.Int64))


def draw_of(name: Mapping[str, Any]) -> Draw:
    return Draw(name["size"] or 0, name["seed"] or 0)


def read_decisions(paths: Sequence[str | Path], queue: Queue, encoding: str | None) -> Decisions:
    files, tables = [], []
    for path in paths:
        folder, _, name = str(path).rpartition("/")
        data = read_output(folder, name) if is_url(path) else read_output(Path(), str(path))
        files.append({"name": str(path), "sha256": hashlib.sha256(data).hexdigest()})
        rows = _rows(str(path), data, encoding)
        is_bare_header = data.count(b"\n") <= 1 and b"decision" in data and SAMPLE_COLUMN.encode() not in data
        if rows.is_empty() and not (is_bare_header and queue.holds.is_empty()):
            raise SieveError(f"{path} has no rows under the columns `item` and `decision`; export it again")
        tables.append(rows.with_columns(path=pl.lit(str(path))))
    rows = pl.concat(tables)
    _refuse(rows.filter(pl.col("ending").is_null()), "the cell `item` is empty or was changed; copy it from the export")
    draw = _the_draw(rows, queue)
    known = pl.concat((queue.holds.select(KEY), queue.sample(draw).select(KEY)))
    _refuse(rows.join(known, KEY, "anti", maintain_order="left"), "the run has no such item; copy it from the export")
    return Decisions(_made(rows), draw, files)


def _the_draw(rows: pl.DataFrame, queue: Queue) -> Draw:
    found = Draw()
    for row in rows.unique("ending", keep="first", maintain_order=True).iter_rows(named=True):
        if (draw := draw_of(row)).ending(queue.digest) != row["ending"]:
            raise _error(row, f"this item is of another run than {queue.run}; name that run, or export this one")
        if draw.size and found.size:
            raise _error(row, "this item is of an export with another sample; use one export")
        found = draw if draw.size else found
    return found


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
    return rows.sort("reviewer", nulls_last=True).unique(KEY, keep="first").select(*KEY, "decision", "reviewer")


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
    )
    if not encoding and rows["reviewer"].str.contains("\ufffd").any():
        raise SieveError(f"{name}: a reviewer's name is {not_encoded(options)}")
    rows = rows.hstack(parse_names(rows["item"])).sort("line", maintain_order=True)
    return rows.filter(pl.col("ending").is_not_null() | ~pl.col("decision").is_in(["", "decision"]))


def _columns(name: str, chunk: TableChunk) -> Iterator[pl.DataFrame]:
    """Yield a table for each column named `decision`."""
    for record, fault in (chunk.faults or {}).items():
        raise SieveError(f"{name} line {(chunk.lines or [])[record]}: {fault}")
    columns: dict[str, list[pl.Series]] = {"item": [], "decision": [], "reviewer": []}
    for head, cells in zip(chunk.table.column_names, chunk.table.columns, strict=True):
        if (key := folded(head).strip('\ufeff"')) in columns:
            columns[key].append(pl.Series(cells))
    for item in columns["item"][:1]:
        reviewer = next(iter(columns["reviewer"]), item.clear(len(item)))
        for decision in columns["decision"]:
            yield pl.DataFrame(dict(zip(_ROWS, (chunk.lines, item, decision, reviewer), strict=True)), _ROWS)


def _refuse(rows: pl.DataFrame, cause: str) -> None:
    if len(rows):
        raise _error(rows.row(0, named=True), cause)


def _error(row: Mapping[str, Any], cause: str) -> SieveError:
    """Return the error for a faulty row. It quotes no cell: a slip may have put a record's text there."""
    return SieveError(f"{row['path']} line {row['line']}: {cause}")
