"""The review queue as a CSV that opens safely in a spreadsheet."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from synthsieve.checks.policy import PolicySource
from synthsieve.commands.review.items import evidence_of, list_items
from synthsieve.commands.review.names import SAMPLE, Draw
from synthsieve.commands.review.queue import open_queue
from synthsieve.commands.review.reading import SAMPLE_COLUMN, draw_of, parse_names
from synthsieve.corpus.inputs.unchanged import Changed
from synthsieve.errors import SieveError, UsageError
from synthsieve.report.evidence import Evidence
from synthsieve.report.passages import Passage
from synthsieve.report.words import printable
from synthsieve.run.review_options import review_options
from synthsieve.support.folders import is_url, new_file, not_written, scratch_folder
from synthsieve.support.values import several

_OPENING = "\ufeffitem,decision,"  # without the mark, Excel takes UTF-8 for the local encoding
_FACTS = ("records", "check", "kind", "detail", "generator", "file", "row", "id", "field", "start", "end", "score")
_LONGEST_CELL = 32_000
# Where the locale's separator is the semicolon, a spreadsheet starts a new cell at each, whatever the quotes.
_FORMULA = r"""(^|;)([\s"]*[=+\-@＝＋－＠])"""


class Exported(NamedTuple):
    """items: decisions to make, on so many `records`. sampled: records to mark. gaps: why some text is missing."""

    items: int
    records: int
    sampled: int
    gaps: tuple[str, ...] = ()


def export_review(
    run: str | Path,
    output: str | Path,
    *,
    sample: int | None = None,
    seed: int | None = None,
    policy: PolicySource = None,
    snippets: bool = False,
    overwrite: bool = False,
) -> Exported:
    """Write a row for each decision that a run awaits, for `filter_run(decisions=...)`.

    sample: add so many accepted records of each generator, to be marked right or wrong.
    snippets: add the text. The file is then readable by its owner alone.
    """
    _refuse_unusable(output, overwrite)
    queue = open_queue(run)
    options = review_options(queue.summary, policy, sample=sample, seed=seed)
    items = list_items(queue, Draw(options.sample, options.seed))
    sampled = items["sort"] == SAMPLE
    table = items.select(
        "item",
        decision=pl.lit(None, pl.String),
        choices=pl.when(sampled).then(pl.lit("right or wrong")).otherwise(pl.lit("accept or reject")),
        reviewer=pl.lit(None, pl.String),
    ).hstack(items.with_columns(pl.col("score").round(3)).select(*_FACTS, "reference_id"))
    if options.sample:
        table = table.with_columns(pl.when(sampled).then(options.seed).alias(SAMPLE_COLUMN))
    evidence = evidence_of(queue, items) if snippets else []
    gaps = {str(gap): gap for one in evidence for gap in one.gaps}
    for gap in gaps.values():
        if isinstance(gap, Changed):
            raise gap
    if snippets:
        table = table.with_columns(
            record_text=pl.Series([_quoted(one.record) for one in evidence], dtype=pl.String),
            reference_text=pl.Series([_quoted(one.reference) for one in evidence], dtype=pl.String),
        )
    _write(table, Path(output), private=snippets)
    return Exported(int((~sampled).sum()), queue.summary["records"]["review"], int(sampled.sum()), tuple(gaps))


def show_items(run: str | Path, names: Sequence[str]) -> list[Evidence]:
    """Return the text of the items with these names, which a file without snippets lacks."""
    queue, evidence = open_queue(run), []
    for name in several(names):
        parsed = parse_names(pl.Series([name], dtype=pl.String))
        chosen = list_items(queue, draw_of(parsed.row(0, named=True))).filter(item=name.strip().lower())
        if chosen.is_empty():
            raise UsageError(f"--show {name}: {run} has no such item; copy a whole cell of the column `item`")
        evidence += evidence_of(queue, chosen)
    return evidence


def _quoted(passage: Passage | None) -> str | None:
    if passage is None or not (passage.before or passage.after):
        return passage and passage.match
    return f"{passage.before}«{passage.match}»{passage.after}"


def _inert(cells: pl.Series) -> pl.Series:
    """Return each value as one line that no spreadsheet runs and no terminal obeys."""
    cells = cells.str.replace_all(r"\r?\n", " ¶ ")
    odd = cells.str.contains(r"[\p{C}\p{Zl}\p{Zp}]").arg_true()
    if len(odd):
        cells = cells.scatter(odd, [*map(printable, cells.gather(odd))])
    cells = cells.str.replace_all(_FORMULA, "${1}'${2}")
    return (cells.str.head(_LONGEST_CELL) + "…").zip_with(cells.str.len_chars() > _LONGEST_CELL, cells)


def _refuse_unusable(output: str | Path, overwrite: bool) -> None:
    if is_url(output) or Path(output).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UsageError(f"-o {output}: the queue is written as a local CSV file; name one, such as review.csv")
    if not os.path.lexists(output):
        return
    if not Path(output).is_file():
        raise SieveError(f"{output} is not a file; name one, such as review.csv")
    with Path(output).open("rb") as file:
        if not file.read(64).removeprefix(_OPENING[0].encode()).startswith(_OPENING[1:].encode()):
            raise SieveError(f"{output} is in the way and is no review file as exported; choose another name")
    if not overwrite:
        raise SieveError(f"{output} exists and may hold decisions; choose another name or pass --overwrite")


def _write(table: pl.DataFrame, path: Path, private: bool) -> None:
    table = table.with_columns(_inert(column) for column in table if column.dtype == pl.String)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A draft in a scratch folder goes with the next job if this one is killed. It may hold records' text.
        with scratch_folder(inside=path.parent) as scratch, new_file(path, private=private, drafts=scratch) as file:
            file.write(f"{_OPENING[0]}{','.join(table.columns)}\r\n".encode())
            file.flush()
            table.write_csv(file, include_header=False, line_terminator="\r\n", quote_style="non_numeric")
    except OSError as error:
        raise not_written(path, error) from None
